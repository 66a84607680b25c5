// The response map, in one launch for any block.
//
// A work-group makes ROWS rows of a run of columns. Each work-item walks down one column, adding the
// products to the sums of every box that holds them. Those sums meet in local memory, where each
// work-item adds its box's columns. A box too wide for the group takes several such rounds.
//
// The host defines PIXEL, SUM, ROWS, ITEM_PIXELS, and IS_USUAL for the default sizes. For those, the
// group first reads each of its pixels once, into local memory.

#if SUM_IS_FLOAT
typedef f32 Slope;
#else
typedef i32 Slope;
#endif

#define BLOCK (IS_USUAL ? 3 : filter.block)
#define MAX_RADIUS 3

// `Constants` in response.rs.
typedef struct {
    i32 height, width, run;
    i32 radius, block;
    i32 smoothing[MAX_RADIUS + 1], derivative[MAX_RADIUS + 1];
    i32 channels;
    u32 weights[3];
    i32 is_scaled, target, max_exponent;
    i32 is_harris;
    f32 k, pixel_scale, scale;
} Filter;

typedef struct {
    Slope smoothed, derived;
} Filtered;

typedef struct {
    SUM xx, xy, yy;
} Products;

Products add(Products a, Products b) {
    const Products sum = {a.xx + b.xx, a.xy + b.xy, a.yy + b.yy};
    return sum;
}

// The sample that stands for position `at` of a line that mirrors at both ends.
i32 mirror(i32 at, i32 len) {
    if ((u32)at < (u32)len) return at;
    const u32 period = max(2 * (len - 1), 1), phase = abs(at) % period;
    return min(phase, period - phase);
}

// The grey and scaled pixel at a position inside the frame.
INLINE Slope pixel_at(__global const PIXEL *image, const Filter filter, i32 y, i32 x) {
    const i64 index = (i64)y * filter.width + x;
    Slope grey;
    if (PIXEL_IS_FLOAT || filter.channels == 1) {
        grey = (Slope)image[index];
    } else {
        __global const PIXEL *pixel = image + index * filter.channels;
        u32 sum = 1 << 14;
        UNROLLED for (u32 channel = 0; channel < 3; channel++) sum += filter.weights[channel] * (u32)pixel[channel];
        grey = (Slope)(sum >> 15);
    }
    return PIXEL_BYTES == 1 ? grey : (Slope)(grey * filter.pixel_scale);
}

#if IS_USUAL
// The pixels under a group's boxes, which start two rows above its first and one column left of it.
#define TILE_ROWS (ROWS + 4)
#define TILE_COLUMNS (GROUP_SIZE + 2)

void read_tile(__global const PIXEL *image, const Filter filter, i32 top, i32 left, LOCAL Slope *tile) {
    for (i32 at = get_local_id(0); at < TILE_ROWS * TILE_COLUMNS; at += GROUP_SIZE) {
        const i32 y = mirror(top - 2 + at / TILE_COLUMNS, filter.height);
        tile[at] = pixel_at(image, filter, y, mirror(left - 1 + at % TILE_COLUMNS, filter.width));
    }
}

// Adds the products down column `x` of the boxes around the ROWS rows from `top`. It is the products
// that should mirror, and one pixel past an edge the tile's gradient across it has the wrong sign.
void sum_column(LOCAL const Slope *tile, const Filter filter, i32 top, i32 x, Products *sums) {
    const Slope centre = (Slope)filter.smoothing[0], side = (Slope)filter.smoothing[1];
    UNROLLED for (i32 step = 0; step < ROWS + 2; step++) {
        Filtered columns[3];
        UNROLLED for (i32 column = 0; column < 3; column++) {
            LOCAL const Slope *above = tile + step * TILE_COLUMNS + column;
            columns[column].smoothed = centre * above[TILE_COLUMNS] + side * (above[2 * TILE_COLUMNS] + *above);
            columns[column].derived = above[2 * TILE_COLUMNS] - *above;
        }
        const Slope dx = columns[2].smoothed - columns[0].smoothed;
        const Slope dy = centre * columns[1].derived + side * (columns[2].derived + columns[0].derived);
        const bool flips = ((u32)(top - 1 + step) >= (u32)filter.height) != ((u32)x >= (u32)filter.width);
        const Products products = {(SUM)dx * dx, (SUM)(flips ? -dx : dx) * dy, (SUM)dy * dy};
        UNROLLED for (i32 row = 0; row < ROWS; row++) {
            if (row <= step && step < row + 3) sums[row] = add(sums[row], products);
        }
    }
}
#else
// Filters down the column at `x`, around row `y`.
Filtered filter_column(__global const PIXEL *image, const Filter filter, i32 y, i32 x) {
    x = mirror(x, filter.width);
    Filtered sum = {(Slope)filter.smoothing[0] * pixel_at(image, filter, y, x), 0};
    UNROLLED for (i32 distance = 1; distance <= MAX_RADIUS; distance++) {
        if (distance > filter.radius) break;
        const Slope below = pixel_at(image, filter, mirror(y + distance, filter.height), x);
        const Slope above = pixel_at(image, filter, mirror(y - distance, filter.height), x);
        sum.smoothed += (Slope)filter.smoothing[distance] * (below + above);
        sum.derived += (Slope)filter.derivative[distance] * (below - above);
    }
    return sum;
}

Products products_at(__global const PIXEL *image, const Filter filter, i32 y, i32 x) {
    Slope dx = 0;
    Slope dy = (Slope)filter.smoothing[0] * filter_column(image, filter, y, x).derived;
    UNROLLED for (i32 distance = 1; distance <= MAX_RADIUS; distance++) {
        if (distance > filter.radius) break;
        const Filtered right = filter_column(image, filter, y, x + distance);
        const Filtered left = filter_column(image, filter, y, x - distance);
        dx += (Slope)filter.derivative[distance] * (right.smoothed - left.smoothed);
        dy += (Slope)filter.smoothing[distance] * (right.derived + left.derived);
    }
    const Products products = {(SUM)dx * dx, (SUM)dx * dy, (SUM)dy * dy};
    return products;
}

// Adds the products down column `x` of the boxes around the ROWS rows from `top`.
void sum_column(__global const PIXEL *image, const Filter filter, i32 top, i32 x, Products *sums) {
    for (i32 step = 0; step < ROWS + BLOCK - 1; step++) {
        const i32 y = mirror(top - BLOCK / 2 + step, filter.height);
        const Products products = products_at(image, filter, y, x);
        UNROLLED for (i32 row = 0; row < ROWS; row++) {
            if (row <= step && step < row + BLOCK) sums[row] = add(sums[row], products);
        }
    }
}
#endif

f32 respond(const Filter filter, Products box) {
    const f32 a = box.xx, b = box.xy, c = box.yy;
    if (filter.is_harris) return (a * c - b * b - filter.k * ((a + c) * (a + c))) * filter.scale;
    const f32 spread = (a - c) * 0.5f;
    return ((a + c) * 0.5f - exact_sqrt(spread * spread + b * b)) * filter.scale;
}

#if PIXEL_IS_FLOAT
// Tallies each frame's largest magnitude below `limit` in the mask.
KERNEL void largest_pixel(__global const PIXEL *images, const Layout layout, __global const u8 *masks,
                          f32 limit, __global u32 *tallies) {
    SHARED u32 group_largest;
    const u64 pixels = (u64)layout.height * layout.width;
    const u32 groups = (u32)((pixels - 1) / (GROUP_SIZE * ITEM_PIXELS) + 1), item = get_local_id(0);
    const u32 frame = (u32)get_group_id(0) / groups, group = (u32)get_group_id(0) % groups;
    __global const PIXEL *image = images + pixels_before(layout, frame);
    __global const u8 *mask = mask_of(layout, masks, frame);
    if (item == 0) group_largest = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 most = 0;
    UNROLLED for (u32 step = 0; step < ITEM_PIXELS; step++) {
        const u64 index = min(((u64)group * ITEM_PIXELS + step) * GROUP_SIZE + item, pixels - 1);
        const u32 magnitude = as_uint(image[index]) & 0x7fffffffu;
        if (magnitude < as_uint(limit) && (!mask || mask[index])) most = max(most, magnitude);
    }
    atomic_max(&group_largest, most);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) atomic_max(&tallies[tally_of(layout, LARGEST_PIXEL, frame)], group_largest);
}
#endif

f32 power_of_two(i32 exponent) {
    return as_float((u32)(exponent + 127) << 23);
}

// The exponent of a frame's factor, as core's `Scaling` has it.
i32 scale_exponent(const Filter filter, u32 largest) {
    if (largest == 0) return 0;
    // A subnormal's leading bit is at 31 - clz, and its bit 0 stands for 2^-149.
    const i32 exponent = largest >> 23 ? (i32)(largest >> 23) - 127 : -118 - (i32)clz(largest);
    return clamp(filter.target - exponent, -126, filter.max_exponent);
}

// If `is_result`, `responses` has all the job's frames, and their scale is undone. Otherwise it has
// those of this launch, and the largest positive responses in the mask go to the tallies.
KERNEL void corner_response(__global const PIXEL *images, const Layout layout, const Filter constants,
                            __global f32 *responses, u32 is_result, __global const u8 *masks,
                            __global u32 *tallies) {
    SHARED Products columns[ROWS][GROUP_SIZE];
    // For the frame, and for each cell that the group's first row crosses.
    SHARED u32 group_largest, cell_largest[GROUP_SIZE];
#if IS_USUAL
    SHARED Slope tile[TILE_ROWS * TILE_COLUMNS];
#endif
    Filter filter = constants;
    const i32 item = get_local_id(0);
    const u32 runs = (filter.width - 1) / filter.run + 1, groups = runs * ((filter.height - 1) / ROWS + 1);
    const u32 frame = (u32)get_group_id(0) / groups, group = (u32)get_group_id(0) % groups;
    const i32 top = group / runs * ROWS, left = group % runs * filter.run, x = left + item;
    const u64 before = pixels_before(layout, frame);
    __global const PIXEL *image = images + before * filter.channels;
    i32 exponent = 0;
    if (PIXEL_IS_FLOAT && filter.is_scaled) {
        exponent = scale_exponent(filter, tallies[tally_of(layout, LARGEST_PIXEL, frame)]);
        filter.pixel_scale = power_of_two(exponent);
    }
    if (item == 0) group_largest = 0;
    cell_largest[item] = 0;

    Products boxes[ROWS] = {{0, 0, 0}};
    for (i32 first = 0; first < filter.run + BLOCK - 1; first += GROUP_SIZE) {
        Products sums[ROWS] = {{0, 0, 0}};
#if IS_USUAL
        read_tile(image, filter, top, left - 1 + first, tile);
        barrier(CLK_LOCAL_MEM_FENCE);
        sum_column(tile + item, filter, top, x - 1 + first, sums);
#else
        sum_column(image, filter, top, mirror(x - BLOCK / 2 + first, filter.width), sums);
#endif
        UNROLLED for (i32 row = 0; row < ROWS; row++) columns[row][item] = sums[row];
        barrier(CLK_LOCAL_MEM_FENCE);
        const i32 end = min(item + BLOCK - first, GROUP_SIZE);
        for (i32 column = max(item - first, 0); column < end; column++) {
            UNROLLED for (i32 row = 0; row < ROWS; row++) boxes[row] = add(boxes[row], columns[row][column]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    __global f32 *response = responses + (is_result ? before : (u64)frame * filter.height * filter.width);
    __global const u8 *mask = mask_of(layout, masks, frame);
    const bool has_cells = layout.cell_rows * layout.cell_columns > 1;
    const u32 cell_row = part_of(top, layout.cell_rows, filter.height);
    const u32 first_cell = part_of(left, layout.cell_columns, filter.width);
    const u32 cell_column = part_of(x, layout.cell_columns, filter.width);
    u32 most = 0, most_in_cell = 0;
    UNROLLED for (i32 row = 0; row < ROWS; row++) {
        if (item < filter.run && x < filter.width && top + row < filter.height) {
            const i64 index = (i64)(top + row) * filter.width + x;
            f32 value = respond(filter, boxes[row]);
            if (PIXEL_IS_FLOAT && is_result) {
                const f32 inverse = power_of_two(-exponent);
                value = value * inverse * inverse;
                if (filter.is_harris) value = value * inverse * inverse;
            }
            response[index] = value;
            if (value > 0.0f && (!mask || mask[index])) {
                most = max(most, as_uint(value));
                // Few groups reach into a second row of cells.
                if ((u64)(top + row) * layout.cell_rows < (u64)(cell_row + 1) * filter.height) {
                    most_in_cell = most;
                } else {
                    const u32 lower = part_of(top + row, layout.cell_rows, filter.height);
                    atomic_max(&tallies[tally_of_cell(layout, frame, lower, cell_column)], as_uint(value));
                }
            }
        }
    }
    atomic_max(&group_largest, most);
    if (has_cells && most_in_cell) atomic_max(&cell_largest[cell_column - first_cell], most_in_cell);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0 && !is_result) atomic_max(&tallies[tally_of(layout, LARGEST_RESPONSE, frame)], group_largest);
    if (cell_largest[item]) {
        atomic_max(&tallies[tally_of_cell(layout, frame, cell_row, first_cell + item)], cell_largest[item]);
    }
}
