// Usage: tests DEVICE. It writes files in the current folder.

#include "check.h"

isokern_device *device;

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, what, isokern_last_error());
    exit(EXIT_FAILURE);
}

bool holds(isokern_buffer *buffer, isokern_dtype dtype, const void *expected, size_t size) {
    const isokern_tensor *own = isokern_buffer_tensor(buffer);
    size_t actual = dtype.bits / 8;
    for (int axis = 0; axis < own->ndim; axis++) actual *= (size_t)own->shape[axis];
    void *elements = malloc(actual);
    isokern_tensor copy = isokern_host_tensor(elements, dtype, own->ndim, own->shape);
    bool same = isokern_copy(own, &copy) == ISOKERN_OK && actual == size &&
                !memcmp(elements, expected, size);
    free(elements);
    isokern_buffer_free(buffer);
    return same;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    OK(isokern_device_open(argv[1], &device));
    test_arguments();
    test_operations();
    test_files();
    printf("isokern %s passed on %s\n", isokern_version(), isokern_device_name(device));
    isokern_device_free(device);
    return EXIT_SUCCESS;
}
