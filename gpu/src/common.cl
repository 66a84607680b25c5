// What every program has, after its driver's prelude. That defines GROUP_SIZE and SQRT_IS_EXACT.

// The correctly rounded square root of x, given an estimate that may be a few units off.
//
// x is scaled by a power of four to an integer whose root has 24 bits. The estimate, scaled to
// match, is then moved to the nearest integer by exact comparisons.
f32 corrected_sqrt(f32 x, f32 estimate) {
    if (!(x > 0.0f && x < INFINITY)) return estimate;
    int exponent;
    frexp(x, &exponent);
    const int shift = (48 - exponent) >> 1;
    const u64 square = (u64)ldexp(x, 2 * shift);
    u64 root = (u64)ldexp(estimate, shift);
    while (root * root - root >= square) root--;
    while (root * root + root < square) root++;
    return ldexp((f32)root, -shift);
}

// The square root that IEEE 754 specifies.
f32 exact_sqrt(f32 x) {
    return SQRT_IS_EXACT ? sqrt(x) : corrected_sqrt(x, sqrt(x));
}

// Defines `T name(T value, LOCAL T scratch[GROUP_SIZE], T *total)`, an exclusive scan.
//
// It returns the combined values of the work-items before this one, in order, and stores those of
// the whole group in `total`. `combine(earlier, later)` must be associative. Every work-item of the
// group must make the call; `scratch` is free again when it returns.
#define DEFINE_GROUP_SCAN(name, T, combine, identity)                  \
    T name(T value, LOCAL T *scratch, T *total) {                    \
        const u32 item = get_local_id(0);                              \
        scratch[item] = value;                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                  \
        for (u32 reach = 1; reach < GROUP_SIZE; reach *= 2) {          \
            if (item >= reach) {                                       \
                const T earlier = scratch[item - reach];               \
                value = combine(earlier, value);                       \
            }                                                          \
            barrier(CLK_LOCAL_MEM_FENCE);                              \
            scratch[item] = value;                                     \
            barrier(CLK_LOCAL_MEM_FENCE);                              \
        }                                                              \
        *total = scratch[GROUP_SIZE - 1];                              \
        T before = identity;                                           \
        if (item > 0) before = scratch[item - 1];                      \
        barrier(CLK_LOCAL_MEM_FENCE);                                  \
        return before;                                                 \
    }

#define PLUS(a, b) ((a) + (b))
DEFINE_GROUP_SCAN(group_scan_u32, u32, PLUS, 0)
DEFINE_GROUP_SCAN(group_scan_u64, u64, PLUS, 0)
