//! Finds a stream's tokens a block of bytes at a time.
//!
//! A branch for each token would miss on every other pixel of a noisy frame. Here a block's tokens
//! come from the bit mask of its `80` bytes, so that branches depend only on the kind of block.

use isokern_core::byte_offset::Dialect;
use wide::u8x16;

use super::token::{self, ESCAPE};

/// The bytes in a block: one for each bit of a mask.
pub(super) const BLOCK: usize = 64;

/// A block, and the end of a 3-byte token that starts on its last byte.
type Window = [u8; BLOCK + 2];

/// Takes a stream's deltas in order.
pub(super) trait Sink {
    /// How many more it can take.
    fn room(&self) -> usize;

    /// Takes a block of 1-byte tokens.
    fn plain(&mut self, block: &[u8; BLOCK]);

    /// Takes the elements of `deltas` whose bits are set in `starts`.
    fn mixed(&mut self, deltas: &[i16; BLOCK], starts: u64);

    /// Takes one delta.
    fn single(&mut self, delta: i64);
}

/// Feeds `sink` the whole tokens that start from `at` and before `stop`, while it has room.
/// Returns where the next token starts.
#[inline(always)]
pub(super) fn parse(
    bytes: &[u8],
    mut at: usize,
    stop: usize,
    dialect: Dialect,
    sink: &mut impl Sink,
) -> usize {
    loop {
        while at + BLOCK <= stop
            && sink.room() >= BLOCK
            && let Some(window) = bytes[at..].first_chunk()
            && let Some(len) = parse_block(window, sink)
        {
            at += len;
        }
        let block_end = stop.min(at + BLOCK);
        while at < block_end {
            match token::read(&bytes[at..], dialect) {
                Some((delta, len)) if sink.room() > 0 => {
                    sink.single(delta);
                    at += len;
                }
                _ => return at,
            }
        }
        if at >= stop {
            return at;
        }
    }
}

/// Feeds `sink` the tokens that start in a block and returns their length, unless one of them is
/// longer than 3 bytes.
#[inline(always)]
fn parse_block(window: &Window, sink: &mut impl Sink) -> Option<usize> {
    let block = shifted(window, 0);
    if !has_escape(block) {
        sink.plain(block);
        return Some(BLOCK);
    }
    let candidates = positions(block, ESCAPE);
    let escapes = without_payloads(candidates);
    if escapes & positions(shifted(window, 1), 0) & positions(shifted(window, 2), ESCAPE) != 0 {
        return None;
    }
    let mut deltas = [0; BLOCK];
    for (i, delta) in deltas.iter_mut().enumerate() {
        let long = i16::from(window[i + 1]) | i16::from(window[i + 2]) << 8;
        let short = i16::from(window[i] as i8);
        *delta = if window[i] == ESCAPE { long } else { short };
    }
    sink.mixed(&deltas, !payloads(escapes));
    // An escape on the last byte but one overhangs by 1, and on the last byte by 2.
    Some(BLOCK + (escapes >> (BLOCK - 2)) as usize)
}

/// The two bytes after each escape.
#[inline(always)]
fn payloads(escapes: u64) -> u64 {
    escapes << 1 | escapes << 2
}

/// Drops the `80` bytes that belong to another token.
///
/// The first that follows another within two bytes is one, since nothing hides those before it.
#[inline(always)]
fn without_payloads(mut candidates: u64) -> u64 {
    loop {
        let hidden = candidates & payloads(candidates);
        if hidden == 0 {
            return candidates;
        }
        candidates ^= hidden & hidden.wrapping_neg();
    }
}

#[inline(always)]
fn shifted(window: &Window, by: usize) -> &[u8; BLOCK] {
    window[by..].first_chunk().expect("a shift of at most 2")
}

/// All ones in each byte of the block that equals `byte`.
#[inline(always)]
fn matches(block: &[u8; BLOCK], byte: u8) -> [u8x16; 4] {
    let mut quarters: [u8x16; 4] = bytemuck::cast(*block);
    for quarter in &mut quarters {
        *quarter = quarter.simd_eq(u8x16::splat(byte));
    }
    quarters
}

#[inline(always)]
fn has_escape(block: &[u8; BLOCK]) -> bool {
    let [a, b, c, d] = matches(block, ESCAPE);
    (a | b | c | d).any()
}

/// A bit for each byte of the block that equals `byte`.
#[inline(always)]
fn positions(block: &[u8; BLOCK], byte: u8) -> u64 {
    let quarters = matches(block, byte);
    (quarters.iter().rev()).fold(0, |bits, quarter| {
        bits << 16 | u64::from(quarter.to_bitmask())
    })
}
