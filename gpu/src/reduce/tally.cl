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
    const Ordinal origin = (Ordinal)window.origin;
    const Ordinal bin = min((Ordinal)((max(ordinal, origin) - origin) >> (u32)window.shift), (Ordinal)(bins - 1));
    return (Ordinal)window.low <= ordinal && ordinal <= (Ordinal)window.high ? index * bins + (u32)bin : NOWHERE;
}

#else

#define RULE f64 first, f64 width, f64 per_unit, u32 bins
#define BIN_OF(bits) bin_of(first, width, per_unit, bins, bits)

// The nearest edge, or the one before if the value is below it.
INLINE u32 bin_of(RULE, Bits bits) {
    const f64 rounder = (f64)((u64)1 << 52), value = (f64)value_of(bits);
    const f64 nearest = (value - first) * per_unit + rounder;
    const u32 bin = (u32)as_ulong(nearest) - (value < (nearest - rounder) * width + first);
    return min(bin, bins - 1);
}

#endif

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
    // The other bins count in global memory, where a run of one value would queue at its counter.
    u32 repeated = 0, repeats = 0;
    FOR_MEMBERS(&members, (u32)get_global_id(0), (u32)get_global_size(0), count, {
        const u32 bin = BIN_OF(bits);
        if (bin < COUNTERS) {
            atomic_inc(shared_counts + bin * copies + (item & (copies - 1)));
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
