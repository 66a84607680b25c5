// Adds up to eight frames of T to a series' totals, a pixel to a work-item. Core's `Layout` defines
// the rows. WIDE is what a value is widened to: f64, or u64 in two's complement.

#define FRAMES 8
#define SUM_ROWS (T_BYTES == 8 && !T_IS_FLOAT ? 2 : 1)
#define SPREAD_ROWS (T_IS_FLOAT ? 4 : (T_BYTES + 1) / 2)
enum { MAX, SUM, COUNT = SUM + SUM_ROWS, MIN, SPREAD, ROWS = SPREAD + SPREAD_ROWS };

// The job's limits, as the bits of WIDE values.
typedef struct {
    u64 low, high, cap, no_data;
    bool has_no_data;
} Limits;

#if T_IS_FLOAT

INLINE f64 load(__global const T *frame, u64 pixel) {
#if T_BYTES == 2
    return vload_half(pixel, frame);
#else
    return frame[pixel];
#endif
}

INLINE f64 power_of_two(int exponent) {
    return as_double((u64)(1023 + exponent) << 52);
}

INLINE void add(u64 *totals, f64 value, Limits limits, bool moments) {
    if (limits.has_no_data && value == as_double(limits.no_data)) return;
    if (value <= as_double(limits.cap) && !(value <= as_double(~totals[MAX]))) totals[MAX] = ~as_ulong(value);
    if (!(as_double(limits.low) <= value && value <= as_double(limits.high))) return;
    totals[SUM] = as_ulong(as_double(totals[SUM]) + value);
    if (!moments) return;

    if (!(value >= as_double(~totals[MIN]))) totals[MIN] = ~as_ulong(value);
    if (totals[COUNT]++ == 0) totals[SPREAD] = as_ulong(value);
    f64 deviations = as_double(totals[SPREAD + 1]), squares = as_double(totals[SPREAD + 2]);
    const u32 needed = (fabs(value) >= power_of_two(-300)) + (fabs(value) >= power_of_two(300));
    for (; totals[SPREAD + 3] < needed; totals[SPREAD + 3]++) {
        deviations = deviations * power_of_two(-600);
        squares = squares * power_of_two(-600) * power_of_two(-600);
    }
    const f64 scale = power_of_two(600 - 600 * (int)totals[SPREAD + 3]);
    const f64 deviation = value * scale - as_double(totals[SPREAD]) * scale;
    totals[SPREAD + 1] = as_ulong(deviations + deviation);
    totals[SPREAD + 2] = as_ulong(squares + deviation * deviation);
}

#else

#define ALL_BITS (~(u64)0 >> (64 - 8 * T_BYTES))
#define LOWEST (T_IS_SIGNED ? ~(ALL_BITS >> 1) : 0)

INLINE u64 load(__global const T *frame, u64 pixel) {
    return (u64)(i64)frame[pixel];
}

INLINE void add(u64 *totals, u64 value, Limits limits, bool moments) {
    if (limits.has_no_data && value == limits.no_data) return;
    // A value's distance from its type's lowest orders signed and unsigned types alike.
    const u64 key = value - LOWEST;
    const u64 cap = limits.cap - LOWEST, max_offset = cap != ALL_BITS ? 1 : 0;
    if (key <= cap) totals[MAX] = max(totals[MAX], key + max_offset);
    if (key < limits.low - LOWEST || key > limits.high - LOWEST) return;
#if SUM_ROWS == 2
    totals[SUM] += (u32)value;
    totals[SUM + 1] += T_IS_SIGNED ? (u64)((i64)value >> 32) : value >> 32;
#else
    totals[SUM] += value;
#endif
    if (!moments) return;

    totals[COUNT]++;
    totals[MIN] = max(totals[MIN], ALL_BITS - key);
    const u64 magnitude = T_IS_SIGNED ? (u64)abs((i64)value) : value;
    UNROLLED for (int digit = 0; digit < SPREAD_ROWS; digit++) {
        const u64 square = digit < 2 ? magnitude * magnitude : mul_hi(magnitude, magnitude);
        totals[SPREAD + digit] += (u32)(square >> digit % 2 * 32);
    }
}

#endif

#define FRAME __global const T *

KERNEL void accumulate(__global u64 *rows, u64 pixels, u32 moments, u64 low, u64 high, u64 cap,
                       u32 has_no_data, u64 no_data, u32 count,
                       FRAME a, FRAME b, FRAME c, FRAME d, FRAME e, FRAME f, FRAME g, FRAME h) {
    const u64 pixel = get_global_id(0);
    if (pixel >= pixels) return;
    const Limits limits = {low, high, cap, no_data, has_no_data != 0};
    FRAME frames[FRAMES] = {a, b, c, d, e, f, g, h};

    u64 totals[ROWS];
    UNROLLED for (int row = 0; row < ROWS; row++) {
        totals[row] = row < COUNT || moments ? rows[row * pixels + pixel] : 0;
    }
    UNROLLED for (u32 frame = 0; frame < FRAMES; frame++) {
        if (frame < count) add(totals, load(frames[frame], pixel), limits, moments != 0);
    }
    UNROLLED for (int row = 0; row < ROWS; row++) {
        if (row < COUNT || moments) rows[row * pixels + pixel] = totals[row];
    }
}
