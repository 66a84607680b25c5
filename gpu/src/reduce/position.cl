// What the source of a custom reduction may use, besides the prelude.

typedef struct {
    u64 index;
    __global const u64 *shape;
    u32 dimensions;
} Position;

// The item's index along an axis, or 0 if there is no such axis.
u64 coordinate(Position position, u32 axis) {
    if (axis >= position.dimensions) return 0;
    u64 stride = 1;
    for (u32 later = axis + 1; later < position.dimensions; later++) stride *= position.shape[later];
    return position.index / stride % position.shape[axis];
}
