// A stream as the decoding kernels see it: segments, each read by one work-item.

#define SEGMENT 16
#define LONGEST_TOKEN 15
#define ESCAPE 0x80

typedef struct {
    __global const u8 *bytes;
    u64 size;
    u32 has_wide_tokens;
} Stream;

// A number of tokens (x) and the wrapping sum of their deltas (y).
typedef ulong2 Tally;
#define NO_TOKENS make_ulong2(0, 0)
Tally add_tallies(Tally a, Tally b) { return make_ulong2(a.x + b.x, a.y + b.y); }
DEFINE_GROUP_SCAN(scan_tallies, Tally, add_tallies, NO_TOKENS)

u64 little_endian(__global const u8 *bytes, int count) {
    u64 value = 0;
    for (int i = 0; i < count; i++) value |= (u64)bytes[i] << 8 * i;
    return value;
}

// The length of the token at `at`, and its delta. A token that the stream cuts gets the longest
// length, which passes the end, so that no part of it is taken for another.
u32 read_token(Stream stream, u64 at, u64 *delta) {
    __global const u8 *token = stream.bytes + at;
    if (at + 1 > stream.size) return LONGEST_TOKEN;
    *delta = as_char(token[0]);
    if (token[0] != ESCAPE) return 1;
    if (at + 3 > stream.size) return LONGEST_TOKEN;
    *delta = as_short((u16)little_endian(token + 1, 2));
    if (*delta != (u64)SHRT_MIN) return 3;
    if (at + 7 > stream.size) return LONGEST_TOKEN;
    *delta = as_int((u32)little_endian(token + 3, 4));
    if (*delta != (u64)INT_MIN || !stream.has_wide_tokens) return 7;
    if (at + LONGEST_TOKEN <= stream.size) *delta = little_endian(token + 7, 8);
    return LONGEST_TOKEN;
}

bool is_whole_token(Stream stream, u64 at) {
    u64 delta;
    return at + LONGEST_TOKEN <= stream.size || at + read_token(stream, at, &delta) <= stream.size;
}

// A segment's bytes, for one load rather than sixteen.
typedef union {
    uint4 words;
    i8 deltas[SEGMENT];
} Segment;

// The top bit of each byte that is an escape. Adding 7f to the low bits sets it unless they are zero.
u32 escapes_in(u32 word) { return word & ~((word & 0x7f7f7f7fu) + 0x7f7f7f7fu) & 0x80808080u; }

// Loads a segment, and tells whether it is whole and free of escapes.
bool load_plain(Stream stream, u64 index, Segment *segment) {
    if ((index + 1) * SEGMENT > stream.size) return false;
    segment->words = ((__global const uint4 *)stream.bytes)[index];
    const uint4 words = segment->words;
    return (escapes_in(words.x) | escapes_in(words.y) | escapes_in(words.z) | escapes_in(words.w)) == 0;
}

// The whole tokens that start in a segment, the first of them `entry` bytes in.
Tally tally_segment(Stream stream, u64 index, u32 entry) {
    Segment segment;
    if (entry == 0 && load_plain(stream, index, &segment)) {
        i32 sum = 0;
        for (int i = 0; i < SEGMENT; i++) sum += segment.deltas[i];
        return make_ulong2(SEGMENT, (u64)sum);
    }
    Tally tally = NO_TOKENS;
    for (u64 at = index * SEGMENT + entry, delta; at < (index + 1) * SEGMENT;) {
        at += read_token(stream, at, &delta);
        if (at <= stream.size) tally = add_tallies(tally, make_ulong2(1, delta));
    }
    return tally;
}

// Shares the work-groups before this one between its work-items, in order: this item's are x..y.
uint2 earlier_groups(void) {
    const u32 count = get_group_id(0), each = (count + GROUP_SIZE - 1) / GROUP_SIZE;
    const u32 first = get_local_id(0) * each;
    return make_uint2(first, min(first + each, count));
}
