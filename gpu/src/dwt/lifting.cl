// Lifts a short line in registers.
//
// The host defines T, the coefficients' type; FORWARD; and STEP_COUNT, STEPS and GAINS.

#if T_IS_FLOAT

typedef struct { int target, is_symmetric; T left, right; } Step;

INLINE T update(Step step, T x, T l, T r) {
    return x + (step.is_symmetric ? step.left * (l + r) : step.left * l + step.right * r);
}

// Applies the gain of a band. A sample that is alone in its line has gains of its own.
INLINE T scale(T x, int odd, bool alone) {
    const T gains[2] = GAINS, lone_gain = FORWARD ? 2.0f : 0.5f;
    return x * (odd ? (alone ? lone_gain : gains[1]) : (alone ? 1 : gains[0]));
}

#else

typedef struct { int target; i32 sign, left, right, offset, shift; } Step;

INLINE T update(Step step, T x, T l, T r) {
    const i32 sum = as_int((u32)step.left * l + (u32)step.right * r + step.offset);
    return (T)as_int(x + (u32)step.sign * (sum >> step.shift));
}

INLINE T scale(T x, int odd, bool alone) {
    return !(odd && alone) ? x : FORWARD ? (T)as_int((u32)x << 1) : x >> 1;
}

#endif

__constant Step steps[] = {STEPS};

INLINE void run_steps(T *line, int size, int first, int last) {
    UNROLLED for (int s = 0; s < STEP_COUNT; s++) {
        UNROLLED for (int i = 1; i < size - 1; i++) {
            if (i % 2 != steps[s].target) continue;
            // Choosing between values, not between indices, keeps the line in registers.
            const T l = line[i - 1], r = line[i + 1];
            line[i] = update(steps[s], line[i], i == first ? r : l, i == last ? l : r);
        }
    }
}

// Lifts `size` samples, of which the first is even, and mirrors at `first` and `last`. Samples
// beyond those two, or within REACH of either end, are spoilt.
INLINE void lift(T *line, int size, int first, int last) {
    if (first <= 0 && last >= size - 1) run_steps(line, size, -1, -1);
    else run_steps(line, size, first, last);
}
