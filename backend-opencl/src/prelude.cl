// The kernels' dialect, for an OpenCL C compiler. The host has defined GROUP_SIZE and SQRT_IS_EXACT.

// A fused multiply-add rounds once where the other backends round twice.
#pragma OPENCL FP_CONTRACT OFF

// The element types, under their Rust names.
typedef uchar u8;
typedef char i8;
typedef ushort u16;
typedef short i16;
typedef uint u32;
typedef int i32;
typedef ulong u64;
typedef long i64;
typedef float f32;
#define f16 half // Storage only: use vload_half and vstore_half.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define SHARED __local
#define LOCAL __local

#define make_uint2(x, y) ((uint2)((uint)(x), (uint)(y)))
#define make_uint4(x, y, z, w) ((uint4)((uint)(x), (uint)(y), (uint)(z), (uint)(w)))
#define make_ulong2(x, y) ((ulong2)((ulong)(x), (ulong)(y)))
#define make_float2(x, y) ((float2)((float)(x), (float)(y)))
#define make_float4(x, y, z, w) ((float4)((float)(x), (float)(y), (float)(z), (float)(w)))
