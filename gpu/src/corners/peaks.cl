// Lists the peaks of a map of SCORE as candidates, in no order.
//
// Each work-item tests ROWS pixels of a column. Its group then claims room in the list with a single
// global atomic.

// Packs a peak as core's `Candidate` does.
u64 candidate(SCORE score, u32 index) {
    const u32 sign = 0x80000000u, bits = score == 0 ? 0 : as_uint(score);
    return upsample(SCORE_IS_FLOAT && bits & sign ? ~bits : bits ^ sign, index);
}

bool has_greater_neighbour(__global const SCORE *pixel, i64 width) {
    bool found = false;
    for (i32 dy = -1; dy <= 1; dy++) {
        for (i32 dx = -1; dx <= 1; dx++) found |= pixel[dy * width + dx] > *pixel;
    }
    return found;
}

// Unless `unit` is null, the threshold is a multiple of it. `count` grows by the number of peaks, also
// by those for which the list has no room.
KERNEL void list_peaks(__global const SCORE *map, u32 height, u32 width, __global const u8 *mask,
                       SCORE threshold, __global const SCORE *unit, __global u64 *list, u32 room,
                       __global u32 *count) {
    SHARED u32 group_count, group_first;
    const u32 item = get_local_id(0), group = get_group_id(0);
    const u32 runs = (width - 1) / GROUP_SIZE + 1;
    const u32 top = 1 + group / runs * ROWS, x = group % runs * GROUP_SIZE + item;
    if (unit) threshold *= *unit;
    if (item == 0) group_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    u32 peaks = 0; // A bit for each row.
    const u32 rows = x > 0 && x < width - 1 ? min((u32)ROWS, height - 1 - top) : 0;
    for (u32 row = 0; row < rows; row++) {
        const u32 index = (top + row) * width + x;
        if (map[index] > threshold && (!mask || mask[index])) {
            peaks |= (u32)!has_greater_neighbour(map + index, width) << row;
        }
    }
    const u32 offset = peaks ? atomic_add(&group_count, popcount(peaks)) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) group_first = group_count ? atomic_add(count, group_count) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (u32 slot = group_first + offset; peaks && slot < room; slot++) {
        const u32 row = 31 - clz(peaks), index = (top + row) * width + x;
        list[slot] = candidate(map[index], index);
        peaks ^= 1u << row;
    }
}
