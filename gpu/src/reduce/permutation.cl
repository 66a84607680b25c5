// Where the element at a position of core's `Lanes` is, if the host defines PERMUTED.
//
// `axes` holds their number, and then a length and a stride for each.
INLINE u64 place_of(__global const u64 *axes, u64 position) {
    if (!PERMUTED) return position;
    u64 place = 0;
    for (u64 axis = axes[0]; axis > 0; axis--) {
        place += position % axes[2 * axis - 1] * axes[2 * axis];
        position /= axes[2 * axis - 1];
    }
    return place;
}
