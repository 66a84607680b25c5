// How isokern's C interface describes an array, as DLPack's DLTensor, and a number. isokern.h
// includes this.

#ifndef ISOKERN_TYPES_H
#define ISOKERN_TYPES_H

#include <stddef.h>
#include <stdint.h>

#ifdef DLPACK_DLPACK_H_

// With dlpack.h included first, another library's tensors need no cast.
typedef DLDataType isokern_dtype;
typedef DLTensor isokern_tensor;
#define ISOKERN_HOST kDLCPU

#else

// An element type: one of the ISOKERN_U8 to ISOKERN_F64 below.
typedef struct {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
} isokern_dtype;

// An array that the caller owns. An input is only read.
typedef struct {
    // With `byte_offset` added, the element at index zero, aligned for its type.
    void *data;
    struct {
        int32_t device_type;
        int32_t device_id;
    } device;
    int32_t ndim;
    isokern_dtype dtype;
    int64_t *shape;
    // In elements, of any sign. Null means row-major.
    int64_t *strides;
    uint64_t byte_offset;
} isokern_tensor;

// The `device_type` of ordinary memory.
#define ISOKERN_HOST 1

#endif

static inline isokern_dtype isokern_dtype_of(uint8_t code, uint8_t bits) {
    isokern_dtype dtype = {code, bits, 1};
    return dtype;
}

#define ISOKERN_I8 isokern_dtype_of(0, 8)
#define ISOKERN_I16 isokern_dtype_of(0, 16)
#define ISOKERN_I32 isokern_dtype_of(0, 32)
#define ISOKERN_I64 isokern_dtype_of(0, 64)
#define ISOKERN_U8 isokern_dtype_of(1, 8)
#define ISOKERN_U16 isokern_dtype_of(1, 16)
#define ISOKERN_U32 isokern_dtype_of(1, 32)
#define ISOKERN_U64 isokern_dtype_of(1, 64)
#define ISOKERN_F16 isokern_dtype_of(2, 16)
#define ISOKERN_F32 isokern_dtype_of(2, 32)
#define ISOKERN_F64 isokern_dtype_of(2, 64)

// Describes a row-major array in ordinary memory. `shape` must last as long as the description.
static inline isokern_tensor isokern_host_tensor(const void *data, isokern_dtype dtype,
                                                 int32_t ndim, const int64_t *shape) {
    isokern_tensor tensor = {
        (void *)data, {ISOKERN_HOST, 0}, ndim, dtype, (int64_t *)shape, NULL, 0};
    return tensor;
}

// The kinds of number.
enum {
    // An option that is not set, or a result that has no value.
    ISOKERN_NONE = 0,
    // Exactly `integer`.
    ISOKERN_SIGNED = 1,
    // Exactly `(uint64_t)integer`.
    ISOKERN_UNSIGNED = 2,
    // `real`.
    ISOKERN_REAL = 3
};

// A number of any element type, or none.
//
// In a result, `real` is always the nearest double, or NaN. An integer is unsigned only if it is
// above INT64_MAX, and a sum that needs more than 64 bits is only `real`.
typedef struct {
    int64_t kind;
    int64_t integer;
    double real;
} isokern_number;

static inline isokern_number isokern_int(int64_t value) {
    isokern_number number = {ISOKERN_SIGNED, value, (double)value};
    return number;
}

static inline isokern_number isokern_uint(uint64_t value) {
    isokern_number number = {ISOKERN_UNSIGNED, (int64_t)value, (double)value};
    return number;
}

static inline isokern_number isokern_real(double value) {
    isokern_number number = {ISOKERN_REAL, 0, value};
    return number;
}

#endif
