// What the tests share. Each file has one group of them, and main.c runs all on one device.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <isokern.h>

extern isokern_device *device;

void test_arguments(void), test_files(void), test_operations(void);

void fail(const char *file, int line, const char *what);
bool holds(isokern_buffer *buffer, isokern_dtype dtype, const void *expected, size_t size);

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == ISOKERN_OK)

// The call gives this status, and a message that contains `words`.
#define FAILS(call, status, words) CHECK((call) == status && strstr(isokern_last_error(), words))

// The buffer has these elements of a C type. It is freed.
#define HOLDS(buffer, dtype, type, ...)                                                            \
    CHECK(holds(buffer, dtype, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))

// A pointer to the description of a row-major array, whose shape follows.
#define TENSOR(data, dtype, ...)                                                                   \
    ((isokern_tensor[]){isokern_host_tensor(data, dtype, sizeof((int64_t[]){__VA_ARGS__}) / 8,     \
                                            (int64_t[]){__VA_ARGS__})})
