// Finds the first element whose bits are `wanted`, apart from the `ignored` ones.
//
// `found` starts as 0 and ends as the inverted position. A group that starts after a hit has been
// made before it reads nothing.
KERNEL void find(__global const Bits *input, u64 start, u32 len, u32 turns, u64 wanted, u64 ignored,
                 __global u32 *found) {
    SHARED u32 first_so_far;
    if (get_local_id(0) == 0) first_so_far = ~atomic_max(found, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    const u32 first_block = (get_group_id(0) * TEAMS + team()) * turns;
    if (first_so_far < first_block * BLOCK) return;

    for (u32 block = first_block; block < first_block + turns; block++) {
        Share share;
        load_share(&share, input + start, block * BLOCK, len, ~wanted);
        u32 hit = SHARE;
        UNROLLED for (int k = SHARE - 1; k >= 0; k--) {
            if (((share.items[k] ^ (Bits)wanted) & (Bits)~ignored) == 0) hit = k;
        }
        if (hit < SHARE) {
            atomic_max(found, ~(block * BLOCK + offset_of(hit)));
            return;
        }
    }
}
