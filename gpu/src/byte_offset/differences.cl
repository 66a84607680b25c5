// Measures and writes the tokens for the differences between neighbours. The host defines T, the
// pixels' type, and RUN, the consecutive pixels that a work-item takes at a time.

i64 delta_at(__global const T *pixels, u64 index) {
    const u64 difference = (u64)pixels[index] - (index > 0 ? (u64)pixels[index - 1] : 0);
    return T_BYTES == 4 ? as_int((u32)difference) : as_long(difference);
}

u32 token_length(i64 delta, u32 has_wide_tokens) {
    const u64 magnitude = abs(delta);
    if (magnitude <= SCHAR_MAX) return 1;
    if (magnitude <= SHRT_MAX) return 3;
    return magnitude <= INT_MAX || !has_wide_tokens ? 7 : 15;
}

// The first half of a token, rounded down, is the start of `80 00 80 00 00 00 80`.
void write_token(i64 delta, u32 length, __global u8 *token) {
    const u32 escapes = length / 2;
    for (u32 i = 0; i < escapes; i++) token[i] = 0x80000000800080ul >> 8 * i;
    for (u32 i = escapes; i < length; i++) token[i] = (u64)delta >> 8 * (i - escapes);
}

DEFINE_GROUP_SCAN(scan_least, u64, min, ULONG_MAX)

// Stores the bytes of each span's tokens, and its first pixel whose delta is -2^31, or ULONG_MAX.
KERNEL void measure(__global const T *pixels, u64 len, u32 has_wide_tokens, u64 span,
                    __global ulong2 *measures) {
    SHARED u64 scratch[GROUP_SIZE];
    const u64 first = get_group_id(0) * span, end = min(first + span, len);
    u64 bytes = 0, ambiguous = ULONG_MAX;
    for (u64 i = first + get_local_id(0); i < end; i += GROUP_SIZE) {
        const i64 delta = delta_at(pixels, i);
        bytes += token_length(delta, has_wide_tokens);
        if (delta == INT_MIN) ambiguous = min(ambiguous, i);
    }
    group_scan_u64(bytes, scratch, &bytes);
    scan_least(ambiguous, scratch, &ambiguous);
    if (get_local_id(0) == 0) measures[get_group_id(0)] = make_ulong2(bytes, ambiguous);
}

// Writes each span's tokens from its offset.
KERNEL void write_tokens(__global const T *pixels, u64 len, u32 has_wide_tokens, u64 span,
                         __global const u64 *offsets, __global u8 *bytes) {
    SHARED u32 scratch[GROUP_SIZE];
    u64 offset = offsets[get_group_id(0)];
    for (u64 done = 0; done < span; done += GROUP_SIZE * RUN) {
        const u64 first = get_group_id(0) * span + done + get_local_id(0) * RUN;
        const u64 end = min(first + RUN, len);
        u32 own = 0, total;
        for (u64 i = first; i < end; i++) own += token_length(delta_at(pixels, i), has_wide_tokens);

        u64 at = offset + group_scan_u32(own, scratch, &total);
        for (u64 i = first; i < end; i++) {
            const i64 delta = delta_at(pixels, i);
            const u32 length = token_length(delta, has_wide_tokens);
            write_token(delta, length, bytes + at);
            at += length;
        }
        offset += total;
    }
}
