// A work-group's tile, and the window around it that the steps reach into.
//
// The host defines S, the type that a forward sweep reads; REACH, which is even; ROWS, the height of
// a tile; and LINES, the number of rows that are lifted in local memory.

// Where a box of samples starts in its buffer, and its strides.
typedef struct { i64 start, outer, inner, y, x, channel; } Region;

// One axis of a sweep. If it is not lifted, its two "bands" are the even and the odd samples of one.
typedef struct { i64 len, parity, is_lifted; } Line;

// As `sweep.rs` writes it. A band is named by its filter along x and then along y.
typedef struct {
    Region image, ll, hl, lh, hh;
    Line y, x;
    i64 inner, channels;  // The lengths of the second batch axis and of the channels.
    i64 rule;             // How an inverse shrinks.
    Region thresholds;    // Its strides are in samples of the image.
    i64 ll_threshold, hl_threshold, lh_threshold, hh_threshold; // Negative for none.
} Sweep;

// The parameters of every kernel. Its arrays may share buffers, but never an element.
#define SWEEP(Image, Band)                                                       \
    Sweep sweep, T y_low_gain, T y_high_gain, T x_low_gain, T x_high_gain,       \
    __global Image *restrict image, __global Band *restrict ll,                  \
    __global Band *restrict hl, __global Band *restrict lh,                      \
    __global Band *restrict hh, __global const T *restrict thresholds, \
    __global u32 *is_large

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
    i64 low, high;   // Where positions 0 and 1 lie in their bands.
    i64 period;      // The line's length if it wraps round, and otherwise 0.
    int first, last; // The positions that are inside the line.
    bool whole;      // Whether all of them are.
} Window;

// The window around tile number `tile`, where a line has tiles of `size`.
INLINE Window window_of(u32 tile, int size, Line line) {
    const i64 pair = (i64)tile * (size / 2) - REACH / 2, start = 2 * pair - line.parity;
    const int first = max(-start, (i64)0), last = min(line.len - start, (i64)size + 2 * REACH) - 1;
    const i64 period = PERIODIC && line.is_lifted ? line.len : 0;
    const bool whole = last - first == size + 2 * REACH - 1;
    const Window window = {start, pair - line.parity, pair, period, first, last, whole};
    return window;
}

// A work-group's windows, and its indices along the other axes.
typedef struct { Window x, y; u32 outer, inner, channel; } Tile;

// Takes the fastest index from a number. Most axes have length 1, and need no division.
INLINE u32 take_index(u32 *number, u32 len) {
    if (len == 1) return 0;
    const u32 index = *number % len;
    *number /= len;
    return index;
}

// Work-groups are numbered in memory's order, so that the channels of a tile run at about one time.
INLINE Tile find_tile(Sweep sweep, int rows, int columns) {
    u32 number = get_group_id(0);
    Tile tile;
    tile.channel = take_index(&number, sweep.channels);
    const u32 across = (sweep.x.len + sweep.x.parity - 1) / columns + 1;
    const u32 down = (sweep.y.len + sweep.y.parity - 1) / rows + 1;
    tile.x = window_of(take_index(&number, across), columns, sweep.x);
    const u32 y = take_index(&number, down);
    tile.y = window_of(y, rows, sweep.y);
    if (rows == 1) tile.y.start = y;
    tile.inner = take_index(&number, sweep.inner);
    tile.outer = number;
    return tile;
}

// Chooses field by field, which keeps the result in registers.
INLINE Region either(bool is_second, Region first, Region second) {
#define PICK(field) is_second ? second.field : first.field
    const Region region = {PICK(start), PICK(outer), PICK(inner), PICK(y), PICK(x), PICK(channel)};
    return region;
}

// Where a sample of the tile's frame and channel lies in a region's buffer.
INLINE i64 offset(Region region, Tile tile, i64 y, i64 x) {
    i64 at = region.start + y * region.y + x * region.x;
    if (tile.outer | tile.inner | tile.channel) {
        at += tile.outer * region.outer + tile.inner * region.inner + tile.channel * region.channel;
    }
    return at;
}

INLINE bool inside(Window window, int position) {
    return (u32)(position - window.first) <= (u32)(window.last - window.first);
}

// Whether a position has a sample that the tile may need: in the line, or one that wraps round.
INLINE bool is_loaded(Window window, int position) {
    return PERIODIC && window.period ? position <= window.last + REACH : inside(window, position);
}

// How many samples further on a position that `is_loaded` lies in the line. The answer is even.
INLINE i64 wrap(Window window, int position) {
    i64 shift = 0;
    if (PERIODIC && window.period) {
        while (window.start + position + shift < 0) shift += window.period;
        while (window.start + position + shift >= window.period) shift -= window.period;
    }
    return shift;
}

// Runs a statement for each `i` below `count` whose `position` is inside. Most windows are whole,
// and need no tests.
#define FOR_INSIDE(i, count, window, position, statement)                       \
    if (window.whole) UNROLLED for (int i = 0; i < (count); i++) { statement; } \
    else UNROLLED for (int i = 0; i < (count); i++) if (inside(window, position)) statement

// The same for each that `is_loaded`. The statement adds `shift` to its sample's index.
#define FOR_LOADED(i, count, window, position, statement)                              \
    if (window.whole) UNROLLED for (int i = 0; i < (count); i++) {                     \
        const i64 shift = 0;                                                           \
        statement;                                                                     \
    } else UNROLLED for (int i = 0; i < (count); i++) if (is_loaded(window, position)) { \
        const i64 shift = wrap(window, position);                                      \
        statement;                                                                     \
    }

// Where a position lies in its band.
INLINE i64 in_band(Window window, int position) {
    return (position & 1 ? window.high : window.low) + (position >> 1);
}

// Deals out `count` columns, the even ones first, so that neighbouring work-items share a band.
INLINE int column_by_band(int job, int count) {
    return job < count / 2 ? 2 * job : 2 * job - count + 1;
}

// Lifts LINES rows in place. Each starts `fold` positions further along `x` than the one above.
// Every work-item must make the call.
INLINE void lift_rows(LOCAL T rows[][PITCH], Window x, int fold, bool is_lifted) {
    T runs[TURNS(COLUMNS)][LINES + 2 * REACH];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH(job, COLUMNS) {
        const int r = job % LINES, c = job - r, start = r * fold + c;
        if (!is_lifted || start + REACH > x.last) continue;
        UNROLLED for (int i = 0; i < LINES + 2 * REACH; i++) runs[turn][i] = rows[r][c + i];
        lift(runs[turn], LINES + 2 * REACH, x.first - start, x.last - start);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH(job, COLUMNS) {
        const int r = job % LINES, c = job - r, start = r * fold + c;
        if (!is_lifted || start + REACH > x.last) continue;
        UNROLLED for (int i = REACH; i < REACH + LINES; i++) rows[r][c + i] = runs[turn][i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
