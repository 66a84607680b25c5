// The response map, in one launch for any block.
//
// A work-group makes ROWS rows of a run of columns. Each work-item walks down one column, adding the
// products to the sums of every box that holds them. Those sums meet in local memory, where each
// work-item adds its box's columns. A box too wide for the group takes several such rounds.
//
// The host defines PIXEL, SUM, ROWS, and IS_USUAL for the default sizes, whose loops then unroll.

#if SUM_IS_FLOAT
typedef f32 Slope;
#define WIDEN(pixel) ((f32)(pixel) * filter.pixel_scale)
#else
typedef i32 Slope;
#define WIDEN(pixel) ((i32)(pixel))
#endif

#define RADIUS (IS_USUAL ? 1 : filter.radius)
#define BLOCK (IS_USUAL ? 3 : filter.block)
#define MAX_RADIUS 3

// `Constants` in response.rs.
typedef struct {
    i32 height, width, run;
    i32 radius, block;
    i32 smoothing[MAX_RADIUS + 1], derivative[MAX_RADIUS + 1];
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

// Filters down the column at `x`, around row `y`.
Filtered filter_column(__global const PIXEL *image, const Filter filter, i32 y, i32 x) {
    __global const PIXEL *column = image + mirror(x, filter.width);
    Filtered sum = {(Slope)filter.smoothing[0] * WIDEN(column[(i64)y * filter.width]), 0};
    UNROLLED for (i32 distance = 1; distance <= MAX_RADIUS; distance++) {
        if (distance > RADIUS) break;
        const Slope below = WIDEN(column[(i64)mirror(y + distance, filter.height) * filter.width]);
        const Slope above = WIDEN(column[(i64)mirror(y - distance, filter.height) * filter.width]);
        sum.smoothed += (Slope)filter.smoothing[distance] * (below + above);
        sum.derived += (Slope)filter.derivative[distance] * (below - above);
    }
    return sum;
}

Products products_at(__global const PIXEL *image, const Filter filter, i32 y, i32 x) {
    Slope dx = 0;
    Slope dy = (Slope)filter.smoothing[0] * filter_column(image, filter, y, x).derived;
    UNROLLED for (i32 distance = 1; distance <= MAX_RADIUS; distance++) {
        if (distance > RADIUS) break;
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

f32 respond(const Filter filter, Products box) {
    const f32 a = box.xx, b = box.xy, c = box.yy;
    if (filter.is_harris) return (a * c - b * b - filter.k * ((a + c) * (a + c))) * filter.scale;
    const f32 spread = (a - c) * 0.5f;
    return ((a + c) * 0.5f - exact_sqrt(spread * spread + b * b)) * filter.scale;
}

// Unless it is null, `largest` is raised to the bits of the largest positive response in the mask.
KERNEL void corner_response(__global const PIXEL *image, const Filter filter, __global f32 *response,
                            __global const u8 *mask, __global u32 *largest) {
    SHARED Products columns[ROWS][GROUP_SIZE];
    SHARED u32 group_largest;
    const i32 item = get_local_id(0);
    const u32 runs = (filter.width - 1) / filter.run + 1, group = get_group_id(0);
    const i32 top = group / runs * ROWS, x = group % runs * filter.run + item;
    if (item == 0) group_largest = 0;

    Products boxes[ROWS] = {{0, 0, 0}};
    for (i32 first = 0; first < filter.run + BLOCK - 1; first += GROUP_SIZE) {
        Products sums[ROWS] = {{0, 0, 0}};
        sum_column(image, filter, top, mirror(x - BLOCK / 2 + first, filter.width), sums);
        UNROLLED for (i32 row = 0; row < ROWS; row++) columns[row][item] = sums[row];
        barrier(CLK_LOCAL_MEM_FENCE);
        const i32 end = min(item + BLOCK - first, GROUP_SIZE);
        for (i32 column = max(item - first, 0); column < end; column++) {
            UNROLLED for (i32 row = 0; row < ROWS; row++) boxes[row] = add(boxes[row], columns[row][column]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    f32 most = 0.0f;
    UNROLLED for (i32 row = 0; row < ROWS; row++) {
        if (item < filter.run && x < filter.width && top + row < filter.height) {
            const i64 index = (i64)(top + row) * filter.width + x;
            const f32 value = respond(filter, boxes[row]);
            response[index] = value;
            if (value > most && (!mask || mask[index])) most = value;
        }
    }
    atomic_max(&group_largest, as_uint(most));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0 && largest) atomic_max(largest, group_largest);
}
