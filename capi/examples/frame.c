// Writes a detector frame as a CBF file, reads it back, and prints its statistics and its spots.
//
//     cc frame.c $(pkg-config --cflags --libs isokern) -o frame && ./frame auto

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <isokern.h>

static void check(isokern_status status) {
    if (status != ISOKERN_OK) {
        fprintf(stderr, "error: %s\n", isokern_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    isokern_device *device;
    check(isokern_device_open(argc > 1 ? argv[1] : "auto", &device));

    // The last column is a gap between modules.
    const int32_t counts[3][5] = {{1, 0, 2, 1, -1}, {0, 90, 3, 0, -1}, {2, 1, 0, 2, -1}};
    const int64_t shape[] = {3, 5};
    isokern_tensor written = isokern_host_tensor(counts, ISOKERN_I32, 2, shape);
    isokern_cbf_write_options writing = {.size = sizeof writing,
                                         .contents = "# Detector: PILATUS 100K"};
    check(isokern_cbf_write(device, "frame.cbf", &written, &writing));

    isokern_cbf *file;
    isokern_cbf_array described;
    isokern_buffer *frame;
    check(isokern_cbf_open("frame.cbf", true, &file));
    check(isokern_cbf_describe(file, 0, &described));
    check(isokern_cbf_read(device, file, 0, NULL, &frame));

    // On a GPU, the frame stays there between these calls.
    isokern_stats_options valid = {.size = sizeof valid, .min_valid = described.min_valid};
    isokern_statistics stats;
    check(isokern_stats(device, isokern_buffer_tensor(frame), &valid, &stats));
    printf("%" PRIu64 " valid pixels, with a mean of %g\n", stats.count, stats.mean);

    isokern_peaks *peaks;
    check(isokern_find_peaks(device, isokern_buffer_tensor(frame), isokern_int(10), NULL, NULL,
                             &peaks));
    for (size_t index = 0; index < isokern_peaks_count(peaks); index++) {
        isokern_peak peak = isokern_peaks_data(peaks)[index];
        printf("a spot of %g at x %" PRIu32 ", y %" PRIu32 "\n", peak.score, peak.x, peak.y);
    }

    isokern_peaks_free(peaks);
    isokern_buffer_free(frame);
    isokern_cbf_free(file);
    isokern_device_free(device);
    return EXIT_SUCCESS;
}
