// A work-group's tile, and the window around it that the steps reach into.
//
// The host defines S, the type that the pass reads; REACH, which is even; ROWS, the height of a
// tile; and LINES, the number of rows that are lifted in local memory.

// The parameters of every kernel. `from` and `to` are the image and its LL band, in the order of
// the pass. They may share a buffer with each other or with `details`, but never an element.
#define PASS(Details)                                                 \
    __global const S *restrict from, u64 from_start, u64 from_stride, \
    __global T *restrict to, u64 to_start, u64 to_stride,             \
    __global Details *restrict details, u64 details_stride,           \
    u64 width, u64 height, i32 x_parity, i32 y_parity

// A row is lifted in runs of LINES samples, so that there are as many runs as columns.
#define COLUMNS (GROUP_SIZE < LINES + 2 * REACH ? LINES : (GROUP_SIZE - 2 * REACH) / LINES * LINES)
#define WINDOW_COLUMNS (COLUMNS + 2 * REACH)
#define WINDOW_ROWS (ROWS + 2 * REACH)

// One more than a multiple of the number of banks, so that neither rows nor columns conflict.
#define PITCH ((WINDOW_COLUMNS < GROUP_SIZE ? GROUP_SIZE : WINDOW_COLUMNS) + 1)

// Shares `count` jobs among the work-items. Unless the group is tiny, the loop is compiled away.
// PoCL 3.1 miscompiles the loop if `job` is tested in its body instead.
#define TURNS(count) (((count) + GROUP_SIZE - 1) / GROUP_SIZE)
#define FOR_EACH(job, count)                                                         \
    for (int turn = 0, job = get_local_id(0); turn < TURNS(count) && job < (count); \
         turn++, job += GROUP_SIZE)

// A window along one axis. Its position 0 is at an even coordinate.
typedef struct {
    i64 start;       // The sample at position 0, which may lie before the line.
    i64 low, high;   // Where positions 0 and 1 lie among the coefficients.
    int first, last; // The positions that are inside the line.
    bool whole;      // Whether all of them are.
    bool alone;      // Whether the line has one sample.
} Window;

// The window around tile number `tile`, where a line of `len` samples has tiles of `size`.
INLINE Window window_of(u32 tile, int size, u64 len, int parity) {
    const i64 pair = (i64)tile * (size / 2) - REACH / 2, start = 2 * pair - parity;
    const int first = max(-start, (i64)0), last = min((i64)len - start, (i64)size + 2 * REACH) - 1;
    const i64 high = pair + (i64)((len + 1 - parity) / 2);
    const bool whole = last - first == size + 2 * REACH - 1;
    const Window window = {start, pair - parity, high, first, last, whole, len == 1};
    return window;
}

// The windows of this work-group. Tiles are numbered along the rows.
INLINE void find_tile(u64 width, u64 height, int x_parity, int y_parity, Window *x, Window *y) {
    const u32 across = (width + x_parity - 1) / COLUMNS + 1, tile = get_group_id(0);
    *x = window_of(tile % across, COLUMNS, width, x_parity);
    *y = window_of(tile / across, ROWS, height, y_parity);
}

INLINE bool inside(Window window, int position) {
    return (u32)(position - window.first) <= (u32)(window.last - window.first);
}

// Runs a statement for each `i` below `count` whose `position` is inside. Most windows are whole,
// and need no tests.
#define FOR_INSIDE(i, count, window, position, statement)                                 \
    if (window.whole) UNROLLED for (int i = 0; i < (count); i++) { statement; }             \
    else UNROLLED for (int i = 0; i < (count); i++) if (inside(window, position)) statement

// Where a position lies among the coefficients.
INLINE i64 in_band(Window window, int position) {
    return (position & 1 ? window.high : window.low) + (position >> 1);
}

// Deals out `count` columns, the even ones first, so that neighbouring work-items share a band.
INLINE int column_by_band(int job, int count) {
    return job < count / 2 ? 2 * job : 2 * job - count + 1;
}

// Lifts LINES rows in place. Each starts `fold` positions further along `x` than the one above.
// Every work-item must make the call.
INLINE void lift_rows(LOCAL T rows[][PITCH], Window x, int fold) {
    T runs[TURNS(COLUMNS)][LINES + 2 * REACH];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH(job, COLUMNS) {
        const int r = job % LINES, c = job - r, start = r * fold + c;
        UNROLLED for (int i = 0; i < LINES + 2 * REACH; i++) runs[turn][i] = rows[r][c + i];
        if (!x.alone) lift(runs[turn], LINES + 2 * REACH, x.first - start, x.last - start);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH(job, COLUMNS) {
        const int r = job % LINES, c = job - r;
        UNROLLED for (int i = REACH; i < REACH + LINES; i++) rows[r][c + i] = runs[turn][i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Copies an image. A work-group takes as much of one row as in `lift_row`.
KERNEL void copy(PASS(const T)) {
    const u32 across = (width - 1) / (LINES * COLUMNS) + 1, y = get_group_id(0) / across;
    const u64 first = (u64)(get_group_id(0) % across) * LINES * COLUMNS;
    from += from_start + y * from_stride + first;
    to += to_start + y * to_stride + first;
    const int len = min(width - first, (u64)LINES * COLUMNS);
    FOR_EACH(i, LINES * COLUMNS) if (i < len) to[i] = from[i];
}
