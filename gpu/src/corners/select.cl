// The steps of a radix select over a list of candidates. Both look only at those in [low, high]
// among the `len` from `first` on.

// Counts them in BINS bins, each 2^shift wide, from `low` up.
KERNEL void count_range(__global const u64 *list, u64 first, u64 len, u64 low, u64 high, u32 shift,
                        __global u32 *counts) {
    SHARED u32 bins[BINS];
    for (u32 bin = get_local_id(0); bin < BINS; bin += GROUP_SIZE) bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u64 index = get_global_id(0); index < len; index += get_global_size(0)) {
        const u64 candidate = list[first + index];
        if (low <= candidate && candidate <= high) atomic_inc(&bins[(candidate - low) >> shift]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 bin = get_local_id(0); bin < BINS; bin += GROUP_SIZE) {
        if (bins[bin]) atomic_add(&counts[bin], bins[bin]);
    }
}

// Appends them to `batch`, which holds `count` so far and has room for `room`.
KERNEL void gather_range(__global const u64 *list, u64 first, u64 len, u64 low, u64 high, __global u64 *batch,
                         u64 room, __global u32 *count) {
    for (u64 index = get_global_id(0); index < len; index += get_global_size(0)) {
        const u64 candidate = list[first + index];
        if (low <= candidate && candidate <= high) {
            const u32 slot = atomic_inc(count);
            if (slot < room) batch[slot] = candidate;
        }
    }
}

// Packs the starts of lists that lie `room` words apart. `ends` says where each is to end, after a 0.
KERNEL void pack_lists(__global const u64 *lists, u64 room, __global const u64 *ends,
                       __global u64 *packed) {
    const u64 list = get_group_id(0), start = ends[list];
    for (u64 at = get_local_id(0); at < ends[list + 1] - start; at += GROUP_SIZE) {
        packed[start + at] = lists[list * room + at];
    }
}
