// Sums deltas into pixels. The host defines T, the encoded type, BITS, the unsigned type of its
// size, and PIXEL, which is T or f32.

// Work-items write 16 places apart. A gap after every 32 keeps them in different banks.
#define PADDED(i) ((i) + (i) / 32)

PIXEL to_pixel(BITS bits) {
    union { BITS bits; T element; } value = {bits};
    // Some devices convert 64 bits to f32 by way of f64, and round twice. Folding the bits that f64
    // would lose into the next one up makes the first rounding exact, and leaves the second alone.
    if (sizeof(PIXEL) < sizeof(T) && (u64)abs(value.element) >> 53 && (bits & 0x7ff)) {
        value.bits = (bits & ~(u64)0x7ff) | 0x800;
    }
    return (PIXEL)value.element;
}

// Writes the running values after a segment's first `count` tokens to `tile`, from place `first`.
// Returns the end of those tokens.
u64 integrate_segment(Stream stream, u64 index, u32 entry, u32 count, BITS value,
                      LOCAL BITS *tile, u32 first) {
    Segment segment;
    if (count == SEGMENT && load_plain(stream, index, &segment)) {
        for (int i = 0; i < SEGMENT; i++) tile[PADDED(first + i)] = value += segment.deltas[i];
        return (index + 1) * SEGMENT;
    }
    u64 at = index * SEGMENT + entry, delta;
    for (u32 i = 0; i < count; i++) {
        at += read_token(stream, at, &delta);
        tile[PADDED(first + i)] = value += delta;
    }
    return at;
}

// Decodes each span a tile at a time, through local memory so that the pixels go out in whole
// lines. The work-item with the last pixel stores the counts of pixels and bytes in `decoded`.
KERNEL void integrate(__global const u8 *bytes, u64 size, u32 has_wide_tokens, u64 span,
                      __global const u8 *entries, __global const Tally *tallies,
                      __global PIXEL *pixels, u64 first, u64 len, __global ulong2 *decoded) {
    SHARED Tally scratch[GROUP_SIZE];
    SHARED BITS tile[PADDED(GROUP_SIZE * SEGMENT)];
    const Stream stream = {bytes, size, has_wide_tokens};

    Tally share = NO_TOKENS, start;
    const uint2 earlier = earlier_groups();
    for (u32 group = earlier.x; group < earlier.y; group++) share = add_tallies(share, tallies[group]);
    scan_tallies(share, scratch, &start);

    for (u64 done = 0; done < span; done += GROUP_SIZE) {
        const u64 index = get_group_id(0) * span + done + get_local_id(0);
        const u32 entry = entries[index];
        const Tally own = tally_segment(stream, index, entry);
        Tally total;
        const Tally before = scan_tallies(own, scratch, &total), from = add_tallies(start, before);

        const u32 count = min(own.x, sub_sat(len, from.x));
        const u64 end = integrate_segment(stream, index, entry, count, from.y, tile, before.x);
        if (count > 0 && (from.x + count == len || !is_whole_token(stream, end))) {
            *decoded = make_ulong2(from.x + count, end);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // The barriers of the next scan keep these reads before the next writes.
        const u32 filled = min(total.x, sub_sat(len, start.x));
        for (u32 i = get_local_id(0); i < filled; i += GROUP_SIZE) {
            pixels[first + start.x + i] = to_pixel(tile[PADDED(i)]);
        }
        start = add_tallies(start, total);
    }
}
