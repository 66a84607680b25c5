// Lifts a short line in registers.
//
// The host defines T, the coefficients' type; PERIODIC; and STEP_COUNT and STEPS. A step reads the
// samples at the distances `l` and `r`.

#if T_IS_FLOAT

typedef struct { int target, l, r, is_symmetric; T left, right; } Step;

INLINE T update(Step step, T x, T l, T r) {
    if (step.l == step.r) return x + step.left * l;
    return x + (step.is_symmetric ? step.left * (l + r) : step.left * l + step.right * r);
}

INLINE T scale(T x, T gain) {
    return x * gain;
}

#else

typedef struct { int target, l, r; i32 sign, left, right, offset, shift; } Step;

INLINE T update(Step step, T x, T l, T r) {
    const i32 sum = as_int((u32)step.left * l + (u32)step.right * r + step.offset);
    return (T)as_int(x + (u32)step.sign * (sum >> step.shift));
}

// The gain is 1, 2, or 0 for a half.
INLINE T scale(T x, T gain) {
    return gain == 1 ? x : gain == 2 ? (T)as_int((u32)x << 1) : (T)(x >> 1);
}

#endif

// Sets `is_large` if a sample is beyond the LIMIT of the job's headroom, which only some jobs have.
INLINE void watch(const T *samples, int count, __global u32 *is_large) {
#ifdef LIMIT
    bool found = false;
    UNROLLED for (int i = 0; i < count; i++) found |= (u32)samples[i] + LIMIT > 2u * LIMIT;
    if (found) atomic_or(is_large, 1u);
#endif
}

__constant Step steps[] = {STEPS};

INLINE void run_steps(T *line, int size, int first, int last) {
    UNROLLED for (int s = 0; s < STEP_COUNT; s++) {
        UNROLLED for (int i = 0; i < size; i++) {
            const int at_l = i + steps[s].l, at_r = i + steps[s].r;
            if (i % 2 != steps[s].target || at_l < 0 || at_r >= size) continue;
            // Choosing between values, not between indices, keeps the line in registers.
            const T l = line[at_l], r = line[at_r];
            line[i] = update(steps[s], line[i], i == first ? r : l, i == last ? l : r);
        }
    }
}

// Lifts `size` samples, of which the first is even. Unless the line is periodic, it mirrors at
// `first` and `last`, and spoils the samples beyond. Those within REACH of either end are spoilt.
INLINE void lift(T *line, int size, int first, int last) {
    if (PERIODIC || (first <= 0 && last >= size - 1)) run_steps(line, size, -1, -1);
    else run_steps(line, size, first, last);
}
