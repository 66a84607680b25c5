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
        const bool counts = load_member(&members, k, len, &bits) && is_valid(&members, bits);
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
// work-item counts in a column of its own, and then adds that to its team's first.
#define DIGIT_BITS 4
#define DIGITS (1 << DIGIT_BITS)

// One of the two neighbours: the digits that it is known to start with, and its rank among the
// members that do.
typedef struct {
    Ordinal prefix;
    u32 rank;
} Neighbour;

INLINE Neighbour with_next_digit(Neighbour known, LOCAL const u32 *counts, u32 shift) {
    Neighbour next = known;
    u32 through = 0;
    UNROLLED for (u32 digit = 0; digit < DIGITS - 1; digit++) {
        const u32 count = counts[digit * GROUP_SIZE];
        through += count;
        const u32 is_past = through <= known.rank;
        next.prefix += (Ordinal)is_past << shift;
        next.rank -= is_past * count;
    }
    return next;
}

// A team finds one quantile of one lane.
KERNEL void quantiles(COUNTED, QUANTILES, u32 sharers) {
    // The upper neighbour has the second half, once its prefix differs from the lower one's.
    SHARED u32 table[2 * DIGITS * GROUP_SIZE];
    const u32 item = get_local_id(0), sharer = item & (sharers - 1), leader = item - sharer;
    const u64 task = min((u64)get_global_id(0) / sharers, wanted * lanes - 1), index = task / lanes;
    Members members = NO_MEMBERS;
    find_lane(&members, task - index * lanes, len, inner);

    Neighbour lower = {0, 0}, upper = {0, 0};
    u32 count = 0;
    for (u32 found = 0; found < 8 * T_BYTES; found += DIGIT_BITS) {
        const u32 shift = 8 * T_BYTES - DIGIT_BITS - found;
        UNROLLED for (u32 row = 0; row < 2 * DIGITS; row++) table[row * GROUP_SIZE + item] = 0;
        FOR_MEMBERS(&members, sharer, sharers, len, {
            const Ordinal of_lower = (ordinal_of(bits) ^ lower.prefix) >> shift;
            const Ordinal of_upper = (ordinal_of(bits) ^ upper.prefix) >> shift;
            const u32 row = of_lower < DIGITS ? (u32)of_lower : DIGITS + (u32)of_upper;
            if (min(of_lower, of_upper) < DIGITS) table[row * GROUP_SIZE + item]++;
        })
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED for (u32 turn = 0; turn < 2 * DIGITS; turn++) {
            // Neighbours start at different rows, so that they seldom meet at a counter.
            const u32 row = (sharer + turn) % (2 * DIGITS) * GROUP_SIZE;
            if (sharer > 0 && table[row + item] > 0) atomic_add(table + row + leader, table[row + item]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        u32 total = 0;
        UNROLLED for (u32 row = 0; row < DIGITS; row++) total += table[row * GROUP_SIZE + leader];
        count = max(count, total);
        const Rank rank = rank_of(FRACTION(index), count);
        lower.rank = found == 0 ? rank.below : lower.rank;
        upper.rank = found == 0 ? rank.above : upper.rank;
        const u32 half_of_upper = upper.prefix == lower.prefix ? 0 : DIGITS * GROUP_SIZE;
        upper = with_next_digit(upper, table + half_of_upper + leader, shift);
        lower = with_next_digit(lower, table + leader, shift);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (get_global_id(0) == task * sharers) {
        results[task] = between(rank_of(FRACTION(index), count), lower.prefix, upper.prefix);
    }
}

#endif
