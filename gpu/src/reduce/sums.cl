// The `Sums` of part of a sequence: its sum, and with WANTS_SPREAD its other moments.

// As the host reads them: limbs that are 32 bits apart, or the bits of the sum, D and Q.
typedef struct {
    u64 count;
    u64 sum[2];
    u64 squares[4];
} SumsAnswer;

#if !T_IS_FLOAT

// A launch has fewer than 2^31 elements, so sums of 32-bit limbs need no carries.
#define SUM_LIMBS (T_BYTES == 8 ? 2 : 1)
#define SQUARE_LIMBS (T_BYTES > 2 ? T_BYTES / 2 : 1)

typedef struct {
    i64 sum[SUM_LIMBS];
    u64 squares[SQUARE_LIMBS];
    u32 count;
} Sums;

#define NO_SUMS {{0}, {0}, 0}

INLINE void add_value(Sums *sums, Value value) {
#if T_BYTES == 8
    sums->sum[0] += (u32)value;
    sums->sum[1] += value >> 32;
#else
    sums->sum[0] += value;
#endif
    if (!WANTS_SPREAD) return;
    const u64 magnitude = abs(value);
    const u64 square[2] = {magnitude * magnitude, T_BYTES == 8 ? mul_hi(magnitude, magnitude) : 0};
    UNROLLED for (u32 limb = 0; limb < SQUARE_LIMBS; limb++) {
        sums->squares[limb] += (u32)(square[limb / 2] >> (limb % 2 * 32));
    }
}

Sums merge_sums(Sums a, Sums b) {
    UNROLLED for (u32 limb = 0; limb < SUM_LIMBS; limb++) a.sum[limb] += b.sum[limb];
    UNROLLED for (u32 limb = 0; limb < SQUARE_LIMBS; limb++) a.squares[limb] += b.squares[limb];
    a.count += b.count;
    return a;
}

SumsAnswer answer_of(Sums sums) {
    SumsAnswer answer = {sums.count, {0}, {0}};
    for (u32 limb = 0; limb < SUM_LIMBS; limb++) answer.sum[limb] = sums.sum[limb];
    for (u32 limb = 0; limb < SQUARE_LIMBS; limb++) answer.squares[limb] = sums.squares[limb];
    return answer;
}

#else

typedef struct {
    Value sum;
    Value deviations;
    Value squares;
    u32 count;
} Sums;

#define NO_SUMS {-0.0f, 0, 0, 0}

Value centre_of(Sums sums) {
    const u64 reciprocal = ((u64)1 << 63) / max(sums.count, 1u);
    return sums.sum * ((Value)reciprocal * (Value)0x1p-63f);
}

Sums moved_to(Sums sums, Value centre) {
    const Value shift = centre_of(sums) - centre;
    const Value deviations = sums.deviations + (Value)sums.count * shift;
    sums.squares += shift * (sums.deviations + deviations);
    sums.deviations = deviations;
    return sums;
}

Sums merge_sums(Sums a, Sums b) {
    Sums merged = {a.sum + b.sum, 0, 0, a.count + b.count};
    if (!WANTS_SPREAD) return merged;
    if (b.count == 0) return a;
    if (a.count == 0) return b;
    const Value centre = centre_of(merged);
    a = moved_to(a, centre);
    b = moved_to(b, centre);
    merged.deviations = a.deviations + b.deviations;
    merged.squares = a.squares + b.squares;
    return merged;
}

SumsAnswer answer_of(Sums sums) {
    const SumsAnswer answer = {
        sums.count, {bits_of(sums.sum)}, {bits_of(sums.deviations), bits_of(sums.squares)}};
    return answer;
}

// Finishes the fold of a block, given the RUN sums that each member's share folds to. Every member
// gets the result, and the whole group must make the call.
INLINE Value fold_team(const Value *mine, LOCAL Value *exchange) {
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (u32 k = 0; k < RUN; k++) exchange[get_local_id(0) * RUN + k] = mine[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    Value terms[TEAM * RUN];
    // PoCL 7 gives wrong sums if this loop is made to unroll.
    for (u32 k = 0; k < TEAM * RUN; k++) terms[k] = exchange[team() * TEAM * RUN + k];
    FOLD_HALVES(terms, TEAM * RUN, PLUS)
    return terms[0];
}

// Folds the first or second power of a block's distances from `centre`. NaN marks what does not count.
INLINE Value fold_powers(const Value *values, Value centre, u32 power, LOCAL Value *exchange) {
    Value terms[SHARE];
    UNROLLED for (u32 k = 0; k < SHARE; k++) {
        const Value distance = values[k] - centre;
        const Value term = power == 1 ? distance : distance * distance;
        terms[k] = WANTS_SPREAD && isnan(values[k]) ? -0.0f : term;
    }
    FOLD_HALVES_TO(RUN, terms, SHARE, PLUS)
    return fold_team(terms, exchange);
}

// The sums of a block, given this member's values and how many of them count.
INLINE Sums block_sums(const Value *values, u32 count, LOCAL Value *exchange) {
    Sums sums = NO_SUMS;
    sums.sum = fold_powers(values, 0, 1, exchange);
#if WANTS_SPREAD
    const Value counts[RUN] = {(Value)count};
    sums.count = fold_team(counts, exchange);
    const Value centre = centre_of(sums);
    sums.deviations = fold_powers(values, centre, 1, exchange);
    sums.squares = fold_powers(values, centre, 2, exchange);
#endif
    return sums;
}

#endif
