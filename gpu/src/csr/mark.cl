// The first pass of sparsify: a bit for each cell, set if the cell is kept, and a count for each tile.

// The thresholds repeat after `period` cells.
KERNEL void mark(__global const Stored *dense, u64 cells, const Test test,
                 __global const void *thresholds, u64 period, __global u16 *marks, __global u64 *counts) {
    SHARED u8 kept[GROUP_SIZE * ITEM_CELLS];
    SHARED u32 count;
    const u32 item = get_local_id(0);
    const u64 start = get_group_id(0) * (u64)(GROUP_SIZE * ITEM_CELLS);
    const u64 first_threshold = start < period ? start : start % period;

    // Neighbouring work-items read neighbouring cells; each then packs a run of them.
    for (u32 step = 0; step < ITEM_CELLS; step++) {
        const u32 at = step * GROUP_SIZE + item;
        u64 own = first_threshold + at;
        if (own >= period) own %= period;
        const Value cell = value_of(dense[min(start + at, cells - 1)]);
        kept[at] = passes(test, cell, thresholds, own) && start + at < cells;
    }
    if (item == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    u32 word = 0;
    for (u32 bit = 0; bit < ITEM_CELLS; bit++) word |= kept[item * ITEM_CELLS + bit] << bit;
    marks[get_global_id(0)] = word;
    if (word != 0) atomic_add(&count, popcount(word));
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0) counts[get_group_id(0)] = count;
}
