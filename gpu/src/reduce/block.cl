// How the passes over a whole sequence read it: a team of work-items takes a block at a time, and
// each member holds its share in registers.
//
// The host defines BLOCK, WIDEST_TEAM and RUN: how many neighbours a member loads at once.

#define TEAM (GROUP_SIZE < WIDEST_TEAM ? GROUP_SIZE : WIDEST_TEAM)
#define TEAMS (GROUP_SIZE / TEAM)
#define SHARE (BLOCK / TEAM)

#if RUN == 1
typedef Bits Run;
#elif RUN * T_BYTES == 4
typedef u32 Run;
#elif RUN * T_BYTES == 8
typedef uint2 Run;
#else
typedef uint4 Run;
#endif

typedef union {
    Run runs[SHARE / RUN];
    Bits items[SHARE];
} Share;

u32 team(void) { return get_local_id(0) / TEAM; }

u32 member(void) { return get_local_id(0) % TEAM; }

// Where item `k` of this member's share is in its block.
u32 offset_of(u32 k) { return (k / RUN * TEAM + member()) * RUN + k % RUN; }

// Loads this member's share of the block at `start`. What lies at `len` or beyond is `padding`.
INLINE void load_share(Share *share, __global const Bits *input, u32 start, u32 len, Bits padding) {
    if (start + BLOCK > len) {
        UNROLLED for (u32 k = 0; k < SHARE; k++) {
            const u32 position = start + offset_of(k);
            share->items[k] = position < len ? input[position] : padding;
        }
    } else {
        __global const Run *first = (__global const Run *)(input + start) + member();
        UNROLLED for (u32 k = 0; k < SHARE / RUN; k++) share->runs[k] = first[k * TEAM];
    }
}
