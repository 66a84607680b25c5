// Densify for unsorted rows: a group adds the entries of a band of rows to the filled output.
//
// It takes an entry for each work-item at a time. Work-items whose entries may share a cell claim
// a slot, and the earliest entry wins the round. So each cell gets its entries in storage order,
// with no float atomics, while different cells proceed together.

// Eight slots for each work-item of a full group, so that few cells share one by chance.
#define SLOT_BITS 11

#if T_IS_FLOAT && T_BYTES == 2
#define LOAD(array, at) vload_half(at, array)
#define STORE(array, at, value) vstore_half_rte(value, at, array)
#else
#define LOAD(array, at) array[at]
#define STORE(array, at, value) array[at] = (T)(value)
#endif

// Fibonacci hashing, which spreads evenly spaced cells over all the slots.
u32 slot_of(u64 cell) {
    return (u32)cell * 0x9e3779b1u >> (32 - SLOT_BITS);
}

KERNEL void accumulate(__global const void *row_pointers, __global const void *columns, u32 wide,
                       __global const T *values, u64 first_row, u64 end_row, u64 band_rows,
                       u64 width, __global T *dense) {
    SHARED u32 claims[1 << SLOT_BITS];
    SHARED u32 added;
    const u32 item = get_local_id(0);
    const u64 top = first_row + get_group_id(0) * band_rows;
    const u64 bottom = min(top + band_rows, end_row) - 1;
    const u64 start = read_index(row_pointers, wide, top);
    const u64 count = read_index(row_pointers, wide, bottom + 1) - start;

#define CELL_OF(entry)                                                     \
    ((row_of(row_pointers, wide, entry, top, bottom) - first_row) * width + \
     read_index(columns, wide, entry))

    for (u64 entry = start + item; entry < start + count; entry += GROUP_SIZE) {
        STORE(dense, CELL_OF(entry), 0.0f);
    }
    for (u32 slot = item; slot < 1 << SLOT_BITS; slot += GROUP_SIZE) claims[slot] = UINT_MAX;
    if (item == 0) added = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    bool pending = false, next_batch = true;
    u64 cell = 0;
    for (u64 batch = 0; batch < count; batch += next_batch ? GROUP_SIZE : 0) {
        const u64 entry = start + batch + item;
        if (next_batch && batch + item < count) {
            pending = true;
            cell = CELL_OF(entry);
        }
        if (pending) atomic_min(&claims[slot_of(cell)], item);
        barrier(CLK_LOCAL_MEM_FENCE);

        if (pending && atomic_cmpxchg(&claims[slot_of(cell)], item, UINT_MAX) == item) {
            STORE(dense, cell, LOAD(dense, cell) + LOAD(values, entry));
            atomic_inc(&added);
            pending = false;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        next_batch = added == (u32)min(batch + GROUP_SIZE, count);
    }
}
