// Reads the members of a lane or of a label as core's ordinals, and tells which of them count.

#if T_BYTES == 8
typedef u64 Ordinal;
#else
typedef u32 Ordinal;
#endif

// How many members a work-item loads before it uses any.
#define FAN 8

// These choose between ordinals, since some compilers cannot choose between narrower integers.
#define SIGN ((Ordinal)T_IS_SIGNED << (8 * T_BYTES - 1))
#define ALL_BITS (SIGN | (SIGN - 1))

Ordinal ordinal_of(Bits bits) { return (Ordinal)bits ^ (T_IS_FLOAT && ((Ordinal)bits & SIGN) ? ALL_BITS : SIGN); }

Bits bits_at(Ordinal ordinal) { return (Bits)(ordinal ^ (T_IS_FLOAT && !(ordinal & SIGN) ? ALL_BITS : SIGN)); }

// What every kernel takes: the elements, their mask and its length, their permutation and the valid ordinals.
#define COUNTED \
    __global const Bits *input, __global const u8 *include, u64 period, __global const u64 *axes, u64 low, u64 high

typedef struct {
    __global const Bits *input;
    __global const u8 *include;
    u64 period;
    __global const u64 *axes;
    Ordinal low;
    Ordinal span;
    // Member k is at `first + positions[k]` or, if that is null, at `first + k * pitch`.
    __global const u32 *positions;
    u64 first;
    u64 pitch;
} Members;

#define NO_MEMBERS {input, include, period, axes, (Ordinal)low, (Ordinal)(high - low), 0, 0, 1}

// Points at a lane of [outer, len, inner]. A division costs as much as a short lane, so the usual
// shapes skip theirs.
INLINE void find_lane(Members *members, u64 lane, u64 len, u64 inner) {
    const u64 matrix = inner == 1 ? lane : lane < inner ? 0 : lane / inner;
    members->first = matrix * len * inner + (lane - matrix * inner);
    members->pitch = inner;
}

INLINE u64 place_of_member(const Members *members, u32 k) {
#if LABELLED
    return members->first + members->positions[k];
#else
    return place_of(members->axes, members->first + k * members->pitch);
#endif
}

INLINE bool is_valid(const Members *members, Bits bits) {
    return (Ordinal)(ordinal_of(bits) - members->low) <= members->span;
}

// There must be a mask.
INLINE bool is_included(const Members *members, u64 place) {
    return members->include[REPEATED ? place % members->period : place] != 0;
}

// Loads member `k`, and returns whether it is included. One at `end` or beyond reads the last instead,
// so that no load waits for a branch.
INLINE bool load_member(const Members *members, u32 k, u32 end, Bits *bits) {
    const u64 place = place_of_member(members, min(k, end - 1));
    u32 flag = 1;
    *bits = members->input[place];
    if (members->include) flag = is_included(members, place);
    return (k < end) & (flag != 0);
}

// Loads FAN members that are `step` apart, and returns a bit for each that is included.
INLINE u32 load_fan(const Members *members, u32 k, u32 step, u32 end, Bits *fan) {
    u32 included = 0;
    if (!LABELLED && !PERMUTED && !members->include && k + (FAN - 1) * step < end) {
        // The usual case needs no more than an addition for each address.
        __global const Bits *next = members->input + place_of_member(members, k);
        UNROLLED for (u32 i = 0; i < FAN; i++, next += step * members->pitch) fan[i] = *next;
        return (1 << FAN) - 1;
    }
    UNROLLED for (u32 i = 0; i < FAN; i++) included |= (u32)load_member(members, k + i * step, end, &fan[i]) << i;
    return included;
}

// Runs `body` on the `bits` of every `step`-th member from `start` to before `end`, if it counts.
#define FOR_MEMBERS(members, start, step, end, body)                     \
    for (u32 k_ = (start); k_ < (end); k_ += FAN * (step)) {             \
        Bits fan_[FAN];                                                  \
        const u32 included_ = load_fan(members, k_, step, end, fan_);    \
        UNROLLED for (u32 i_ = 0; i_ < FAN; i_++) {                      \
            const Bits bits = fan_[i_];                                  \
            if ((included_ >> i_ & 1) && is_valid(members, bits)) body   \
        }                                                                \
    }

#if HELD

// Loads a lane of up to HELD members, and of more than HELD - HELD_STEP, which a work-item then keeps
// in registers. The last one fills the rest. Returns a bit for each that is included.
INLINE u64 load_held(const Members *members, u32 len, Bits *held) {
    u64 included = ULONG_MAX >> (64 - len);
#define PLACE_OF_HELD(k) place_of_member(members, (k) <= HELD - HELD_STEP ? (k) : min(k, len - 1))
    UNROLLED for (u32 k = 0; k < HELD; k++) held[k] = members->input[PLACE_OF_HELD(k)];
    if (!members->include) return included;
    // A frame's mask has one flag for a lane along the frames.
    if (!PERMUTED && members->pitch == members->period) return is_included(members, members->first) ? included : 0;
    UNROLLED for (u32 k = 0; k < HELD; k++) included &= ~((u64)!is_included(members, PLACE_OF_HELD(k)) << k);
    return included;
}

#endif
