// Finds where the first token of each segment starts, and tallies each work-group's span.
//
// That place, the segment's entry, depends on every byte before it: a stream can be all escapes.
// But there are only 15 entries, so a stretch of bytes is summed up by the entry that it gives the
// next stretch for each of its own. These maps compose, and can be scanned.

// Nibble `i` is the exit for entry `i`.
typedef u64 Map;
#define IDENTITY 0xfedcba9876543210ul

u32 exit_for(Map map, u32 entry) {
    return map >> 4 * entry & 15;
}

Map always(u32 exit) {
    return exit * 0x1111111111111111ul;
}

// Real data forgets its entry within a few tokens, so most maps are constant.
bool is_constant(Map map) {
    return map == always(exit_for(map, 0));
}

Map compose(Map first, Map then) {
    if (is_constant(then)) return then;
    if (is_constant(first)) return always(exit_for(then, exit_for(first, 0)));
    Map map = 0;
    for (u32 entry = 0; entry < 16; entry++) {
        map |= (Map)exit_for(then, exit_for(first, entry)) << 4 * entry;
    }
    return map;
}

DEFINE_GROUP_SCAN(scan_maps, Map, compose, IDENTITY)

// Works backwards, as a token has the exit of the one after it.
Map map_segment(Stream stream, u64 index) {
    Segment segment;
    if (load_plain(stream, index, &segment)) return always(0);
    Map map = IDENTITY;
    for (int i = SEGMENT - 1; i >= 0; i--) {
        u64 delta;
        map = map << 4 | exit_for(map, read_token(stream, index * SEGMENT + i, &delta) - 1);
    }
    return map;
}

// Maps each span of segments, from its end, until the bytes before no longer matter.
KERNEL void map_spans(__global const u8 *bytes, u64 size, u32 has_wide_tokens, u64 span,
                      __global Map *maps) {
    SHARED Map scratch[GROUP_SIZE];
    const Stream stream = {bytes, size, has_wide_tokens};
    Map map = IDENTITY;
    for (u64 left = span; left > 0 && !is_constant(map); left -= GROUP_SIZE) {
        const u64 index = get_group_id(0) * span + left - GROUP_SIZE + get_local_id(0);
        Map tile;
        scan_maps(map_segment(stream, index), scratch, &tile);
        map = compose(tile, map);
    }
    if (get_local_id(0) == 0) maps[get_group_id(0)] = map;
}

// Stores the entry of each segment and the tally of each span, and clears `decoded`.
KERNEL void tally_spans(__global const u8 *bytes, u64 size, u32 has_wide_tokens, u64 span,
                        __global const Map *maps, __global u8 *entries, __global Tally *tallies,
                        __global ulong2 *decoded) {
    SHARED Map map_scratch[GROUP_SIZE];
    SHARED Tally tally_scratch[GROUP_SIZE];
    const Stream stream = {bytes, size, has_wide_tokens};

    Map map = IDENTITY, before;
    const uint2 earlier = earlier_groups();
    for (u32 group = earlier.x; group < earlier.y; group++) map = compose(map, maps[group]);
    scan_maps(map, map_scratch, &before);

    u32 tile_entry = exit_for(before, 0);
    Tally tally = NO_TOKENS, total;
    for (u64 done = 0; done < span; done += GROUP_SIZE) {
        const u64 index = get_group_id(0) * span + done + get_local_id(0);
        Map tile;
        const Map in_tile = scan_maps(map_segment(stream, index), map_scratch, &tile);
        const u32 entry = exit_for(in_tile, tile_entry);
        entries[index] = entry;
        tally = add_tallies(tally, tally_segment(stream, index, entry));
        tile_entry = exit_for(tile, tile_entry);
    }
    scan_tallies(tally, tally_scratch, &total);
    if (get_local_id(0) == 0) tallies[get_group_id(0)] = total;
    if (get_global_id(0) == 0) *decoded = make_ulong2(0, 0);
}
