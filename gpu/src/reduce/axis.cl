// One level of a reduction along the middle axis of [outer, len, inner].
//
// The host defines BLOCK, SHORT and IS_SUM. Each piece of each lane becomes one `Partial`. While a
// lane has more than one, the next level takes those as its rows.

#if !IS_SUM

// The least value. For the greatest, values are mirrored on the way in and out.
// Some compilers cannot choose between narrower integers than these.
#if !T_IS_FLOAT && T_BYTES < 4
typedef i32 Partial;
#else
typedef Value Partial;
#endif
typedef Bits Result;

#if T_IS_FLOAT
#define NEUTRAL ((Value)NAN)
Value mirrored(Value value, u32 mirror) { return mirror ? -value : value; }
Partial combine(Partial a, Partial b) { return isnan(a) || b < a || (b == a && signbit(b)) ? b : a; }
#else
#define NEUTRAL HIGHEST
Value mirrored(Value value, u32 mirror) { return value ^ (Value)-(i64)mirror; }
Partial combine(Partial a, Partial b) { return min(a, b); }
#endif

Partial lift(Bits bits, u32 mirror) { return mirrored(value_of(bits), mirror); }

bool lower(Partial least, u32 mirror, __global Result *result) {
#if T_IS_FLOAT && T_BYTES == 2
    vstore_half(mirrored(least, mirror), 0, (__global half *)result);
#else
    *(__global Value *)result = mirrored(least, mirror);
#endif
    return true;
}

#elif T_IS_FLOAT || T_BYTES < 8

#if T_IS_FLOAT
typedef Value Partial;
#else
typedef u64 Partial;
#endif
typedef Partial Result;

#define NEUTRAL ((Partial)value_of(ZERO))
Partial combine(Partial a, Partial b) { return a + b; }
Partial lift(Bits bits, u32 mirror) { return value_of(bits); }

bool lower(Partial sum, u32 mirror, __global Result *result) {
    *result = sum;
    return true;
}

#else

// A sum of 128 bits, of which x has the lower half.
typedef ulong2 Partial;
typedef u64 Result;

#define NEUTRAL make_ulong2(0, 0)
Partial combine(Partial a, Partial b) {
    // The carry comes from the top bits, since Oclgrind gets `low < a.x` wrong.
    const u64 low = a.x + b.x, carry = ((a.x & b.x) | ((a.x | b.x) & ~low)) >> 63;
    return make_ulong2(low, a.y + b.y + carry);
}
Partial lift(Bits bits, u32 mirror) { return make_ulong2(bits, value_of(bits) < 0 ? ULONG_MAX : 0); }

bool lower(Partial sum, u32 mirror, __global Result *result) {
    *result = sum.x;
    return sum.y == lift(sum.x, mirror).y;
}

#endif

// How many rows a work-item loads at once.
#define FAN 8

// The rows of one block of one lane: elements on the first level, and partial results after it.
typedef struct {
    __global const Bits *elements;
    __global const u64 *axes;
    __global const Partial *partials;
    // The position of the first element, which without a permutation `elements` points to instead.
    u64 start;
    u64 pitch;
    u32 count;
    // A power of two: `count`, filled up.
    u32 span;
    u32 mirror;
} Rows;

// Folding in halves with the bits of each index reversed merges neighbours, as the upper levels must.
u32 reversed(u32 index, u32 span) {
    u32 result = 0;
    for (u32 bit = 1; bit < span; bit *= 2) result = 2 * result + ((index & bit) != 0);
    return result;
}

// Folds the rows `first + k * step` for each k below FAN.
INLINE Partial fold_fan(Rows rows, u32 first, u32 step) {
    Partial terms[FAN];
    if (rows.partials) {
        UNROLLED for (u32 k = 0; k < FAN; k++) {
            const u32 index = first + k * step, row = reversed(index, rows.span);
            terms[k] = index < rows.span && row < rows.count ? rows.partials[row * rows.pitch] : NEUTRAL;
        }
    } else {
        // A missing row reads the first one instead, so that no load waits for a branch.
        UNROLLED for (u32 k = 0; k < FAN; k++) {
            const u32 row = first + k * step;
            const u64 position = rows.start + (row < rows.count ? row : 0) * rows.pitch;
            const Partial term = lift(rows.elements[place_of(rows.axes, position)], rows.mirror);
            terms[k] = row < rows.count ? term : NEUTRAL;
        }
    }
    FOLD_HALVES(terms, FAN, combine)
    return terms[0];
}

// Folds every `sharers`-th row from `first` in halves. Taken in bit-reversed order, the fans merge
// as a binary counter carries.
INLINE Partial fold_rows(Rows rows, u32 first, u32 sharers) {
    const u32 step = max(rows.span / FAN, sharers);
    Partial carried[8], sum = NEUTRAL; // Enough for BLOCK / FAN fans.
    u32 depth = 0, offset = 0;
    for (u32 turn = 0; turn < step / sharers; turn++) {
        sum = fold_fan(rows, first + offset, step);
        u32 bit = step / 2;
        for (u32 carries = turn; carries & 1; carries /= 2, bit /= 2) {
            sum = combine(carried[--depth], sum);
            offset ^= bit;
        }
        offset |= bit;
        carried[depth++] = sum;
    }
    return sum;
}

// A lane has `pieces` tasks, each of `turns` neighbouring blocks, whose rows are filled up to `span`.
// `sharers` work-items fold a task. They are `run` apart, so that those between them take neighbouring
// lanes. If lanes are rows, the group may go on to add `merged` neighbouring tasks, which are a whole
// lane. All but `pieces` are powers of two. Of each pair of pointers, one is null.
KERNEL void fold_axis(__global const Bits *elements, __global const u64 *axes, __global const Partial *partials,
                      u64 outer, u64 len, u64 inner, u64 pieces, u32 turns, u32 span, u32 sharers, u32 run,
                      u32 merged, u32 mirror, __global Result *results, __global Partial *next,
                      __global u32 *overflowed) {
    SHARED Partial sums[GROUP_SIZE];
    const u32 item = get_local_id(0), sharer = item / run % sharers;
    const u64 tasks = outer * pieces * inner;
    const u64 task = (u64)get_group_id(0) * (GROUP_SIZE / sharers) + item / (run * sharers) * run + item % run;
    // A division costs as much as a short lane, so the usual shapes skip theirs.
    const u64 slab = inner == 1 ? task : task / inner, matrix = pieces == 1 ? slab : slab / pieces;

    Partial carried[32], sum = NEUTRAL;
    for (u32 turn = 0, depth = 0; turn < turns; turn++) {
        const u64 first_row = ((slab - matrix * pieces) * turns + turn) * BLOCK;
        sum = NEUTRAL;
        if (task < tasks && first_row < len) {
            const u64 start = (matrix * len + first_row) * inner + (task - slab * inner);
            const Rows rows = {elements && !PERMUTED ? elements + start : elements, axes,
                               partials ? partials + start : 0, PERMUTED ? start : 0, inner,
                               (u32)min(len - first_row, (u64)BLOCK), span, mirror};
            sum = fold_rows(rows, sharer, sharers);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (u32 reach = sharers / 2; reach > 0; reach /= 2) {
            if (sharer / reach == 1) sums[item] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (sharer < reach) sum = combine(sum, sums[item + reach * run]);
        }
        for (u32 carries = turn; carries & 1; carries /= 2) sum = combine(carried[--depth], sum);
        if (turn + 1 < turns) carried[depth++] = sum;
    }
    for (u32 reach = sharers; reach < merged * sharers; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((item & (2 * reach - 1)) == 0) sum = combine(sum, sums[item + reach]);
    }

    if (task >= tasks || sharer > 0 || (task & (merged - 1)) > 0) return;
    if (next) {
        next[task] = sum;
    } else if (!lower(sum, mirror, results + (merged > 1 ? matrix : task))) {
        atomic_or(overflowed, 1);
    }
}

// The whole reduction for an axis of up to SHORT elements, where the set-up of `fold_axis` would take
// longer than the loads. A work-item takes SHORT lanes, to have enough of those in flight.
KERNEL void fold_short(__global const Bits *elements, __global const u64 *axes, u64 lanes, u32 len, u64 inner,
                       u32 mirror, __global Result *results, __global u32 *overflowed) {
    const u64 first = (u64)get_group_id(0) * GROUP_SIZE * SHORT + get_local_id(0);
    Partial sums[SHORT];
    UNROLLED for (u32 turn = 0; turn < SHORT; turn++) {
        const u64 lane = min(first + turn * GROUP_SIZE, lanes - 1), column = inner == 1 ? 0 : lane % inner;
        const u64 start = (lane - column) * len + column;
        Partial terms[SHORT];
        UNROLLED for (u32 row = 0; row < SHORT; row++) {
            const Partial term = lift(elements[place_of(axes, start + min(row, len - 1) * inner)], mirror);
            terms[row] = row < len ? term : NEUTRAL;
        }
        FOLD_HALVES(terms, SHORT, combine)
        sums[turn] = terms[0];
    }
    UNROLLED for (u32 turn = 0; turn < SHORT; turn++) {
        const u64 lane = first + turn * GROUP_SIZE;
        if (lane >= lanes) return;
        if (!lower(sums[turn], mirror, results + lane)) atomic_or(overflowed, 1);
    }
}
