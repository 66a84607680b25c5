// Copies a run of elements. The host defines T, the unsigned type of their size.

KERNEL void copy(__global const T *from, u64 first, u64 len, __global T *to, u64 start) {
    const u64 index = get_global_id(0);
    if (index < len) to[start + index] = from[first + index];
}
