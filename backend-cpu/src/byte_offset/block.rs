//! Finds the `80` bytes of a block.

use wide::u8x16;

use super::token::ESCAPE;

/// The bytes in a block: one for each bit of a mask.
pub(super) const BLOCK: usize = 64;

#[inline(always)]
pub(super) fn has_escape(block: &[u8; BLOCK]) -> bool {
    let [a, b, c, d] = compare(block);
    (a | b | c | d).any()
}

/// A bit for each `80` byte, from the lowest.
#[inline(always)]
pub(super) fn escape_bits(block: &[u8; BLOCK]) -> u64 {
    (compare(block).iter().rev()).fold(0, |bits, lanes| bits << 16 | u64::from(lanes.to_bitmask()))
}

#[inline(always)]
fn compare(block: &[u8; BLOCK]) -> [u8x16; 4] {
    let mut vectors: [u8x16; 4] = bytemuck::cast(*block);
    for vector in &mut vectors {
        *vector = vector.simd_eq(u8x16::splat(ESCAPE));
    }
    vectors
}
