// The first pass of sparsify: a bit for each cell, set if the cell is kept, and a count for each tile.

#if T_IS_FLOAT && T_BYTES == 2
typedef u16 Stored;
#define VALUE_OF(stored) vload_half(0, (const half *)&stored)
#else
typedef T Stored;
#define VALUE_OF(stored) stored
#endif

// Keeps the cells above `threshold` if `above`, and else those that differ from it.
KERNEL void mark(__global const Stored *dense, u64 cells, u32 above, Stored threshold,
                 __global u16 *marks, __global u64 *counts) {
    SHARED u8 kept[GROUP_SIZE * ITEM_CELLS];
    SHARED u32 count;
    const u32 item = get_local_id(0);
    const u64 start = get_group_id(0) * (u64)(GROUP_SIZE * ITEM_CELLS);

    // Neighbouring work-items read neighbouring cells; each then packs a run of them.
    for (u32 step = 0; step < ITEM_CELLS; step++) {
        const u32 at = step * GROUP_SIZE + item;
        const Stored cell = dense[min(start + at, cells - 1)];
        const bool keep = above ? VALUE_OF(cell) > VALUE_OF(threshold)
                                : VALUE_OF(cell) != VALUE_OF(threshold);
        kept[at] = keep && start + at < cells;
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
