// Adds each element to its bin of `counts`. The last block is filled up with zeros, which count too.
//
// The host defines LOCAL_BINS and COPIES. The lowest LOCAL_BINS values count in local memory first,
// in COPIES interleaved copies, so that work-items rarely meet at a counter or in a bank.
KERNEL void histogram(__global const Bits *input, u64 start, u32 len, __global u32 *counts) {
    SHARED u32 bins[LOCAL_BINS * COPIES];
    const u32 item = get_local_id(0);
    for (u32 i = item; i < LOCAL_BINS * COPIES; i += GROUP_SIZE) bins[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // Higher values count in global memory, where a run of one value, as in a saturated area, would
    // queue at its counter.
    u32 repeated = 0, repeats = 0;
    LOCAL u32 *copy = bins + item % COPIES;
    for (u32 block = get_group_id(0) * TEAMS + team(); block * BLOCK < len; block += get_num_groups(0) * TEAMS) {
        Share share;
        load_share(&share, input + start, block * BLOCK, len, 0);
        UNROLLED for (u32 k = 0; k < SHARE; k++) {
            const u32 value = share.items[k];
            if (value < LOCAL_BINS) {
                atomic_inc(copy + value * COPIES);
            } else if (value == repeated) {
                repeats++;
            } else {
                if (repeats > 0) atomic_add(counts + repeated, repeats);
                repeated = value;
                repeats = 1;
            }
        }
    }
    if (repeats > 0) atomic_add(counts + repeated, repeats);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (u32 bin = item; bin < LOCAL_BINS; bin += GROUP_SIZE) {
        u32 count = 0;
        for (u32 k = 0; k < COPIES; k++) count += bins[bin * COPIES + (item + k) % COPIES];
        if (count > 0) atomic_add(counts + bin, count);
    }
}
