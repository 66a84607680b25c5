// The fastest way found to read, fill and copy memory: 16 bytes a work-item, coalesced.

#define EACH(i, count) for (size_t i = get_global_id(0); i < (count); i += get_global_size(0))

kernel void read_all(global const uint4 *from, global uint4 *to, ulong count) {
    uint4 seen = 0;
    EACH(i, count) seen |= from[i];
    // Never true of the test pattern, which the compiler cannot know.
    if ((seen.x | seen.y | seen.z | seen.w) == 0x5eed) to[0] = seen;
}

kernel void fill_all(global const uint4 *from, global uint4 *to, ulong count) {
    EACH(i, count) to[i] = (uint4)((uint)i);
}

kernel void copy_all(global const uint4 *from, global uint4 *to, ulong count) {
    EACH(i, count) to[i] = from[i];
}
