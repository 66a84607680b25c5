// How arrays, options and results cross the boundary, and what is refused there.

#include "check.h"

static int16_t values[] = {1, 2, 3, 4, 5, 6};

static void null_pointers_are_errors(void) {
    isokern_number sum;
    isokern_device *other = device;
    FAILS(isokern_sum(NULL, TENSOR(values, ISOKERN_I16, 6), &sum), ISOKERN_INVALID, "`device`");
    FAILS(isokern_sum(device, NULL, &sum), ISOKERN_INVALID, "`array`");
    FAILS(isokern_sum(device, TENSOR(values, ISOKERN_I16, 6), NULL), ISOKERN_INVALID, "`sum`");
    FAILS(isokern_sum(device, TENSOR(NULL, ISOKERN_I16, 6), &sum), ISOKERN_INVALID, "address");
    OK(isokern_sum(device, TENSOR(NULL, ISOKERN_I16, 0), &sum));
    FAILS(isokern_device_open(NULL, &other), ISOKERN_INVALID, "`name`");
    CHECK(!other);
    FAILS(isokern_device_open("opencl:99", &other), ISOKERN_NO_DEVICE, "");
    isokern_device_free(NULL);
    isokern_buffer_free(NULL);
}

static void a_bad_tensor_is_an_error(void) {
    isokern_number sum;
    isokern_tensor good = *TENSOR(values, ISOKERN_I16, 2, 3), bad;
#define REFUSED(change, words)                                                                     \
    (bad = good, change, FAILS(isokern_sum(device, &bad, &sum), ISOKERN_INVALID, words))
    REFUSED(bad.dtype.code = 5, "code 5");
    REFUSED(bad.dtype.lanes = 4, "4 lanes");
    REFUSED(bad.ndim = -1, "not -1");
    REFUSED(bad.ndim = 33, "not 33");
    REFUSED(bad.shape = NULL, "null");
    REFUSED(bad.shape = ((int64_t[]){2, -3}), "[2, -3]");
    FAILS(isokern_sum(device, TENSOR(values, ISOKERN_I16, INT64_MAX, 3), &sum),
          ISOKERN_OUT_OF_MEMORY, "overflows");
    REFUSED(bad.strides = ((int64_t[]){INT64_MAX, 1}), "overflows");
    REFUSED(bad.byte_offset = 1, "address");
    REFUSED(bad.device.device_type = 2, "device type 2");
    FAILS(isokern_find(device, &good, (isokern_number){.kind = 9}, &(int64_t){0}), ISOKERN_INVALID,
          "9");
}

static void strides_may_have_any_sign(void) {
    isokern_tensor turned = *TENSOR(values, ISOKERN_I16, 3, 2);
    turned.strides = (int64_t[]){-1, 3};
    turned.byte_offset = 2 * sizeof *values;
    isokern_buffer *copy;
    OK(isokern_upload(device, &turned, &copy));
    HOLDS(copy, ISOKERN_I16, int16_t, 3, 6, 2, 5, 1, 4);
}

static void an_output_is_filled_unless_it_overlaps(void) {
    int32_t pixels[] = {4, 8}, filled[3] = {0};
    const isokern_tensor *input = TENSOR(pixels, ISOKERN_I32, 1, 2);
    isokern_tensor out = *TENSOR(filled, ISOKERN_I32, 1, 2);
    isokern_buffer *result;
    out.strides = (int64_t[]){1, 2};
    OK(isokern_dwt(device, input, "haar", 1, NULL, &out, NULL));
    CHECK(filled[0] == 6 && filled[1] == 0 && filled[2] == 4);
    FAILS(isokern_dwt(device, input, "haar", 1, NULL, &out, &result), ISOKERN_INVALID,
          "exactly one");
    CHECK(!result);
    FAILS(isokern_dwt(device, input, "haar", 1, NULL, NULL, NULL), ISOKERN_INVALID, "exactly one");
    FAILS(isokern_dwt(device, input, "haar", 1, NULL, input, NULL), ISOKERN_INVALID,
          "overlaps an input");
    out.strides = (int64_t[]){1, 0};
    FAILS(isokern_dwt(device, input, "haar", 1, NULL, &out, NULL), ISOKERN_INVALID,
          "elements overlap");

    OK(isokern_zeros(device, ISOKERN_I32, 2, input->shape, &result));
    const isokern_tensor *resident = isokern_buffer_tensor(result);
    OK(isokern_dwt(device, input, "haar", 1, NULL, resident, NULL));
    FAILS(isokern_idwt(device, resident, "haar", 1, NULL, resident, NULL), ISOKERN_INVALID,
          "overlaps");
    HOLDS(result, ISOKERN_I32, int32_t, 6, 4);
}

static void options_may_be_older_or_newer(void) {
    const isokern_tensor *array = TENSOR(values, ISOKERN_I16, 6);
    isokern_statistics stats;
    struct {
        isokern_stats_options known;
        int64_t added;
    } options = {
        {.size = sizeof options, .min_valid = isokern_int(2), .max_valid = isokern_real(4.5)}, 0};
    OK(isokern_stats(device, array, &options.known, &stats));
    CHECK(stats.count == 3);
    options.added = 1;
    FAILS(isokern_stats(device, array, &options.known, &stats), ISOKERN_INVALID, "does not have");
    options.known.size = offsetof(isokern_stats_options, max_valid);
    OK(isokern_stats(device, array, &options.known, &stats));
    CHECK(stats.count == 5);
    options.known.size = 0;
    FAILS(isokern_stats(device, array, &options.known, &stats), ISOKERN_INVALID, "sizeof");
}

static void integers_stay_exact(void) {
    uint64_t large[] = {UINT64_MAX - 1, 1, 1};
    isokern_number sum;
    OK(isokern_sum(device, TENSOR(large, ISOKERN_U64, 2), &sum));
    CHECK(sum.kind == ISOKERN_UNSIGNED && (uint64_t)sum.integer == UINT64_MAX);
    OK(isokern_sum(device, TENSOR(large, ISOKERN_U64, 3), &sum));
    CHECK(sum.kind == ISOKERN_REAL && sum.real == 0x1p64);
    int64_t index;
    OK(isokern_find(device, TENSOR(large, ISOKERN_U64, 3), isokern_uint(UINT64_MAX), &index));
    CHECK(index == -1);
}

static void a_buffer_outlives_its_device(void) {
    isokern_device *own;
    isokern_buffer *buffer;
    OK(isokern_device_open_cpu(1, &own));
    FAILS(isokern_zeros(own, ISOKERN_U8, 1, (int64_t[]){INT64_MAX / 2}, &buffer),
          ISOKERN_OUT_OF_MEMORY, "");
    OK(isokern_upload(own, TENSOR(values, ISOKERN_I16, 2), &buffer));
    OK(isokern_device_release_scratch(own));
    isokern_device_free(own);
    CHECK(isokern_buffer_tensor(buffer)->device.device_type == ISOKERN_HOST);
    CHECK(((int16_t *)isokern_buffer_tensor(buffer)->data)[1] == 2);
    isokern_buffer_free(buffer);
}

void test_arguments(void) {
    null_pointers_are_errors();
    a_bad_tensor_is_an_error();
    strides_may_have_any_sign();
    an_output_is_filled_unless_it_overlaps();
    options_may_be_older_or_newer();
    integers_stay_exact();
    a_buffer_outlives_its_device();
}
