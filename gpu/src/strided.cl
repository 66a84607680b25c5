// Copies between an array of any strides and a packed one. The host defines T and AXES.

// The innermost axis comes first. Strides are in elements.
typedef struct {
    struct { u64 len; i64 stride; } axes[AXES];
} Layout;

KERNEL void copy_strided(__global T *strided, const Layout layout, __global T *packed, u64 len, u32 packs) {
    const u64 index = get_global_id(0);
    if (index >= len) return;
    i64 at = 0;
    u64 rest = index;
    UNROLLED for (int axis = 0; axis < AXES - 1; axis++) {
        const u64 outer = rest / layout.axes[axis].len;
        at += (i64)(rest - outer * layout.axes[axis].len) * layout.axes[axis].stride;
        rest = outer;
    }
    at += (i64)rest * layout.axes[AXES - 1].stride;
    if (packs) packed[index] = strided[at];
    else strided[at] = packed[index];
}
