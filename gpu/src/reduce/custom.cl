// Runs a user's reduction, whose source comes before this, and leaves an accumulator for each group.
//
// The host defines the types INPUT_0 to INPUT_2, the arguments ITEMS(i), the sizes ACCUMULATOR_BYTES
// and PARAMETER_BYTES, and the ALIGNMENT of the parts of `setup` and `results`.

#if PARAMETER_BYTES
#define AND_PARAMETERS , (__global const Parameters *)(setup + parameters_at)
#define PARAMETER_BYTES_HERE sizeof(Parameters)
#else
#define AND_PARAMETERS
#define PARAMETER_BYTES_HERE 0
#endif

// `setup` holds the first accumulator, the parameters and the shape. `results` gets the sizes that
// the two types have here and, if those are the host's, the accumulators.
KERNEL void run_reduction(__global const INPUT_0 *input_0, __global const INPUT_1 *input_1,
                          __global const INPUT_2 *input_2, u64 start, u64 len, __global const u8 *setup,
                          u64 parameters_at, u64 shape_at, u32 dimensions, __global u64 *results) {
    SHARED u8 exchange[GROUP_SIZE * ACCUMULATOR_BYTES] __attribute__((aligned(ALIGNMENT)));
    if (get_global_id(0) == 0) {
        results[0] = sizeof(Accumulator);
        results[1] = PARAMETER_BYTES_HERE;
    }
    if (sizeof(Accumulator) != ACCUMULATOR_BYTES || PARAMETER_BYTES_HERE != PARAMETER_BYTES) return;

    // As a member of a struct, an array type can be assigned too.
    typedef struct { Accumulator accumulator; } Slot;
    Slot mine = *(__global const Slot *)setup;
#pragma unroll 4
    for (u64 i = get_global_id(0); i < len; i += get_global_size(0)) {
        const Position position = {start + i, (__global const u64 *)(setup + shape_at), dimensions};
        accumulate(&mine.accumulator, ITEMS(i), position AND_PARAMETERS);
    }

    LOCAL Slot *slots = (LOCAL Slot *)exchange;
    const u32 item = get_local_id(0);
    for (u32 reach = GROUP_SIZE / 2; reach > 0; reach /= 2) {
        if (item / reach == 1) slots[item] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < reach) {
            const Slot other = slots[item + reach];
            combine(&mine.accumulator, &other.accumulator AND_PARAMETERS);
        }
    }
    if (item == 0) ((__global Slot *)(results + ALIGNMENT / 8))[get_group_id(0)] = mine;
}
