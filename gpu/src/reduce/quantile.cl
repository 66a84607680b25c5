// The quantiles of many lanes. The host defines SORTED, which chooses one of two kernels.

// The first fraction comes by value, since an upload would take as long as a small call.
#define QUANTILES \
    u64 lanes, u32 len, u64 inner, f64 first_fraction, __global const f64 *fractions, u64 wanted, __global f64 *results
#define FRACTION(index) ((index) == 0 ? first_fraction : fractions[index])

// As core's `Rank`.
typedef struct {
    u32 below;
    u32 above;
    f64 weight;
} Rank;

INLINE Rank rank_of(f64 fraction, u32 count) {
    const f64 position = (f64)(max(count, 1u) - 1) * fraction;
    const u32 below = (u32)position;
    const f64 weight = position - (f64)below;
    const Rank rank = {below, below + (weight > 0), count == 0 ? (f64)NAN : weight};
    return rank;
}

INLINE f64 between(Rank rank, Ordinal lower, Ordinal upper) {
    const f64 below = (f64)value_of(bits_at(lower)), above = (f64)value_of(bits_at(upper));
    const f64 weight = rank.weight, gap = above - below;
    if (weight == 0) return below;
    if (!isfinite(gap)) return below * (1 - weight) + above * weight;
    return weight + weight < 1 ? below + gap * weight : above - gap * (1 - weight);
}

#if SORTED

// A work-item sorts a lane of up to SORTED members in registers, by the host's NETWORK. What does not
// count becomes the greatest ordinal, which sorts it behind what does.
#ifdef cl_intel_vec_len_hint
// Intel's CPU compiler crashes on a long network of `min` and `max`.
#define ORDER(i, j)                                           \
    {                                                         \
        const Ordinal excess = sub_sat(sorted[i], sorted[j]); \
        sorted[i] -= excess;                                  \
        sorted[j] += excess;                                  \
    }
#else
#define ORDER(i, j)                                       \
    {                                                     \
        const Ordinal least = min(sorted[i], sorted[j]);  \
        sorted[j] = max(sorted[i], sorted[j]);            \
        sorted[i] = least;                                \
    }
#endif

KERNEL void quantiles(COUNTED, QUANTILES, u32 sharers) {
    const u64 lane = get_global_id(0);
    if (lane >= lanes) return;
    Members members = NO_MEMBERS;
    find_lane(&members, lane, len, inner);
    Ordinal sorted[SORTED];
    u32 count = 0;
    UNROLLED for (u32 k = 0; k < SORTED; k++) {
        Bits bits;
        const bool counts = load_member(&members, k, len, &bits);
        sorted[k] = counts ? ordinal_of(bits) : ~(Ordinal)0;
        count += counts;
    }
    NETWORK
    for (u64 index = 0; index < wanted; index++) {
        const Rank rank = rank_of(FRACTION(index), count);
        Ordinal lower = 0, upper = 0;
        // An index that is not a constant would move the array out of registers.
        UNROLLED for (u32 k = 0; k < SORTED; k++) {
            lower = max(lower, k <= rank.below ? sorted[k] : (Ordinal)0);
            upper = max(upper, k <= rank.above ? sorted[k] : (Ordinal)0);
        }
        results[index * lanes + lane] = between(rank, lower, upper);
    }
}

#else

// A team of `sharers` finds both neighbours of a quantile a digit at a time, from the highest. Each
// work-item counts in a column of its own, which needs no atomics.
#define DIGIT_BITS 4
#define DIGITS (1 << DIGIT_BITS)

// Moves a prefix on to the digit that holds `rank`, which becomes a rank within that digit.
INLINE void take_digit(LOCAL const u32 *counts, u32 shift, Ordinal *prefix, u32 *rank) {
    u32 digit = 0;
    while (digit < DIGITS - 1 && counts[digit * GROUP_SIZE] <= *rank) *rank -= counts[digit++ * GROUP_SIZE];
    *prefix |= (Ordinal)digit << shift;
}

KERNEL void quantiles(COUNTED, QUANTILES, u32 sharers) {
    // The upper neighbour has the second half, once its prefix differs from the lower one's.
    SHARED u32 table[2 * DIGITS * GROUP_SIZE];
    const u32 item = get_local_id(0), sharer = item & (sharers - 1);
    const u64 lane = get_global_id(0) / sharers;
    LOCAL u32 *own = table + item;
    LOCAL u32 *team = own - sharer;
    Members members = NO_MEMBERS;
    find_lane(&members, min(lane, lanes - 1), len, inner);

    for (u64 index = 0; index < wanted; index++) {
        Rank rank = {0, 0, 0};
        Ordinal lower = 0, upper = 0;
        for (u32 found = 0; found < 8 * T_BYTES; found += DIGIT_BITS) {
            const u32 shift = 8 * T_BYTES - DIGIT_BITS - found;
            for (u32 row = 0; row < 2 * DIGITS; row++) own[row * GROUP_SIZE] = 0;
            FOR_MEMBERS(&members, sharer, sharers, len, {
                const Ordinal of_lower = (ordinal_of(bits) ^ lower) >> shift;
                const Ordinal of_upper = (ordinal_of(bits) ^ upper) >> shift;
                const u32 row = of_lower < DIGITS ? (u32)of_lower : DIGITS + (u32)of_upper;
                if (counts && min(of_lower, of_upper) < DIGITS) own[row * GROUP_SIZE]++;
            })
            barrier(CLK_LOCAL_MEM_FENCE);
            for (u32 row = sharer; row < 2 * DIGITS; row += sharers) {
                u32 sum = 0;
                for (u32 k = 0; k < sharers; k++) sum += team[row * GROUP_SIZE + ((sharer + k) & (sharers - 1))];
                team[row * GROUP_SIZE] = sum;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (found == 0) {
                u32 count = 0;
                for (u32 row = 0; row < DIGITS; row++) count += team[row * GROUP_SIZE];
                rank = rank_of(FRACTION(index), count);
            }
            take_digit(team + (upper == lower ? 0 : DIGITS * GROUP_SIZE), shift, &upper, &rank.above);
            take_digit(team, shift, &lower, &rank.below);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (lane < lanes && sharer == 0) results[index * lanes + lane] = between(rank, lower, upper);
    }
}

#endif
