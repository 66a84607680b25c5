// Tests a pixel of type T against a threshold and a valid range, for sparsify and for find_peaks.
// The host defines F64_THRESHOLDS if they have that type.

#if T_IS_FLOAT && T_BYTES == 2
typedef u16 Stored;
typedef f32 Value;
Value value_of(Stored stored) { return vload_half(0, (const half *)&stored); }
#else
typedef T Stored;
typedef T Value;
Value value_of(Stored stored) { return stored; }
#endif

// `Rule` in mod.rs.
#define NOT_ZERO 0
#define ABOVE 1
#define ABOVE_EACH 2
#define ABOVE_EACH_F32 3

typedef struct {
    u32 rule, has_range, has_no_data, padding;
    Stored threshold, least, most, no_data;
} Test;

bool is_above_f32(Value pixel, f32 threshold) {
    if (T_IS_FLOAT || T_BYTES < 4) return (f32)pixel > threshold;
    // An f32 lacks some 32-bit integers, and the device may lack f64.
    return !isnan(threshold) && (i64)pixel > (i64)floor(fmin(fmax(threshold, -1e10f), 1e10f));
}

INLINE bool is_valid(const Test test, Value pixel) {
    if (test.has_no_data && pixel == value_of(test.no_data)) return false;
    return !test.has_range || (value_of(test.least) <= pixel && pixel <= value_of(test.most));
}

// `at` is the pixel's place in `thresholds`.
INLINE bool passes(const Test test, Value pixel, __global const void *thresholds, u64 at) {
    if (!is_valid(test, pixel)) return false;
#ifdef F64_THRESHOLDS
    return (f64)pixel > ((__global const f64 *)thresholds)[at];
#else
    if (test.rule == NOT_ZERO) return pixel != 0;
    if (test.rule == ABOVE) return pixel > value_of(test.threshold);
    if (test.rule == ABOVE_EACH) return pixel > value_of(((__global const Stored *)thresholds)[at]);
    return is_above_f32(pixel, ((__global const f32 *)thresholds)[at]);
#endif
}

