// Changes the type of elements as core's `convert` does.
//
// Both types are arguments, so that one program serves all 110 pairs. Every work-item takes the same
// branches.

// The size takes a whole byte, since Oclgrind misruns a switch on fewer bits.
#define BYTES(type) ((type) & 255)
#define IS_SIGNED(type) (((type) & 256) != 0)
#define IS_FLOAT(type) (((type) & 512) != 0)

#define EXACT 0
#define NEAREST 1
#define NON_ZERO 2
#define ROUNDED 3

#define TWO_TO(exponent) as_double((u64)(1023 + (exponent)) << 52)

INLINE u64 load_bits(__global const u8 *array, u32 type, u64 index) {
    if (BYTES(type) == 1) return array[index];
    if (BYTES(type) == 2) return ((__global const u16 *)array)[index];
    if (BYTES(type) == 4) return ((__global const u32 *)array)[index];
    return ((__global const u64 *)array)[index];
}

INLINE void store_bits(__global u8 *array, u32 type, u64 index, u64 bits) {
    if (BYTES(type) == 1) array[index] = (u8)bits;
    else if (BYTES(type) == 2) ((__global u16 *)array)[index] = (u16)bits;
    else if (BYTES(type) == 4) ((__global u32 *)array)[index] = (u32)bits;
    else ((__global u64 *)array)[index] = bits;
}

// A number of any type: the nearest f64, and the magnitude of its whole part, which `is_whole` if that
// is all of it.
typedef struct {
    f64 value;
    u64 magnitude;
    bool is_whole;
} Number;

INLINE f64 float_of(u64 bits, u32 type) {
    const u16 narrow = (u16)bits;
    if (BYTES(type) == 2) return vload_half(0, (const half *)&narrow);
    return BYTES(type) == 4 ? (f64)as_float((u32)bits) : as_double(bits);
}

INLINE Number from_float(f64 value) {
    const f64 size = fabs(value);
    const bool is_in_range = size < TWO_TO(64);
    const Number number = {value, is_in_range ? (u64)size : ULONG_MAX, is_in_range && rint(size) == size};
    return number;
}

INLINE Number from_integer(u64 bits, u32 type) {
    const u64 sign = (u64)IS_SIGNED(type) << (8 * BYTES(type) - 1);
    const u64 magnitude = bits & sign ? 2 * sign - bits : bits;
    const Number number = {bits & sign ? -(f64)magnitude : (f64)magnitude, magnitude, true};
    return number;
}

INLINE u64 to_float(f64 value, u32 type) {
    if (BYTES(type) == 8) return as_ulong(value);
    if (BYTES(type) == 4) return as_uint((f32)value);
    // Rounded to odd in its upper half, the number passes through f32 without a second rounding.
    const u64 bits = as_ulong(value);
    u16 narrow;
    vstore_half_rte((f32)as_double((bits >> 32 | ((u32)bits != 0)) << 32), 0, (half *)&narrow);
    return narrow;
}

// Converts `bits`, and tells whether the rule allows the result.
INLINE bool convert_one(u64 *bits, u32 from, u32 to, u32 rule) {
    Number number;
    if (IS_FLOAT(from)) {
        f64 value = float_of(*bits, from);
        if (!IS_FLOAT(to) && rule == ROUNDED && isnan(value)) value = 0;
        number = from_float(!IS_FLOAT(to) && (rule == NEAREST || rule == ROUNDED) ? rint(value) : value);
    } else {
        number = from_integer(*bits, from);
    }
    if (rule == NON_ZERO) number = from_float(number.value != 0 ? 1 : 0);

    if (IS_FLOAT(to)) {
        *bits = to_float(number.value, to);
        const f64 back = float_of(*bits, to);
        if (rule != EXACT) return !isfinite(back) == !isfinite(number.value);
        const Number kept = from_float(back);
        const bool is_same = IS_FLOAT(from) || (kept.is_whole && kept.magnitude == number.magnitude);
        return isnan(back) || (back == number.value && is_same);
    }
    const u64 greatest = ULONG_MAX >> (64 - 8 * BYTES(to) + IS_SIGNED(to));
    const u64 limit = number.value >= 0 ? greatest : IS_SIGNED(to) ? greatest + 1 : 0;
    const u64 clipped = min(number.magnitude, limit);
    *bits = number.value < 0 ? 0 - clipped : clipped;
    return rule == EXACT || rule == ROUNDED ? number.is_whole && clipped == number.magnitude : !isnan(number.value);
}

KERNEL void convert_elements(__global const u8 *input, u32 from, __global u8 *output, u32 to, u64 len, u32 rule,
                             __global u32 *misfit) {
    const u64 index = get_global_id(0);
    if (index >= len) return;
    u64 bits = load_bits(input, from, index);
    if (!convert_one(&bits, from, to, rule)) atomic_or(misfit, 1);
    store_bits(output, to, index, bits);
}
