// Lists the peaks of maps of T as candidates, in no order. Each frame has its own list.
//
// Each work-item tests ROWS pixels of a column. Its group then claims room in the list with a single
// global atomic.

// Packs a peak as core's `Candidate` and `WideCandidate` do.
void write_candidate(__global u64 *list, u64 slot, Value score, u32 index) {
#if T_BYTES == 8
    const u64 sign = (u64)1 << 63, bits = score == 0 ? 0 : as_ulong(score);
#elif T_IS_FLOAT
    const u32 sign = 0x80000000u, bits = score == 0 ? 0 : as_uint(score);
#else
    const u32 sign = 0x80000000u, bits = (u32)score;
#endif
    const u64 rank = T_IS_FLOAT && bits & sign ? ~bits : T_IS_SIGNED ? bits ^ sign : bits;
    if (T_BYTES == 8) {
        list[2 * slot] = rank;
        list[2 * slot + 1] = index;
    } else {
        list[slot] = rank << 32 | index;
    }
}

bool has_greater_neighbour(const Test test, __global const Stored *pixel, i64 width) {
    bool found = false;
    for (i32 dy = -1; dy <= 1; dy++) {
        for (i32 dx = -1; dx <= 1; dx++) {
            const Value neighbour = value_of(pixel[dy * width + dx]);
            found |= neighbour > value_of(*pixel) && is_valid(test, neighbour);
        }
    }
    return found;
}

// Unless `quality` is 0, `maps` has the responses of this launch's frames alone, and each cell's
// threshold follows from the tallies. A frame's count grows by the number of its peaks, also by those
// for which its list has no room.
KERNEL void list_peaks(__global const Stored *maps, const Layout layout, __global const u8 *masks,
                       const Test test, __global const void *thresholds, u64 period, f32 quality,
                       __global const u32 *tallies, __global u64 *lists, u32 room,
                       __global u32 *counts) {
    SHARED u32 group_count, group_first;
    const u32 height = layout.height, width = layout.width, item = get_local_id(0);
    const u32 runs = (width - 1) / GROUP_SIZE + 1, groups = runs * ((height - 3) / ROWS + 1);
    const u32 frame = (u32)get_group_id(0) / groups, group = (u32)get_group_id(0) % groups;
    const u32 top = 1 + group / runs * ROWS, x = group % runs * GROUP_SIZE + item;
    const u64 before = pixels_before(layout, frame);
    __global const Stored *map = maps + (quality > 0.0f ? (u64)frame * height * width : before);
    __global const u8 *mask = mask_of(layout, masks, frame);
    const u64 first_threshold = period > (u64)height * width ? before : 0;
    f32 least = 0.0f;
    if (quality > 0.0f) least = quality * as_float(tallies[tally_of(layout, LARGEST_RESPONSE, frame)]);
    const bool has_cells = layout.cell_rows * layout.cell_columns > 1;
    if (item == 0) group_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    u32 peaks = 0; // A bit for each row.
    const u32 rows = x > 0 && x < width - 1 ? min((u32)ROWS, height - 1 - top) : 0;
    for (u32 row = 0; row < rows; row++) {
        const u32 index = (top + row) * width + x;
        const Value pixel = value_of(map[index]);
        if (quality > 0.0f && !((f32)pixel > (has_cells ? quality * least : least))) continue;
        if (!passes(test, pixel, thresholds, first_threshold + index) || (mask && !mask[index])) continue;
        if (has_greater_neighbour(test, map + index, width)) continue;
        if (has_cells) {
            const u32 cell_row = part_of(top + row, layout.cell_rows, height);
            const u64 cell = tally_of_cell(layout, frame, cell_row, part_of(x, layout.cell_columns, width));
            if (!((f32)pixel > quality * as_float(tallies[cell]))) continue;
        }
        peaks |= 1u << row;
    }
    const u32 offset = peaks ? atomic_add(&group_count, popcount(peaks)) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) {
        group_first = group_count ? atomic_add(&counts[tally_of(layout, PEAK_COUNT, frame)], group_count) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (u32 slot = group_first + offset; peaks && slot < room; slot++) {
        const u32 row = 31 - clz(peaks), index = (top + row) * width + x;
        write_candidate(lists, (u64)frame * room + slot, value_of(map[index]), index);
        peaks ^= 1u << row;
    }
}
