// Decodes one block in each work-group. The host defines T, the unsigned type of an element's size,
// and LOCAL_BYTES: the local memory for a block's bit planes, or 0 to keep them in global memory.

// A block, or the tail of a chunk if it has under 8 elements. `mod.rs` has the same struct.
typedef struct {
    u64 first_byte;
    u64 first_element;
    u32 bytes;
    u32 elements;
} Block;

#if LOCAL_BYTES
#define PLANES LOCAL
#define FENCE CLK_LOCAL_MEM_FENCE
#else
#define PLANES __global
#define FENCE CLK_GLOBAL_MEM_FENCE
#endif

// The compressed bytes that are left, and whether they have broken a rule.
typedef struct {
    __global const u8 *next;
    u32 left;
    bool is_corrupt;
} Reader;

INLINE u32 read_byte(Reader *reader) {
    if (reader->left == 0) {
        reader->is_corrupt = true;
        return 0;
    }
    reader->left--;
    return *reader->next++;
}

// Half of a token, with the bytes that extend it.
INLINE u64 read_length(Reader *reader, u32 half_token) {
    u64 length = half_token;
    for (u32 more = half_token == 15 ? 255 : 0; more == 255; length += more) more = read_byte(reader);
    return length;
}

// Expands an LZ4 block, and tells whether it gave exactly `size` bytes.
//
// Every work-item reads every token, so all take the same path, and they share each copy. A match
// that overlaps itself repeats its first `offset` bytes, so it reads only what came before it.
INLINE bool expand(Reader reader, PLANES u8 *planes, u32 size) {
    u32 filled = 0;
    bool goes_on;
    do {
        const u32 token = read_byte(&reader);
        u64 length = read_length(&reader, token >> 4);
        reader.is_corrupt |= length > reader.left || length > size - filled;
        const u32 literals = reader.is_corrupt ? 0 : (u32)length;
        for (u64 i = get_local_id(0); i < literals; i += GROUP_SIZE) planes[filled + i] = reader.next[i];
        reader.next += literals;
        reader.left -= literals;
        filled += literals;

        u32 offset = 1;
        length = 0;
        if (reader.left > 0) {
            offset = read_byte(&reader);
            offset |= read_byte(&reader) << 8;
            length = 4 + read_length(&reader, token & 15);
            reader.is_corrupt |= offset == 0 || offset > filled || length > size - filled;
        }
        goes_on = length > 0 && !reader.is_corrupt;
        const u32 matched = goes_on ? (u32)length : 0;
        barrier(FENCE);
        for (u64 i = get_local_id(0); i < matched; i += GROUP_SIZE) {
            const u32 from = offset == 1 ? 0 : i < offset ? (u32)i : (u32)i % offset;
            planes[filled + i] = planes[filled - offset + from];
        }
        filled += matched;
    } while (goes_on);
    return filled == size && !reader.is_corrupt;
}

// Transposes 8 × 8 bits, a row to a byte, by swapping ever larger squares across the diagonal.
INLINE u64 transpose_bits(u64 bits) {
    u64 change = (bits ^ bits >> 7) & (u64)0x00aa00aa00aa00aa;
    bits ^= change ^ change << 7;
    change = (bits ^ bits >> 14) & (u64)0x0000cccc0000cccc;
    bits ^= change ^ change << 14;
    change = (bits ^ bits >> 28) & (u64)0x00000000f0f0f0f0;
    return bits ^ change ^ change << 28;
}

// Makes eight elements from one byte of each plane.
INLINE void join_planes(PLANES const u8 *planes, u32 plane, __global T *elements, bool is_aligned) {
    union {
        T elements[8];
        uint2 words[sizeof(T)];
    } eight;
    UNROLLED for (int i = 0; i < 8; i++) eight.elements[i] = 0;
    UNROLLED for (u32 byte = 0; byte < sizeof(T); byte++) {
        u64 bits = 0;
        UNROLLED for (u32 bit = 0; bit < 8; bit++) bits |= (u64)planes[(8 * byte + bit) * plane] << 8 * bit;
        bits = transpose_bits(bits);
        UNROLLED for (int i = 0; i < 8; i++) eight.elements[i] |= (T)((bits >> 8 * i & 255) << 8 * byte);
    }
    if (is_aligned) {
        UNROLLED for (u32 i = 0; i < sizeof(T); i++) ((__global uint2 *)elements)[i] = eight.words[i];
    } else {
        UNROLLED for (int i = 0; i < 8; i++) elements[i] = eight.elements[i];
    }
}

// `spill` has room for the planes of all blocks, unless they fit local memory.
KERNEL void decode_blocks(__global const u8 *bytes, __global const Block *blocks, __global u8 *spill,
                          __global T *output, __global u8 *is_corrupt) {
    const Block block = blocks[get_group_id(0)];
    const u32 size = block.elements * sizeof(T), plane = block.elements / 8;
    __global T *elements = output + block.first_element;
#if LOCAL_BYTES
    SHARED u8 planes[LOCAL_BYTES];
#else
    __global u8 *planes = spill + (block.first_element - blocks[0].first_element) * sizeof(T);
#endif

    // A tail takes the same path past the barriers, with nothing to read.
    const bool is_tail = plane == 0;
    const Reader reader = {bytes + block.first_byte, is_tail ? 0 : block.bytes, false};
    const bool is_whole = expand(reader, planes, size);
    if (get_local_id(0) == 0) is_corrupt[get_group_id(0)] = !is_whole && !is_tail;

    if (is_whole) {
        const bool is_aligned = block.first_element * sizeof(T) % 8 == 0;
        for (u32 i = get_local_id(0); i < plane; i += GROUP_SIZE) {
            join_planes(planes + i, plane, elements + 8 * i, is_aligned);
        }
    } else if (is_tail) {
        for (u32 i = get_local_id(0); i < size; i += GROUP_SIZE) {
            ((__global u8 *)elements)[i] = reader.next[i];
        }
    }
}
