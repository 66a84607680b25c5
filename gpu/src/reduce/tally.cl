// Counts a lane's members in core's `Bins` or, if the host defines IN_WINDOWS, in its `Window`s.
//
// The valid ordinals are narrowed to those that the bins cover.
//
// The first COUNTERS bins count in local memory. If they are fewer, each has several interleaved
// copies, so that work-items rarely meet at a counter.

#define NOWHERE UINT_MAX

#if IN_WINDOWS

typedef struct {
    u64 low;
    u64 high;
    u64 origin;
    u64 shift;
} Window;

// One or two windows come by value, since an upload would take as long as the pass.
#define RULE Window first, Window last, __global const Window *all, u32 windows, u32 bins
#define BIN_OF(bits) bin_of(first, last, all, windows, bins, bits)

// With one window, every valid member has a bin, which takes no search.
#define IS_PLAIN (windows == 1)
#define PLAIN_BIN_OF(bits) bin_in(first, bins, ordinal_of(bits))

INLINE u32 bin_in(Window window, u32 bins, Ordinal ordinal) {
    const Ordinal origin = (Ordinal)window.origin;
    return (u32)min((Ordinal)((max(ordinal, origin) - origin) >> (u32)window.shift), (Ordinal)(bins - 1));
}

INLINE u32 bin_of(RULE, Bits bits) {
    const Ordinal ordinal = ordinal_of(bits);
    Window window = first;
    u32 index = 0;
    if (all) {
        for (u32 step = (u32)1 << (31 - clz(windows)); step > 0; step /= 2) {
            if (index + step < windows && (Ordinal)all[index + step].low <= ordinal) index += step;
        }
        window = all[index];
    } else if (ordinal >= (Ordinal)last.low) {
        window = last;
        index = windows - 1;
    }
    const bool is_inside = (Ordinal)window.low <= ordinal && ordinal <= (Ordinal)window.high;
    return is_inside ? index * bins + bin_in(window, bins, ordinal) : NOWHERE;
}

#else

#define RULE f64 first, f64 width, f64 per_unit, u32 bins
#define BIN_OF(bits) bin_of(first, width, per_unit, bins, bits)
#define IS_PLAIN true
#define PLAIN_BIN_OF BIN_OF

// The nearest edge, or the one before if the value is below it.
INLINE u32 bin_of(RULE, Bits bits) {
    const f64 rounder = (f64)((u64)1 << 52), value = (f64)value_of(bits);
    const f64 nearest = (value - first) * per_unit + rounder;
    const u32 bin = (u32)as_ulong(nearest) - (value < (nearest - rounder) * width + first);
    return min(bin, bins - 1);
}

#endif

// Neighbouring elements that a work-item loads at once.
#define RUN (16 / T_BYTES)
#define RUNS (T_BYTES < 4 ? 1 : 2)

// A union would do, but LLVM makes a 128-bit integer of it, which Oclgrind cannot simulate.
INLINE Bits item_of(uint4 run, u32 index) {
    const u32 word = index * T_BYTES / 4;
    const u32 low = word == 0 ? run.x : word == 1 ? run.y : word == 2 ? run.z : run.w;
    if (T_BYTES == 8) return (Bits)((u64)(index == 0 ? run.y : run.w) << 32 | low);
    return (Bits)(low >> 8 * (index * T_BYTES % 4));
}

// Takes `count` members from `skipped` on. There are `counters` bins in all.
KERNEL void tally(COUNTED, u64 lane, u64 len, u64 inner, u64 skipped, u32 count, u32 counters, u32 copies,
                  __global u32 *totals, RULE) {
    SHARED u32 shared_counts[COUNTERS];
    const u32 item = get_local_id(0), shared_bins = min(counters, (u32)COUNTERS);
    for (u32 i = item; i < shared_bins * copies; i += GROUP_SIZE) shared_counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    Members members = NO_MEMBERS;
    find_lane(&members, lane, len, inner);
    members.first += skipped * inner;
    LOCAL u32 *own_copy = shared_counts + (item & (copies - 1));
    const u32 id = get_global_id(0), step = get_global_size(0);

    // The usual lane is packed and has no mask, and all its bins are local. It goes in wide loads.
    const bool is_packed = !PERMUTED && inner == 1 && members.first % RUN == 0;
    const u32 runs = is_packed && !include && counters <= COUNTERS && IS_PLAIN ? count / RUN : 0;
    for (u32 k = id; k < runs; k += RUNS * step) {
        uint4 loaded[RUNS];
        UNROLLED for (u32 r = 0; r < RUNS; r++) {
            loaded[r] = ((__global const uint4 *)(input + members.first))[min(k + r * step, runs - 1)];
        }
        UNROLLED for (u32 r = 0; r < RUNS; r++) {
            if (k + r * step >= runs) break;
            UNROLLED for (u32 i = 0; i < RUN; i++) {
                const Bits bits = item_of(loaded[r], i);
                if (is_valid(&members, bits)) atomic_inc(own_copy + PLAIN_BIN_OF(bits) * copies);
            }
        }
    }

    // The other bins count in global memory, where a run of one value would queue at its counter.
    u32 repeated = 0, repeats = 0;
    FOR_MEMBERS(&members, runs * RUN + id, step, count, {
        const u32 bin = BIN_OF(bits);
        if (bin < COUNTERS) {
            atomic_inc(own_copy + bin * copies);
        } else if (bin == repeated) {
            repeats++;
        } else if (bin != NOWHERE) {
            if (repeats > 0) atomic_add(totals + repeated, repeats);
            repeated = bin;
            repeats = 1;
        }
    })
    if (repeats > 0) atomic_add(totals + repeated, repeats);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (u32 bin = item; bin < shared_bins; bin += GROUP_SIZE) {
        u32 sum = 0;
        for (u32 k = 0; k < copies; k++) sum += shared_counts[bin * copies + ((item + k) & (copies - 1))];
        if (sum > 0) atomic_add(totals + bin, sum);
    }
}
