// The kernels' dialect, for NVRTC. The host has defined GROUP_SIZE, and puts all that follows in a
// namespace, where these names hide CUDA's own.

#define SQRT_IS_EXACT 1

// The element types, under their Rust and OpenCL names. CUDA's `long` has 32 bits on Windows.
typedef unsigned char u8, uchar;
typedef signed char i8;
typedef unsigned short u16, ushort;
typedef short i16;
typedef unsigned int u32, uint;
typedef int i32;
typedef unsigned long long u64, ulong;
typedef long long i64;
typedef u16 f16, half; // Storage only: use vload_half and vstore_half.
typedef float f32;
typedef double f64;
typedef ulonglong2 ulong2;
#define make_ulong2 make_ulonglong2

#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)
#define INLINE static __forceinline__
#define UNROLLED _Pragma("unroll")
#define SHARED __shared__
#define LOCAL
#define __global
#define __private
#define __constant const
#define restrict __restrict__

#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 0x7fffffff
#define UINT_MAX 0xffffffffu
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 0x7fffffffffffffffll
#define ULONG_MAX 0xffffffffffffffffull
#define FLT_EPSILON 0x1p-23f
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)

// Positions have 64 bits in OpenCL, and products of them rely on that.
INLINE u64 get_local_id(int) { return threadIdx.x; }
INLINE u64 get_local_size(int) { return GROUP_SIZE; }
INLINE u64 get_group_id(int) { return blockIdx.x; }
INLINE u64 get_num_groups(int) { return gridDim.x; }
INLINE u64 get_global_id(int) { return get_group_id(0) * GROUP_SIZE + threadIdx.x; }
INLINE u64 get_global_size(int) { return get_num_groups(0) * GROUP_SIZE; }

enum { CLK_LOCAL_MEM_FENCE = 1, CLK_GLOBAL_MEM_FENCE = 2 };
INLINE void barrier(int) { __syncthreads(); }
INLINE void mem_fence(int) { __threadfence_block(); }

#define DEFINE_ATOMIC(name, cuda_name) \
    template <class T, class V> INLINE T name(volatile T *at, V value) { return cuda_name((T *)at, (T)value); }
DEFINE_ATOMIC(atomic_add, atomicAdd)
DEFINE_ATOMIC(atomic_sub, atomicSub)
DEFINE_ATOMIC(atomic_min, atomicMin)
DEFINE_ATOMIC(atomic_max, atomicMax)
DEFINE_ATOMIC(atomic_and, atomicAnd)
DEFINE_ATOMIC(atomic_or, atomicOr)
DEFINE_ATOMIC(atomic_xor, atomicXor)
DEFINE_ATOMIC(atomic_xchg, atomicExch)
template <class T> INLINE T atomic_inc(volatile T *at) { return atomic_add(at, 1); }
template <class T> INLINE T atomic_dec(volatile T *at) { return atomic_sub(at, 1); }
template <class T, class E, class V> INLINE T atomic_cmpxchg(volatile T *at, E expected, V value) {
    return atomicCAS((T *)at, (T)expected, (T)value);
}

// The unsigned type of a size.
template <int BYTES> struct UnsignedOf;
template <> struct UnsignedOf<1> { typedef u8 Type; };
template <> struct UnsignedOf<2> { typedef u16 Type; };
template <> struct UnsignedOf<4> { typedef u32 Type; };
template <> struct UnsignedOf<8> { typedef u64 Type; };

template <class A, class B> INLINE auto min(A a, B b) { return b < a ? b : a; }
template <class A, class B> INLINE auto max(A a, B b) { return a < b ? b : a; }
template <class T, class L, class H> INLINE auto clamp(T x, L low, H high) { return min(max(x, low), high); }

template <class T> INLINE auto abs(T x) {
    typedef typename UnsignedOf<sizeof(T)>::Type Magnitude;
    return (Magnitude)(x < 0 ? 0 - (Magnitude)x : (Magnitude)x);
}

template <class T> INLINE T sub_sat(T a, T b) {
    static_assert((T)-1 > 0, "sub_sat takes unsigned integers");
    return a > b ? a - b : 0;
}

template <class T> INLINE T popcount(T x) {
    return __popcll((typename UnsignedOf<sizeof(T)>::Type)x);
}

template <class T> INLINE T clz(T x) {
    const typename UnsignedOf<sizeof(T)>::Type bits = x;
    return sizeof(T) == 8 ? __clzll(bits) : __clz(bits) - (32 - 8 * (int)sizeof(T));
}

template <class T> INLINE T rotate(T x, T by) {
    const typename UnsignedOf<sizeof(T)>::Type bits = x, mask = 8 * sizeof(T) - 1;
    return bits << (by & mask) | bits >> (-by & mask);
}

INLINE u32 mul_hi(u32 a, u32 b) { return __umulhi(a, b); }
INLINE i32 mul_hi(i32 a, i32 b) { return __mulhi(a, b); }
INLINE u64 mul_hi(u64 a, u64 b) { return __umul64hi(a, b); }
INLINE i64 mul_hi(i64 a, i64 b) { return __mul64hi(a, b); }
INLINE u16 upsample(u8 high, u8 low) { return (u16)high << 8 | low; }
INLINE u32 upsample(u16 high, u16 low) { return (u32)high << 16 | low; }
INLINE u64 upsample(u32 high, u32 low) { return (u64)high << 32 | low; }

template <class To, class From> INLINE To with_bits_of(From from) {
    static_assert(sizeof(To) == sizeof(From), "both types must have the same size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// NaN becomes 0. A float is cut towards zero.
template <class To, class From> INLINE To saturated(From x, To least, To greatest) {
    if (x != x) return 0;
    if constexpr ((From)0.5 != 0) return x <= (From)least ? least : x >= (From)greatest ? greatest : (To)x;
    else if (x < 0) return (i64)x < (i64)least ? least : (To)x;
    else return (u64)x > (u64)greatest ? greatest : (To)x;
}

#define DEFINE_CASTS(name, T)                                                        \
    template <class From> INLINE T as_##name(From x) { return with_bits_of<T>(x); } \
    template <class From> INLINE T convert_##name(From x) { return (T)x; }
#define DEFINE_INTEGER_CASTS(name, T, least, greatest) \
    DEFINE_CASTS(name, T)                              \
    template <class From> INLINE T convert_##name##_sat(From x) { return saturated<T>(x, least, greatest); }
DEFINE_INTEGER_CASTS(uchar, u8, 0, UCHAR_MAX)
DEFINE_INTEGER_CASTS(char, i8, SCHAR_MIN, SCHAR_MAX)
DEFINE_INTEGER_CASTS(ushort, u16, 0, USHRT_MAX)
DEFINE_INTEGER_CASTS(short, i16, SHRT_MIN, SHRT_MAX)
DEFINE_INTEGER_CASTS(uint, u32, 0, UINT_MAX)
DEFINE_INTEGER_CASTS(int, i32, INT_MIN, INT_MAX)
DEFINE_INTEGER_CASTS(ulong, u64, 0, ULONG_MAX)
DEFINE_INTEGER_CASTS(long, i64, LONG_MIN, LONG_MAX)
DEFINE_CASTS(float, f32)
DEFINE_CASTS(double, f64)

INLINE f32 vload_half(u64 index, const half *from) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(from[index]));
    return value;
}

INLINE void vstore_half(f32 value, u64 index, half *to) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to[index]) : "f"(value));
}

INLINE void vstore_half(f64 value, u64 index, half *to) {
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(to[index]) : "d"(value));
}

#define vstore_half_rte vstore_half
