// Densify for sorted rows: a group paints its tile in local memory, then copies it out.
//
// T is the unsigned type of the element's size. No cell has two entries, so adding one to +0 only
// turns -0 into +0.

#define TILE_CELLS (TILE_BYTES / T_BYTES)
#define VECTOR_CELLS (16 / T_BYTES)

// Bounds on the first entry of a sorted row that is not left of `column`. They stop narrowing once
// a group can test the entries between them at one go.
ulong2 bracket(__global const void *row_pointers, __global const void *columns, u32 wide, u64 row,
               u64 column) {
    u64 low = read_index(row_pointers, wide, row), high = read_index(row_pointers, wide, row + 1);
    while (high - low > GROUP_SIZE) {
        const u64 middle = low + (high - low) / 2;
        if (read_index(columns, wide, middle) < column) low = middle + 1;
        else high = middle;
    }
    return make_ulong2(low, high);
}

// Writes `cells` cells, which start at the matrix's row `first_row`. `fill` repeats the fill value.
// Unless `fills` is null, cell k gets its element (first_fill + k) % period in place of that. Unless
// `sorted`, nothing else is written.
KERNEL void expand(__global const void *row_pointers, __global const void *columns, u32 wide,
                   __global const T *values, u32 sorted, u64 negative_zero, uint4 fill,
                   __global const T *fills, u64 first_fill, u64 period, u64 first_row, u64 width,
                   u64 cells, __global T *dense) {
    const u32 item = get_local_id(0);
    const u64 offset = get_group_id(0) * (u64)TILE_CELLS;
    const u32 len = min(cells - offset, (u64)TILE_CELLS);
    SHARED uint4 vectors[TILE_BYTES / 16];
    LOCAL T *tile = (LOCAL T *)vectors;
    if (fills) {
        const u64 first = (first_fill + offset) % period;
        for (u32 at = item; at < len; at += GROUP_SIZE) {
            tile[at] = fills[first + at < period ? first + at : (first + at) % period];
        }
    } else {
        for (u32 at = item; at < TILE_BYTES / 16; at += GROUP_SIZE) vectors[at] = fill;
    }

    // The tile's first and last cells, as cells of the matrix.
    const u64 start = first_row * width + offset, last = start + len - 1;
    const u64 top = start / width, bottom = last / width;
    u64 entry = 0, end = 0;
    if (sorted) {
        entry = bracket(row_pointers, columns, wide, top, start - top * width).x + item;
        end = bracket(row_pointers, columns, wide, bottom, last + 1 - bottom * width).y;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (; entry < end; entry += GROUP_SIZE) {
        const T value = values[entry];
        const u64 column = read_index(columns, wide, entry);
        // A cell before the tile wraps to one far past it.
        const u64 at = row_of(row_pointers, wide, entry, top, bottom) * width + column - start;
        if (at < len) tile[at] = value == negative_zero ? 0 : value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    __global uint4 *to = (__global uint4 *)(dense + offset);
    const u32 whole = len / VECTOR_CELLS;
    for (u32 at = item; at < whole; at += GROUP_SIZE) to[at] = vectors[at];
    for (u32 at = whole * VECTOR_CELLS + item; at < len; at += GROUP_SIZE) {
        dense[offset + at] = tile[at];
    }
}
