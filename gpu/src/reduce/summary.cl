// `sum`, `min_max` and `stats`: one pass that leaves a partial result for each group, and one group
// that merges those.
//
// The host defines WANTS_SUM, WANTS_EXTREMA and WANTS_SPREAD, which also selects what counts, and
// REPEATED if the mask is shorter than the input.
//
// Extrema carry only the first block that has their value. The last group searches those two blocks.

#define NOWHERE UINT_MAX

typedef struct {
    Value value;
    u32 block;
} Leader;

typedef struct {
#if WANTS_SUM
    Sums sums;
#endif
#if WANTS_EXTREMA
    Leader min;
    Leader max;
#endif
} Partial;

// As the host reads it. The positions are NOWHERE if nothing counts.
typedef struct {
    SumsAnswer sums;
    u64 positions[2];
    u64 bits[2];
} Answer;

// Which elements count.
typedef struct {
    __global const u8 *include;
    u64 period;
    u64 start;
    u32 len;
    Value low;
    Value high;
} Filter;

INLINE bool counts(Filter filter, Value value, u32 position) {
    if (!WANTS_SPREAD) return true;
    const bool valid = position < filter.len && filter.low <= value && value <= filter.high;
    const u64 place = filter.start + position;
    return valid && (!filter.include || filter.include[REPEATED ? place % filter.period : place]);
}

Partial nothing(void) {
    const Partial partial = {
#if WANTS_SUM
        NO_SUMS,
#endif
#if WANTS_EXTREMA
        {HIGHEST, NOWHERE}, {LOWEST, NOWHERE},
#endif
    };
    return partial;
}

Leader leader_of(Leader a, Leader b, bool b_is_better) {
    if (b_is_better || (b.value == a.value && b.block < a.block)) return b;
    return a;
}

Partial merge(Partial a, Partial b) {
#if WANTS_SUM
    a.sums = merge_sums(a.sums, b.sums);
#endif
#if WANTS_EXTREMA
    a.min = leader_of(a.min, b.min, b.min.value < a.min.value);
    a.max = leader_of(a.max, b.max, b.max.value > a.max.value);
#endif
    return a;
}

// Merges the work-items' results in neighbouring pairs, into `all[0]`.
INLINE void merge_group(Partial mine, LOCAL Partial *all) {
    all[get_local_id(0)] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 reach = 1; reach < GROUP_SIZE; reach *= 2) {
        const u32 first = 2 * reach * get_local_id(0);
        if (first < GROUP_SIZE) all[first] = merge(all[first], all[first + reach]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// Takes in this member's share of a block. A float block's sums go to the member that `keeps` them.
INLINE void add_block(Partial *partial, __global const Bits *input, Filter filter, u32 block, bool keeps,
                      LOCAL Value *exchange) {
    // The last element, repeated, changes no extremum.
    const Bits padding = WANTS_SUM ? ZERO : input[filter.len - 1];
    Share share;
    load_share(&share, input, block * BLOCK, filter.len, padding);

    Value values[SHARE], least = HIGHEST, greatest = LOWEST;
    u32 count = 0;
    UNROLLED for (u32 k = 0; k < SHARE; k++) {
        const Value value = value_of(share.items[k]);
        const bool counted = counts(filter, value, block * BLOCK + offset_of(k));
        count += counted;
        least = counted && value < least ? value : least;
        greatest = counted && value > greatest ? value : greatest;
#if T_IS_FLOAT
        values[k] = counted ? value : NAN;
#elif WANTS_SUM
        // A product, since choosing between 8-bit values here crashes rusticl's compiler.
        add_value(&partial->sums, (Value)counted * value);
#endif
    }

#if WANTS_SUM && T_IS_FLOAT
    const Sums sums = block_sums(values, count, exchange);
    if (keeps) partial->sums = sums;
#elif WANTS_SUM
    partial->sums.count += count;
#endif
#if WANTS_EXTREMA
    if (least <= greatest) {
        const Leader min = {least, block}, max = {greatest, block};
        partial->min = leader_of(partial->min, min, least < partial->min.value);
        partial->max = leader_of(partial->max, max, greatest > partial->max.value);
    }
#endif
}

// What both kernels take: a window of `len` elements at `start`, and the bits of the valid range.
#define WINDOW __global const Bits *input, __global const u8 *include, u64 period, u64 start, u32 len, u64 low, u64 high
#define FILTER {include, period, start, len, value_of(low), value_of(high)}

// Each team takes `turns` neighbouring blocks: a power of two, and for float sums at most one for each
// member.
KERNEL void summarise(WINDOW, u32 turns, __global Partial *partials) {
    SHARED Value exchange[GROUP_SIZE * (WANTS_SUM && T_IS_FLOAT ? RUN : 1)];
    SHARED Partial all[GROUP_SIZE];
    const Filter filter = FILTER;
    const u32 first_block = (get_group_id(0) * TEAMS + team()) * turns;
    Partial mine = nothing();
    for (u32 turn = 0; turn < turns; turn++) {
        add_block(&mine, input + start, filter, first_block + turn, member() == turn, exchange);
    }
    merge_group(mine, all);
#if T_IS_FLOAT && !WANTS_EXTREMA
    // Plain floats are so few bytes that the host adds them sooner than `finish` would.
    if (get_local_id(0) == 0) ((__global Value *)partials)[get_group_id(0)] = all[0].sums.sum;
#else
    if (get_local_id(0) == 0) partials[get_group_id(0)] = all[0];
#endif
}

// Lowers `first` to the first position in a leader's block that counts and has its value.
INLINE void locate(Leader leader, __global const Bits *input, Filter filter, LOCAL u32 *first) {
    if (leader.block == NOWHERE) return;
    u32 mine = NOWHERE;
    for (u32 offset = 0; offset < BLOCK; offset += GROUP_SIZE) {
        const u32 position = min(leader.block * BLOCK + offset + (u32)get_local_id(0), filter.len - 1);
        const Value value = value_of(input[position]);
        if (value == leader.value && counts(filter, value, position)) mine = min(mine, position);
    }
    if (mine != NOWHERE) atomic_min(first, mine);
}

// Merges up to four partial results for each work-item of one group.
KERNEL void finish(WINDOW, u32 count, __global const Partial *partials, __global Answer *answer) {
    SHARED Partial all[GROUP_SIZE];
    SHARED u32 positions[2];
    const u32 item = get_local_id(0);
    if (item == 0) positions[0] = positions[1] = NOWHERE;

    Partial mine[4];
    UNROLLED for (u32 k = 0; k < 4; k++) {
        mine[k] = nothing();
        if (item * 4 + k < count) mine[k] = partials[item * 4 + k];
    }
    merge_group(merge(merge(mine[0], mine[1]), merge(mine[2], mine[3])), all);

#if WANTS_EXTREMA
    const Filter filter = FILTER;
    locate(all[0].min, input + start, filter, &positions[0]);
    locate(all[0].max, input + start, filter, &positions[1]);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (item > 0) return;
    Answer result = {{0}};
#if WANTS_SUM
    result.sums = answer_of(all[0].sums);
#endif
    for (u32 end = 0; end < 2; end++) {
        result.positions[end] = positions[end];
        if (positions[end] != NOWHERE) result.bits[end] = input[start + positions[end]];
    }
    *answer = result;
}
