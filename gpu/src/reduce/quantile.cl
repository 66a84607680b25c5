// The quantiles of many lanes. The host defines MOST_TEAMS, and HELD, which chooses one of two kernels.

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

#if HELD

// A work-item sorts a lane of up to HELD members in registers, by the host's NETWORK. What does not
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

KERNEL void quantiles(COUNTED, QUANTILES, u32 teams) {
    const u64 lane = get_global_id(0);
    if (lane >= lanes) return;
    Members members = NO_MEMBERS;
    find_lane(&members, lane, len, inner);
    Ordinal sorted[HELD];
    u32 count = 0;
    Bits held[HELD];
    const u64 included = load_held(&members, len, held);
    UNROLLED for (u32 k = 0; k < HELD; k++) {
        const bool counts = (included >> k & 1) && is_valid(&members, held[k]);
        sorted[k] = counts ? ordinal_of(held[k]) : ~(Ordinal)0;
        count += counts;
    }
    NETWORK
    for (u64 index = 0; index < wanted; index++) {
        const Rank rank = rank_of(FRACTION(index), count);
        Ordinal lower = 0, upper = 0;
        // An index that is not a constant would move the array out of registers.
        UNROLLED for (u32 k = 0; k < HELD; k++) {
            lower = max(lower, k <= rank.below ? sorted[k] : (Ordinal)0);
            upper = max(upper, k <= rank.above ? sorted[k] : (Ordinal)0);
        }
        results[index * lanes + lane] = between(rank, lower, upper);
    }
}

#else

// A team finds both neighbours of a quantile a byte at a time, from the highest. Each neighbour has a
// row of counters for each upper digit of that byte, and the row's total after them. The counters of a
// group's `teams` are interleaved, as their work-items are, which then read neighbouring lanes.
#define DIGIT_BITS 4
#define DIGITS (1 << DIGIT_BITS)
#define BYTE_VALUES (DIGITS * DIGITS)
#define ROW (DIGITS + 1)

// One of the two neighbours: the digits that it is known to start with, and its rank among the
// members that do.
typedef struct {
    Ordinal prefix;
    u32 rank;
} Neighbour;

INLINE Neighbour with_next_digit(Neighbour known, LOCAL const u32 *counts, u32 pitch, u32 shift) {
    Neighbour next = known;
    u32 through = 0;
    UNROLLED for (u32 digit = 0; digit < DIGITS - 1; digit++) {
        const u32 count = counts[digit * pitch];
        through += count;
        const u32 is_past = through <= known.rank;
        next.prefix += (Ordinal)is_past << shift;
        next.rank -= is_past * count;
    }
    return next;
}

INLINE Neighbour with_next_byte(Neighbour known, LOCAL const u32 *rows, u32 teams, u32 shift) {
    const Neighbour next = with_next_digit(known, rows + DIGITS * teams, ROW * teams, shift + DIGIT_BITS);
    const u32 row = (u32)(next.prefix >> (shift + DIGIT_BITS)) % DIGITS;
    return with_next_digit(next, rows + row * ROW * teams, teams, shift);
}

KERNEL void quantiles(COUNTED, QUANTILES, u32 teams) {
    // The upper neighbour has the second half, once its prefix differs from the lower one's.
    SHARED u32 table[2 * DIGITS * ROW * MOST_TEAMS];
    SHARED Ordinal prefixes[2 * MOST_TEAMS];
    const u32 item = get_local_id(0), team = item & (teams - 1), sharer = item / teams, sharers = GROUP_SIZE / teams;
    const u64 own_task = get_group_id(0) * teams + team, task = min(own_task, wanted * lanes - 1), index = task / lanes;
    LOCAL u32 *rows = table + team;
    Members members = NO_MEMBERS;
    find_lane(&members, task - index * lanes, len, inner);

    // Only a team's first work-item knows the ranks.
    Neighbour lower = {0, 0}, upper = {0, 0};
    u32 count = 0;
    for (u32 found = 0; found < T_BYTES; found++) {
        const u32 shift = 8 * (T_BYTES - 1 - found);
        for (u32 i = item; i < 2 * DIGITS * ROW * teams; i += GROUP_SIZE) table[i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_MEMBERS(&members, sharer, sharers, len, {
            const Ordinal of_lower = (ordinal_of(bits) ^ lower.prefix) >> shift;
            const Ordinal of_upper = (ordinal_of(bits) ^ upper.prefix) >> shift;
            const u32 bin = of_lower < BYTE_VALUES ? (u32)of_lower : BYTE_VALUES + (u32)of_upper;
            if (min(of_lower, of_upper) < BYTE_VALUES) atomic_inc(rows + (bin + bin / DIGITS) * teams);
        })
        barrier(CLK_LOCAL_MEM_FENCE);
        for (u32 row = sharer; row < 2 * DIGITS; row += sharers) {
            u32 total = 0;
            UNROLLED for (u32 digit = 0; digit < DIGITS; digit++) total += rows[(row * ROW + digit) * teams];
            rows[(row * ROW + DIGITS) * teams] = total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (sharer == 0) {
            if (found == 0) {
                UNROLLED for (u32 row = 0; row < DIGITS; row++) count += rows[(row * ROW + DIGITS) * teams];
                const Rank rank = rank_of(FRACTION(index), count);
                lower.rank = rank.below;
                upper.rank = rank.above;
            }
            const u32 half_of_upper = upper.prefix == lower.prefix ? 0 : DIGITS * ROW * teams;
            upper = with_next_byte(upper, rows + half_of_upper, teams, shift);
            lower = with_next_byte(lower, rows, teams, shift);
            prefixes[2 * team] = lower.prefix;
            prefixes[2 * team + 1] = upper.prefix;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        lower.prefix = prefixes[2 * team];
        upper.prefix = prefixes[2 * team + 1];
    }
    if (sharer == 0 && own_task == task) {
        results[task] = between(rank_of(FRACTION(index), count), lower.prefix, upper.prefix);
    }
}

#endif
