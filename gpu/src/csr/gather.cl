// The second pass of sparsify: each work-item copies the marked cells of its run to their entries,
// and writes the pointers of the rows that end there. T is the unsigned type of the element's size.

// `starts` has each tile's first entry.
KERNEL void gather(__global const T *dense, u64 cells, u64 width, __global const u16 *marks,
                   __global const u64 *starts, __global void *row_pointers, __global void *columns,
                   u32 wide, __global T *values) {
    SHARED u32 scratch[GROUP_SIZE];
    const u32 word = marks[get_global_id(0)];
    u32 total;
    u64 entry = starts[get_group_id(0)] + group_scan_u32(popcount(word), scratch, &total);

    const u64 start = get_global_id(0) * (u64)ITEM_CELLS;
    u64 row = start / width, column = start - row * width;
    if (start == 0) write_index(row_pointers, wide, 0, 0);
    for (u32 bit = 0; bit < ITEM_CELLS && start + bit < cells; bit++) {
        if (word >> bit & 1) {
            write_index(columns, wide, entry, column);
            values[entry++] = dense[start + bit];
        }
        if (++column == width) {
            write_index(row_pointers, wide, ++row, entry);
            column = 0;
        }
    }
}
