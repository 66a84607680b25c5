/* A C library that calls OpenCL, for own_opencl.rs. */

int clGetPlatformIDs(unsigned room, void **platforms, unsigned *count);

unsigned count_platforms(void) {
    unsigned count = 0;
    return clGetPlatformIDs(0, 0, &count) == 0 ? count : 0;
}
