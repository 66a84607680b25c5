// Each operation and option reaches the library, on cases small enough to work out by hand.

#include "check.h"

static isokern_buffer *made;

static void whole_arrays(void) {
    int16_t values[] = {3, -1, 10, 2, 1, 3};
    const isokern_tensor *array = TENSOR(values, ISOKERN_I16, 2, 3);
    isokern_extrema extrema;
    OK(isokern_min_max(device, array, &extrema));
    CHECK(extrema.min.integer == -1 && extrema.argmin == 1 && extrema.max.real == 10 &&
          extrema.argmax == 2);
    int64_t index;
    OK(isokern_find(device, array, isokern_int(1), &index));
    CHECK(index == 4);
    isokern_number mode;
    uint64_t count;
    OK(isokern_mode(device, array, &mode, &count));
    CHECK(mode.integer == 3 && count == 2);

    float include[] = {1, 1, 1, 1, 1, 0};
    isokern_stats_options options = {
        sizeof options, TENSOR(include, ISOKERN_F32, 2, 3), isokern_int(0), {0}, {0}};
    isokern_statistics stats;
    OK(isokern_stats(device, array, &options, &stats));
    CHECK(stats.count == 4 && stats.sum.integer == 16 && stats.mean == 4 && stats.var == 12.5);
    double quantiles[2];
    OK(isokern_quantiles(device, array, (double[]){0, 0.5}, 2, &options, quantiles));
    CHECK(quantiles[0] == 1 && quantiles[1] == 2.5);
    isokern_buffer *edges;
    OK(isokern_histogram(device, array, 3, (double[]){0, 3}, &options, &edges, &made));
    HOLDS(made, ISOKERN_U64, uint64_t, 0, 1, 2);
    HOLDS(edges, ISOKERN_F64, double, 0, 1, 2, 3);
}

static void axes_and_labels(void) {
    uint8_t values[] = {1, 2, 3, 4};
    const isokern_tensor *array = TENSOR(values, ISOKERN_U8, 2, 2);
    int32_t last[] = {-1};
    OK(isokern_reduce_axes(device, "sum", array, last, 1, NULL, &made));
    HOLDS(made, ISOKERN_U64, uint64_t, 3, 7);
    OK(isokern_reduce_axes(device, "max", array, NULL, 0, NULL, &made));
    HOLDS(made, ISOKERN_U8, uint8_t, 4);
    FAILS(isokern_reduce_axes(device, "mean", array, last, 1, NULL, &made), ISOKERN_INVALID,
          "sum, min");
    OK(isokern_statistic_axes(device, "std", array, last, 1, NULL, NULL, &made));
    HOLDS(made, ISOKERN_F64, double, 0.5, 0.5);
    OK(isokern_quantiles_axes(device, array, (double[]){0.5, 1}, 2, last, 1, NULL, NULL, &made));
    HOLDS(made, ISOKERN_F64, double, 1.5, 3.5, 2, 4);

    isokern_labels *labels;
    isokern_group_statistics groups[2];
    OK(isokern_labels_new(device, TENSOR(((int8_t[]){0, 0, 1, 1}), ISOKERN_I8, 2, 2), &labels));
    OK(isokern_stats_by_label(device, array, labels, NULL, &groups[0]));
    OK(isokern_stats_axes(device, array, last, 1, NULL, &groups[1]));
    isokern_labels_free(labels);
    for (int index = 0; index < 2; index++) {
        HOLDS(groups[index].count, ISOKERN_U64, uint64_t, 2, 2);
        HOLDS(groups[index].sum, ISOKERN_U64, uint64_t, 3, 7);
        HOLDS(groups[index].mean, ISOKERN_F64, double, 1.5, 3.5);
        HOLDS(groups[index].std, ISOKERN_F64, double, 0.5, 0.5);
        HOLDS(groups[index].min, ISOKERN_U8, uint8_t, 1, 3);
        HOLDS(groups[index].max, ISOKERN_U8, uint8_t, 2, 4);
    }
}

static void codecs(void) {
    const isokern_tensor *pixels = TENSOR(((int32_t[]){5, 4, 260}), ISOKERN_I32, 3);
    isokern_buffer *bytes;
    OK(isokern_encode_byte_offset(device, pixels, NULL, &bytes));
    isokern_byte_offset_options options = {sizeof options, "cbflib", ISOKERN_I32, 0};
    const isokern_tensor *stream = isokern_buffer_tensor(bytes);
    OK(isokern_decode_byte_offset(device, stream, ISOKERN_F32, 1, pixels->shape, &options, NULL,
                                  &made));
    HOLDS(made, ISOKERN_F32, float, 5, 4, 260);
    FAILS(isokern_decode_byte_offset(device, stream, ISOKERN_I32, 1, (int64_t[]){4}, NULL, NULL,
                                     &made),
          ISOKERN_TRUNCATED, "4");
    HOLDS(bytes, ISOKERN_U8, uint8_t, 0x05, 0xff, 0x80, 0x00, 0x01);

    OK(isokern_encode_bitshuffle(device, pixels, &bytes));
    isokern_tensor chunks[] = {*isokern_buffer_tensor(bytes), *isokern_buffer_tensor(bytes)};
    OK(isokern_decode_bitshuffle(device, chunks, 2, ISOKERN_I32, 2, (int64_t[]){2, 3}, NULL,
                                 &made));
    HOLDS(made, ISOKERN_I32, int32_t, 5, 4, 260, 5, 4, 260);
    isokern_buffer_free(bytes);
}

static void sparse_matrices(void) {
    const isokern_tensor *dense = TENSOR(((int16_t[]){0, 7, 99, 3, 1, 5}), ISOKERN_I16, 2, 3);
    isokern_sparsify_options keep = {.size = sizeof keep,
                                     .threshold = isokern_int(1),
                                     .max_valid = isokern_int(50),
                                     .no_data = isokern_int(5),
                                     .index = ISOKERN_I64};
    isokern_csr matrix;
    OK(isokern_sparsify(device, dense, &keep, &matrix));
    isokern_densify_options options = {
        .size = sizeof options, .fill = isokern_int(-1), .first_row = 1};
    OK(isokern_densify(device, matrix.height, matrix.width,
                       isokern_buffer_tensor(matrix.row_pointers),
                       isokern_buffer_tensor(matrix.columns), isokern_buffer_tensor(matrix.values),
                       &options, NULL, &made));
    HOLDS(made, ISOKERN_I16, int16_t, 3, -1, -1);
    HOLDS(matrix.row_pointers, ISOKERN_I64, int64_t, 0, 1, 2);
    HOLDS(matrix.columns, ISOKERN_I64, int64_t, 1, 0);
    HOLDS(matrix.values, ISOKERN_I16, int16_t, 7, 3);
    keep.thresholds = dense;
    FAILS(isokern_sparsify(device, dense, &keep, &matrix), ISOKERN_INVALID, "not both");
    CHECK(!matrix.values);
}

static void corners_and_peaks(void) {
    static uint8_t squares[2][48][48];
    for (int y = 12; y < 36; y++) memset(&squares[1][y][12], 200, 24);
    const isokern_tensor *image = TENSOR(squares[1], ISOKERN_U8, 48, 48);
    isokern_corner_options options = {
        .size = sizeof options, .existing = (float[]){12, 12}, .existing_count = 1};
    isokern_peaks *peaks;
    OK(isokern_corners(device, image, &options, &peaks));
    CHECK(isokern_peaks_count(peaks) == 3);
    isokern_peaks_free(peaks);
    OK(isokern_corners(device, TENSOR(squares, ISOKERN_U8, 2, 48, 48), NULL, &peaks));
    CHECK(isokern_peaks_count(peaks) == 4 && isokern_peaks_data(peaks)[0].frame == 1);
    isokern_peak strongest = isokern_peaks_data(peaks)[0];
    isokern_peaks_free(peaks);

    OK(isokern_corner_response(device, image, NULL, NULL, &made));
    isokern_peak_options one = {.size = sizeof one, .max_peaks = 1};
    OK(isokern_find_peaks(device, isokern_buffer_tensor(made), isokern_real(0), NULL, &one,
                          &peaks));
    CHECK(isokern_peaks_count(peaks) == 1 && isokern_peaks_data(peaks)->score == strongest.score);
    isokern_peaks_free(peaks);
    isokern_buffer_free(made);

    float point[] = {13, 13};
    OK(isokern_refine_corners(device, image, NULL, point, 1));
    CHECK(fabs(point[0] - 11.5) < 0.2 && fabs(point[1] - 11.5) < 0.2);
}

static void wavelets(void) {
    const isokern_tensor *rows = TENSOR(((int16_t[]){4, 8, 10, 11}), ISOKERN_I16, 2, 2);
    isokern_dwt_options options = {
        .size = sizeof options, .axes = (int32_t[]){1}, .axis_count = 1, .hard = isokern_int(2)};
    isokern_buffer *coefficients;
    OK(isokern_dwt(device, rows, "haar", 1, &options, NULL, &coefficients));
    OK(isokern_idwt(device, isokern_buffer_tensor(coefficients), "haar", 1, &options, NULL, &made));
    HOLDS(coefficients, ISOKERN_I32, int32_t, 6, 4, 10, 1);
    HOLDS(made, ISOKERN_I32, int32_t, 4, 8, 10, 10);

    float smooth[4];
    isokern_denoise_options noise = {
        sizeof noise, "db1", isokern_int(1), isokern_real(100), options.axes, 1, {0}, 0};
    OK(isokern_denoise(device, rows, &noise, TENSOR(smooth, ISOKERN_F32, 2, 2), NULL));
    CHECK(fabs(smooth[0] - 6) < 1e-4 && fabs(smooth[3] - 10.5) < 1e-4);

    int64_t start[2], length[2];
    OK(isokern_dwt_band(2, (int64_t[]){8, 16}, 2, NULL, 1, "ad", start, length));
    CHECK(start[0] == 0 && start[1] == 8 && length[0] == 4 && length[1] == 8);
    FAILS(isokern_dwt_band(2, (int64_t[]){8, 16}, 2, NULL, 3, "ad", start, length), ISOKERN_INVALID,
          "no band");
}

void test_operations(void) {
    whole_arrays();
    axes_and_labels();
    codecs();
    sparse_matrices();
    corners_and_peaks();
    wavelets();
}
