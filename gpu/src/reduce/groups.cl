// The statistics of groups, in core's two passes: the totals, and the deviations from a centre.
//
// Where no group is longer than a block, `whole_groups` does everything. Otherwise each pass is
// `add_blocks`, which leaves the sums of each block, and `merge_blocks`, which leaves those of each
// group in its first block's slot. Many short labels beside a background are MIXED: each goes the way
// that suits it. The host defines that, BLOCK and CHAINS.

#define IS_WIDE_INTEGER (!T_IS_FLOAT && T_BYTES == 8)
#define IS_F64 (T_IS_FLOAT && T_BYTES == 8)
#define TWO_TO(exponent) as_double((u64)(1023 + (exponent)) << 52)

// The first pass leaves the sum of floats in `a`. In `b` it leaves that of f64 scaled down, or that
// of the squares of integers of up to 32 bits. The second leaves D and Q there.
typedef struct {
    f64 a;
    f64 b;
    // The sum of integers: of their low and their high halves, if they have 64 bits.
    i64 low;
    i64 high;
    Ordinal inverted_least;
    Ordinal greatest;
    u32 count;
} Sums;

#define NO_SUMS {0, 0, 0, 0, 0, 0, 0}

INLINE Sums merged(Sums x, Sums y) {
    x.a += y.a;
    x.b += y.b;
    x.low = T_IS_FLOAT ? 0 : x.low + y.low;
    x.high = IS_WIDE_INTEGER ? x.high + y.high : 0;
    x.inverted_least = max(x.inverted_least, y.inverted_least);
    x.greatest = max(x.greatest, y.greatest);
    x.count += y.count;
    return x;
}

typedef struct {
    f64 sum;
    f64 mean;
    f64 scale;
    f64 unscale;
    // What deviations are measured from: an element, if those are 64-bit integers.
    f64 centre;
    Value element;
} Centre;

INLINE Centre centre_of(Sums totals) {
    const Value least = value_of(bits_at(~totals.inverted_least)), greatest = value_of(bits_at(totals.greatest));
    const f64 count = (f64)totals.count, low = (f64)least, high = (f64)greatest;
    Centre c = {totals.a, 0, 1, 1, 0, least};
    if (IS_WIDE_INTEGER) {
        c.sum = (f64)(totals.high + (totals.low >> 32)) * TWO_TO(32) + (f64)(u32)totals.low;
    } else if (!T_IS_FLOAT) {
        c.sum = (f64)totals.low;
    }
    c.mean = c.sum / count;
    if (IS_F64 && !isfinite(c.sum)) {
        c.sum = totals.b * TWO_TO(64);
        c.mean = totals.b / count * TWO_TO(64);
    }
    c.mean = c.mean < low ? low : c.mean;
    c.mean = c.mean > high ? high : c.mean;
    if (IS_F64) {
        const f64 largest = -low > high ? -low : high;
        const int exponent = largest > TWO_TO(400) ? -600 : largest < TWO_TO(-400) ? 600 : 0;
        c.scale = TWO_TO(exponent);
        c.unscale = TWO_TO(-exponent);
    }
    c.centre = T_IS_FLOAT ? c.mean * c.scale : rint(c.mean);
    if (IS_WIDE_INTEGER && c.mean >= high) c.element = greatest;
    if (IS_WIDE_INTEGER && c.mean > low && c.mean < high) c.element = (Value)c.centre;
    return c;
}

// While the squares of integers add up exactly, so would the deviations, which then need no pass.
INLINE bool is_settled(Sums totals) { return !T_IS_FLOAT && !IS_WIDE_INTEGER && totals.b < TWO_TO(53); }

INLINE void add_total(Sums *sums, Bits bits) {
    const Value value = value_of(bits);
#if T_IS_FLOAT
    sums->a += (f64)value;
    if (IS_F64) sums->b += (f64)value * TWO_TO(-64);
#elif IS_WIDE_INTEGER
    sums->low += (u32)value;
    sums->high += (i64)(value >> 32);
#else
    sums->low += value;
    sums->b += (f64)value * (f64)value;
#endif
    sums->inverted_least = max(sums->inverted_least, (Ordinal)~ordinal_of(bits));
    sums->greatest = max(sums->greatest, ordinal_of(bits));
    sums->count++;
}

INLINE void add_deviation(Sums *sums, Bits bits, const Centre *c) {
    const Value value = value_of(bits);
#if IS_WIDE_INTEGER
    const f64 distance = (f64)((u64)max(value, c->element) - (u64)min(value, c->element));
    const f64 deviation = value < c->element ? -distance : distance;
#else
    const f64 deviation = (IS_F64 ? (f64)value * c->scale : (f64)value) - c->centre;
#endif
    sums->a += deviation;
    sums->b += deviation * deviation;
}

// One pass over the members from `start` to before `end`, by one of 1 or CHAINS `sharers`.
INLINE Sums add_chains(const Members *members, u32 start, u32 end, u32 sharer, u32 sharers, bool is_second,
                       const Centre *centre) {
    // Chains of one member each add as one chain does, and integers add in any order.
    const bool is_one_chain = sharers == 1 && (HELD || end - start <= CHAINS || !(T_IS_FLOAT || is_second));
    const u32 chains = is_one_chain ? 1 : CHAINS;
    Sums total = NO_SUMS;
    for (u32 chain = sharer; chain < chains; chain += sharers) {
        Sums sums = NO_SUMS;
        FOR_MEMBERS(members, start + chain, chains, end, {
            if (is_second) add_deviation(&sums, bits, centre);
            else add_total(&sums, bits);
        })
        total = merged(total, sums);
    }
    return total;
}

// The groups: lanes of [outer, len, inner], or `inner` labels in frames of `len` elements. Each lane,
// or each frame of labels, has `slots` for the sums of blocks.
#define GROUPS __global const u32 *positions, __global const u32 *starts, u64 groups, u64 len, u64 inner, u64 slots

// A group's number of members, and the slot of its first block.
typedef struct {
    u32 len;
    u64 slot;
} Extent;

// A label has a slot for each multiple of BLOCK that its members pass, and one more. If only the long
// ones need any, it has two for each multiple instead.
#define SLOT_OF_LABEL(label) (starts[label] / BLOCK + (MIXED ? starts[label] / BLOCK : (label)))

// The group of labels that has a slot.
INLINE u64 group_at(__global const u32 *starts, u64 inner, u64 slots, u64 slot) {
    const u64 frame = slot / slots;
    u32 label = 0;
    for (u32 step = (u32)1 << (31 - clz((u32)inner)); step > 0; step /= 2) {
        if (label + step < inner && SLOT_OF_LABEL(label + step) <= slot - frame * slots) label += step;
    }
    return frame * inner + label;
}

INLINE Extent find_group(Members *members, GROUPS, u64 group) {
#if LABELLED
    const u64 frame = group < inner ? 0 : group / inner, label = group - frame * inner;
    members->first = frame * len;
    members->positions = positions + starts[label];
    const Extent extent = {starts[label + 1] - starts[label], frame * slots + SLOT_OF_LABEL(label)};
#else
    find_lane(members, group, len, inner);
    const Extent extent = {(u32)len, group * slots};
#endif
    return extent;
}

#define FIND_GROUP(members, group) find_group(members, positions, starts, groups, len, inner, slots, group)

// Each is null unless it is wanted.
#define OUTPUTS                                                                                         \
    __global u64 *count, __global u64 *sum, __global f64 *mean, __global f64 *var, __global f64 *std_, \
        __global Bits *least, __global Bits *greatest, __global u32 *overflowed
#define WRITE_RESULTS(group, totals, deviations) \
    write_results(count, sum, mean, var, std_, least, greatest, overflowed, group, totals, deviations)

INLINE void write_results(OUTPUTS, u64 group, Sums totals, Sums deviations) {
    const Centre c = centre_of(totals);
    const Bits none = T_IS_FLOAT ? (Bits)(SIGN_BIT - 1) : (Bits)0;
    if (count) count[group] = totals.count;
    if (mean) mean[group] = c.mean;
    if (least) least[group] = totals.count ? bits_at(~totals.inverted_least) : none;
    if (greatest) greatest[group] = totals.count ? bits_at(totals.greatest) : none;
    if (sum) {
        sum[group] = T_IS_FLOAT ? as_ulong(c.sum) : (u64)totals.low + ((u64)totals.high << 32);
        const i64 upper = totals.high + (totals.low >> 32);
        const bool fits = upper == (T_IS_SIGNED ? (i64)(i32)upper : (i64)(u32)upper);
        if (IS_WIDE_INTEGER && !fits) atomic_or(overflowed, 1);
    }
    if (!var && !std_) return;
    const f64 n = (f64)totals.count;
    if (is_settled(totals)) {
        deviations.a = c.sum - n * c.centre;
        deviations.b = totals.b - c.centre * (c.sum + deviations.a);
    }
    const f64 difference = n * deviations.b - deviations.a * deviations.a, spread = difference < 0 ? 0 : difference;
    if (var) var[group] = spread / (n * n) * c.unscale * c.unscale;
    if (std_) std_[group] = sqrt(spread) / n * c.unscale;
}

#if HELD

// CHAINS integers below this size have a sum that fits 32 bits, and squares that are settled.
#define SMALL (1 << 24)

// Both passes over a lane of one chain, from registers. This takes only the usual lane: one whose
// members all count, which its extrema show with no test of each.
INLINE bool add_held(const Members *members, u32 len, bool wants_spread, Sums *totals, Sums *deviations) {
    Bits held[HELD];
    const u64 included = load_held(members, len, held);
    // A lane that is masked whole has nothing to add.
    if (popcount(included) < len) return included == 0;
    Ordinal least = ordinal_of(held[0]), greatest = least;
    UNROLLED for (u32 k = 1; k < HELD; k++) {
        least = min(least, ordinal_of(held[k]));
        greatest = max(greatest, ordinal_of(held[k]));
    }
    if (!is_valid(members, bits_at(least)) || !is_valid(members, bits_at(greatest))) return false;
#define FOR_HELD(body) UNROLLED for (u32 k = 0; k < HELD; k++) { if (k <= HELD - HELD_STEP || k < len) body; }
#if T_IS_FLOAT || IS_WIDE_INTEGER
    FOR_HELD(add_total(totals, held[k]))
    const Centre centre = centre_of(*totals);
    if (wants_spread) FOR_HELD(add_deviation(deviations, held[k], &centre))
#else
    if ((i64)value_of(bits_at(least)) <= -SMALL || (i64)value_of(bits_at(greatest)) >= SMALL) return false;
    i32 sum = 0;
    i64 squares = 0;
    FOR_HELD(sum += (i32)value_of(held[k]))
    FOR_HELD(squares += (i64)(i32)value_of(held[k]) * (i32)value_of(held[k]))
    const Sums exact = {0, (f64)squares, sum, 0, (Ordinal)~least, greatest, len};
    *totals = exact;
#endif
    return true;
}

#else
#define add_held(members, len, wants_spread, totals, deviations) false
#endif

KERNEL void whole_groups(COUNTED, GROUPS, OUTPUTS) {
    const u64 group = get_global_id(0);
    if (group >= groups) return;
    Members members = NO_MEMBERS;
    const Extent extent = FIND_GROUP(&members, group);
    if (MIXED && extent.len > BLOCK) return;
    Sums totals = NO_SUMS, deviations = NO_SUMS;
    if (!add_held(&members, extent.len, var || std_, &totals, &deviations)) {
        totals = add_chains(&members, 0, extent.len, 0, 1, false, 0);
        if ((var || std_) && !is_settled(totals)) {
            const Centre centre = centre_of(totals);
            deviations = add_chains(&members, 0, extent.len, 0, 1, true, &centre);
        }
    }
    WRITE_RESULTS(group, totals, deviations);
}

#if !HELD

// A task is a block, which 1 or CHAINS `sharers` add. They are `run` apart, so that those between them
// take neighbouring tasks. With `totals`, this is the second pass.
KERNEL void add_blocks(COUNTED, GROUPS, u64 tasks, u32 sharers, u32 run, __global const Sums *totals,
                       __global Sums *blocks) {
    SHARED Sums chains[GROUP_SIZE];
    const u32 item = get_local_id(0), sharer = item / run & (sharers - 1);
    const u64 own_task = get_group_id(0) * (GROUP_SIZE / sharers) + item / (run * sharers) * run + (item & (run - 1));
    const u64 task = min(own_task, tasks - 1);
    Members members = NO_MEMBERS;
#if LABELLED
    const Extent extent = FIND_GROUP(&members, group_at(starts, inner, slots, task));
    const u32 block = (u32)(task - extent.slot);
#else
    // Neighbouring tasks take neighbouring lanes.
    const u64 row = task / inner, matrix = row / slots;
    const Extent extent = FIND_GROUP(&members, matrix * inner + (task - row * inner));
    const u32 block = (u32)(row - matrix * slots);
#endif
    const u32 start = min(block * BLOCK, extent.len), end = min(start + BLOCK, extent.len);
    const bool is_ours = own_task < tasks && !(MIXED && extent.len <= BLOCK);
    const bool is_wanted = is_ours && !(totals && is_settled(totals[extent.slot]));
    Sums sums = NO_SUMS;
    if (is_wanted && totals) {
        const Centre centre = centre_of(totals[extent.slot]);
        sums = add_chains(&members, start, end, sharer, sharers, true, &centre);
    } else if (is_wanted) {
        sums = add_chains(&members, start, end, sharer, sharers, false, 0);
    }
    chains[item] = sums;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!is_wanted || sharer > 0) return;
    for (u32 chain = 1; chain < sharers; chain++) sums = merged(sums, chains[item + chain * run]);
    blocks[extent.slot + block] = sums;
}

// A group's `sharers` merge its blocks in neighbouring pairs, into the first. No group has over `most`.
// After the last pass this writes the results. A task is a group or, if MIXED, a slot at which one may start.
KERNEL void merge_blocks(COUNTED, GROUPS, u64 tasks, u32 most, u32 sharers, u32 is_last,
                         __global const Sums *totals, __global Sums *blocks, OUTPUTS) {
    const u32 sharer = get_local_id(0) & (sharers - 1);
    const u64 own_task = get_global_id(0) / sharers, task = min(own_task, tasks - 1);
    const u64 group = MIXED ? group_at(starts, inner, slots, 2 * task) : task;
    Members members = NO_MEMBERS;
    const Extent extent = FIND_GROUP(&members, group);
    const bool is_ours = own_task < tasks && (!MIXED || (extent.len > BLOCK && extent.slot == 2 * task));
    const bool is_wanted = is_ours && !(totals && is_settled(totals[extent.slot]));
    const u32 used = is_wanted ? (extent.len + BLOCK - 1) / BLOCK : 0;
    __global Sums *own = blocks + extent.slot;
    for (u32 reach = 1; reach < most; reach *= 2) {
        for (u32 k = 2 * reach * sharer; k + reach < used; k += 2 * reach * sharers) {
            own[k] = merged(own[k], own[k + reach]);
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    if (!is_ours || sharer > 0 || !is_last) return;
    Sums first_pass = NO_SUMS, second_pass = NO_SUMS;
    if (totals) first_pass = totals[extent.slot];
    else first_pass = blocks[extent.slot];
    if (totals && is_wanted) second_pass = blocks[extent.slot];
    WRITE_RESULTS(group, first_pass, second_pass);
}

#endif
