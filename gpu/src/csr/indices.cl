// Row pointers and columns, which are 64-bit if `wide` and else 32-bit. The branch costs less than
// compiling every program twice.

u64 read_index(__global const void *indices, u32 wide, u64 at) {
    return wide ? ((__global const u64 *)indices)[at] : ((__global const u32 *)indices)[at];
}

void write_index(__global void *indices, u32 wide, u64 at, u64 index) {
    if (wide) ((__global u64 *)indices)[at] = index;
    else ((__global u32 *)indices)[at] = (u32)index;
}

// The row that holds an entry, which is known to be one of `first` to `last`.
u64 row_of(__global const void *row_pointers, u32 wide, u64 entry, u64 first, u64 last) {
    while (first < last) {
        const u64 middle = last - (last - first) / 2;
        if (read_index(row_pointers, wide, middle) <= entry) first = middle;
        else last = middle - 1;
    }
    return first;
}

