// Where a launch's frames and cells lie, and the tallies that its kernels keep for them.

// `Layout` in layout.rs.
typedef struct {
    // The launch takes `frames` frames, from this one of the job on.
    u64 first_frame;
    u32 frames, height, width;
    // Whether each frame has its own mask.
    u32 has_masks;
    u32 cell_rows, cell_columns;
} Layout;

// The tallies are u32: a run of each of these with one for each frame, and then the largest response
// of every cell. Positive floats order like their bits, so an integer maximum serves.
#define PEAK_COUNT 0
#define LARGEST_PIXEL 1
#define LARGEST_RESPONSE 2

u64 tally_of(const Layout layout, u32 tally, u32 frame) {
    return (u64)tally * layout.frames + frame;
}

u64 tally_of_cell(const Layout layout, u32 frame, u32 row, u32 column) {
    const u64 cell = ((u64)frame * layout.cell_rows + row) * layout.cell_columns + column;
    return (u64)3 * layout.frames + cell;
}

// Which of `parts` even parts of `len` holds `at`.
u32 part_of(u32 at, u32 parts, u32 len) {
    return parts == 1 ? 0 : (u32)((u64)at * parts / len);
}

// The pixels of the job's frames before this one of the launch.
u64 pixels_before(const Layout layout, u32 frame) {
    return (layout.first_frame + frame) * layout.height * layout.width;
}

__global const u8 *mask_of(const Layout layout, __global const u8 *masks, u32 frame) {
    return masks && layout.has_masks ? masks + pixels_before(layout, frame) : masks;
}

