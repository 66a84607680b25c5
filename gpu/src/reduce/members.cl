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

// What every kernel takes: the elements, their mask, their permutation and the valid ordinals.
#define COUNTED __global const Bits *input, __global const u8 *include, __global const u64 *axes, u64 low, u64 high

typedef struct {
    __global const Bits *input;
    __global const u8 *include;
    __global const u64 *axes;
    Ordinal low;
    Ordinal span;
    // Member k is at `first + positions[k]` or, if that is null, at `first + k * pitch`.
    __global const u32 *positions;
    u64 first;
    u64 pitch;
} Members;

#define NO_MEMBERS {input, include, axes, (Ordinal)low, (Ordinal)(high - low), 0, 0, 1}

// Points at a lane of [outer, len, inner]. A division costs as much as a short lane, so the usual
// shapes skip theirs.
INLINE void find_lane(Members *members, u64 lane, u64 len, u64 inner) {
    const u64 matrix = inner == 1 ? lane : lane < inner ? 0 : lane / inner;
    members->first = matrix * len * inner + (lane - matrix * inner);
    members->pitch = inner;
}

// Loads member `k`, and returns whether it counts. One at `end` or beyond reads the last instead, so
// that no load waits for a branch.
INLINE bool load_member(const Members *members, u32 k, u32 end, Bits *bits) {
    const u32 index = min(k, end - 1);
#if LABELLED
    const u64 place = members->first + members->positions[index];
#else
    const u64 place = place_of(members->axes, members->first + index * members->pitch);
#endif
    *bits = members->input[place];
    u32 flag = 1;
    if (members->include) flag = members->include[place];
    return (k < end) & (flag != 0) & ((Ordinal)(ordinal_of(*bits) - members->low) <= members->span);
}

// Runs `body` on every `step`-th member from `start` to before `end`, with its `bits` and whether it
// `counts`. Some more that do not count may follow.
#define FOR_MEMBERS(members, start, step, end, body)                                    \
    for (u32 k_ = (start); k_ < (end); k_ += FAN * (step)) {                            \
        Bits fan_[FAN];                                                                 \
        bool counts_[FAN];                                                              \
        UNROLLED for (u32 i_ = 0; i_ < FAN; i_++) {                                     \
            counts_[i_] = load_member(members, k_ + i_ * (step), end, &fan_[i_]);       \
        }                                                                               \
        UNROLLED for (u32 i_ = 0; i_ < FAN; i_++) {                                     \
            const Bits bits = fan_[i_];                                                 \
            const bool counts = counts_[i_];                                            \
            body                                                                        \
        }                                                                               \
    }
