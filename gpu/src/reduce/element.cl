// An element of type T: its `Bits` in memory, and its `Value` in arithmetic.

#if T_BYTES == 1
typedef u8 Bits;
#elif T_BYTES == 2
typedef u16 Bits;
#elif T_BYTES == 4
typedef u32 Bits;
#else
typedef u64 Bits;
#endif

#define SIGN_BIT ((Bits)1 << (8 * T_BYTES - 1))

#if !T_IS_FLOAT

typedef T Value;
#define LOWEST ((Value)(T_IS_SIGNED ? SIGN_BIT : 0))
#define HIGHEST ((Value)~LOWEST)
Value value_of(Bits bits) { return (Value)bits; }

#else

#if T_BYTES == 8
typedef f64 Value;
Value value_of(Bits bits) { return as_double(bits); }
u64 bits_of(Value value) { return as_ulong(value); }
#else
typedef f32 Value;
#if T_BYTES == 4
Value value_of(Bits bits) { return as_float(bits); }
#else
Value value_of(Bits bits) { return vload_half(0, (const half *)&bits); }
#endif
u64 bits_of(Value value) { return as_uint(value); }
#endif

#define LOWEST ((Value)-INFINITY)
#define HIGHEST ((Value)INFINITY)

#endif

// The bits of the element that changes no sum: 0, or -0 for floats.
#define ZERO ((Bits)(T_IS_FLOAT ? SIGN_BIT : 0))

// Folds an array of a power of two of values in halves, into its `first` few. Both loops have
// constant bounds, so that they unroll and the array stays in registers.
#define FOLD_HALVES_TO(first, values, count, combine)                            \
    UNROLLED for (u32 reach = (count) / 2; reach >= (first); reach /= 2) {       \
        UNROLLED for (u32 i = 0; i < (count) / 2; i++) {                        \
            if (i < reach) values[i] = combine(values[i], values[i + reach]);   \
        }                                                                       \
    }
#define FOLD_HALVES(values, count, combine) FOLD_HALVES_TO(1, values, count, combine)
