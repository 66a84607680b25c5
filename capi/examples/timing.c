// Prints the median time of a trivial call, and of one call of each family on a 6 Mpixel frame.
//
//     cc -O2 timing.c $(pkg-config --cflags --libs isokern) -o timing && ./timing cpu
//
// A second argument replaces the frame's 2527 rows.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <isokern.h>

enum { WIDTH = 2463, ROUNDS = 21 };

static void check(isokern_status status) {
    if (status != ISOKERN_OK) {
        fprintf(stderr, "error: %s\n", isokern_last_error());
        exit(EXIT_FAILURE);
    }
}

static double microseconds_since(struct timespec start) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)(now.tv_sec - start.tv_sec) * 1e6 + (double)(now.tv_nsec - start.tv_nsec) / 1e3;
}

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

// Times the statements that follow `name`. Each round runs them `calls` times.
#define TIME(calls, name, ...)                                                                     \
    do {                                                                                           \
        double times[ROUNDS];                                                                      \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            struct timespec start;                                                                 \
            timespec_get(&start, TIME_UTC);                                                        \
            for (int call = 0; call < calls; call++) {                                             \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
            times[round] = microseconds_since(start) / calls;                                      \
        }                                                                                          \
        qsort(times, ROUNDS, sizeof *times, ascending);                                            \
        printf("%-20s %10.3f us\n", name, times[ROUNDS / 2]);                                      \
    } while (0)

// Counts from 0 to 7, and a spot in each thousand pixels.
static isokern_buffer *make_frame(const isokern_device *device, const int64_t shape[2]) {
    size_t len = (size_t)(shape[0] * shape[1]);
    int32_t *counts = malloc(len * sizeof *counts);
    uint32_t state = 1;
    for (size_t index = 0; counts && index < len; index++) {
        state = state * 1664525 + 1013904223;
        counts[index] = (int32_t)(state >> 22 == 0 ? 500 + (state >> 12) : state >> 29);
    }
    isokern_tensor host = isokern_host_tensor(counts, ISOKERN_I32, 2, shape);
    isokern_buffer *frame;
    check(isokern_upload(device, &host, &frame));
    free(counts);
    return frame;
}

int main(int argc, char **argv) {
    isokern_device *device;
    check(isokern_device_open(argc > 1 ? argv[1] : "cpu", &device));
    const int64_t shape[] = {argc > 2 ? atoi(argv[2]) : 2527, WIDTH};
    isokern_buffer *pixels = make_frame(device, shape), *stream, *chunk, *made;
    const isokern_tensor *frame = isokern_buffer_tensor(pixels);
    printf("%s\n", isokern_device_name(device));

    const float numbers[16] = {1};
    const int64_t length = 16;
    isokern_tensor few = isokern_host_tensor(numbers, ISOKERN_F32, 1, &length);
    isokern_number sum;
    TIME(1000, "sum of 16 floats", check(isokern_sum(device, &few, &sum)));

    isokern_statistics stats;
    TIME(1, "stats", check(isokern_stats(device, frame, NULL, &stats)));

    check(isokern_encode_byte_offset(device, frame, NULL, &stream));
    TIME(1, "decode_byte_offset",
         check(isokern_decode_byte_offset(device, isokern_buffer_tensor(stream), ISOKERN_I32, 2,
                                          shape, NULL, NULL, &made));
         isokern_buffer_free(made));

    check(isokern_encode_bitshuffle(device, frame, &chunk));
    TIME(1, "decode_bitshuffle",
         check(isokern_decode_bitshuffle(device, isokern_buffer_tensor(chunk), 1, ISOKERN_I32, 2,
                                         shape, NULL, &made));
         isokern_buffer_free(made));

    isokern_stack *stack;
    check(isokern_stack_new(device, NULL, &stack));
    TIME(1, "stack_add_bitshuffle",
         check(isokern_stack_add_bitshuffle(stack, isokern_buffer_tensor(chunk), 1, ISOKERN_I32, 2,
                                            shape, NULL, NULL)));

    isokern_sparsify_options spots = {.size = sizeof spots, .threshold = isokern_int(7)};
    isokern_csr csr;
    check(isokern_sparsify(device, frame, &spots, &csr));
    TIME(1, "densify",
         check(isokern_densify(device, csr.height, csr.width,
                               isokern_buffer_tensor(csr.row_pointers),
                               isokern_buffer_tensor(csr.columns),
                               isokern_buffer_tensor(csr.values), NULL, NULL, &made));
         isokern_buffer_free(made));

    isokern_peaks *peaks;
    TIME(1, "find_peaks", check(isokern_find_peaks(device, frame, isokern_int(7), NULL, NULL, &peaks));
         isokern_peaks_free(peaks));

    TIME(1, "dwt", check(isokern_dwt(device, frame, "cdf53", 5, NULL, NULL, &made));
         isokern_buffer_free(made));

    isokern_buffer *buffers[] = {pixels, stream, chunk, csr.row_pointers, csr.columns, csr.values};
    for (size_t index = 0; index < sizeof buffers / sizeof *buffers; index++) {
        isokern_buffer_free(buffers[index]);
    }
    isokern_stack_free(stack);
    isokern_device_free(device);
    return EXIT_SUCCESS;
}
