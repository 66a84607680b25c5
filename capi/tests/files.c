// CBF files, and series of them.

#include "check.h"

static isokern_buffer *made;

static void write_frame(const char *path, uint16_t first) {
    isokern_cbf_write_options options = {
        .size = sizeof options, .contents = "# Detector: EIGER 1M\n# Exposure_time 100 ms"};
    OK(isokern_cbf_write(device, path, TENSOR(((uint16_t[]){first, 2, 65535}), ISOKERN_U16, 1, 3),
                         &options));
}

static void a_file_comes_back_with_its_header(void) {
    write_frame("a.cbf.gz", 7);
    isokern_cbf *file;
    OK(isokern_cbf_open("a.cbf.gz", true, &file));
    CHECK(isokern_cbf_array_count(file) == 1 && strstr(isokern_cbf_header(file), "EIGER 1M"));
    isokern_cbf_array array;
    OK(isokern_cbf_describe(file, 0, &array));
    CHECK(array.dtype.bits == 16 && array.ndim == 2 && array.shape[1] == 3);
    CHECK(array.max_valid.integer == 65534 && array.no_data.kind == ISOKERN_NONE);
    isokern_pilatus pilatus;
    OK(isokern_cbf_pilatus(file, &pilatus));
    CHECK(pilatus.exposure_time == 0.1 && isnan(pilatus.wavelength));
    const char *present, *absent;
    OK(isokern_cbf_value(file, "_array_data.header_convention", &present));
    OK(isokern_cbf_value(file, "_no.tag", &absent));
    CHECK(!strcmp(present, "PILATUS_1.2") && !absent);
    OK(isokern_cbf_read(device, file, 0, NULL, &made));
    HOLDS(made, ISOKERN_U16, uint16_t, 7, 2, 65535);
    FAILS(isokern_cbf_read(device, file, 1, NULL, &made), ISOKERN_INVALID, "no array 1");
    isokern_cbf_free(file);
}

static void each_fault_of_a_file_has_its_status(void) {
    static uint8_t bytes[8192];
    write_frame("a.cbf", 7);
    FILE *stream = fopen("a.cbf", "rb");
    size_t size = fread(bytes, 1, sizeof bytes, stream);
    fclose(stream);
    size_t data = (size_t)((uint8_t *)memchr(bytes, 0xd5, size) - bytes) + 1;

    isokern_cbf *file;
    FAILS(isokern_cbf_open("missing.cbf", true, &file), ISOKERN_IO, "missing.cbf");
    FAILS(isokern_cbf_from_bytes(bytes, data + 1, true, &file), ISOKERN_TRUNCATED, "cut short");
    bytes[data] ^= 1;
    OK(isokern_cbf_from_bytes(bytes, size, true, &file));
    FAILS(isokern_cbf_read(device, file, 0, NULL, &made), ISOKERN_CORRUPT, "MD5");
    isokern_cbf_free(file);
}

static bool record(void *sums, size_t index, const isokern_frame_statistics *stats) {
    ((int64_t *)sums)[index] = stats ? stats->sum.integer : -1;
    return true;
}

static void a_series_comes_from_files_arrays_and_chunks(void) {
    write_frame("a.cbf", 7);
    write_frame("b.cbf", 1);
    const char *paths[] = {"a.cbf", "b.cbf", "missing.cbf"};
    OK(isokern_read_frames(device, paths, 2, &made));
    HOLDS(made, ISOKERN_U16, uint16_t, 7, 2, 65535, 1, 2, 65535);

    isokern_stack *stack, *later;
    isokern_stack_options options = {.size = sizeof options, .moments = true};
    int64_t sums[3];
    OK(isokern_stack_new(device, &options, &stack));
    FAILS(isokern_stack_add_files(stack, paths, 3, record, sums), ISOKERN_IO, "missing.cbf");
    CHECK(sums[0] == 9 && sums[1] == 3 && sums[2] == -1);

    uint16_t pixels[] = {4, 5, 6};
    OK(isokern_stack_add_frames(stack, TENSOR(pixels, ISOKERN_U16, 1, 1, 3), record, sums));
    CHECK(sums[0] == 15);
    OK(isokern_encode_bitshuffle(device, TENSOR(pixels, ISOKERN_U16, 3), &made));
    OK(isokern_stack_new(device, &options, &later));
    OK(isokern_stack_add_files(later, paths, 1, NULL, NULL));
    OK(isokern_stack_add_bitshuffle(later, isokern_buffer_tensor(made), 1, ISOKERN_U16, 2,
                                    (int64_t[]){1, 3}, NULL, NULL));
    isokern_buffer_free(made);
    OK(isokern_stack_merge(stack, later));

    OK(isokern_stack_read(stack, "sum", NULL, &made));
    HOLDS(made, ISOKERN_U64, uint64_t, 23, 16, 12);
    double mean[3];
    OK(isokern_stack_read(stack, "mean", TENSOR(mean, ISOKERN_F64, 1, 3), NULL));
    CHECK(mean[2] == 6);
    isokern_stack_free(later);
    isokern_stack_free(stack);
}

void test_files(void) {
    a_file_comes_back_with_its_header();
    each_fault_of_a_file_has_its_status();
    a_series_comes_from_files_arrays_and_chunks();
}
