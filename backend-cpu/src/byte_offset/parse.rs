//! Finds a stream's tokens a block of bytes at a time.
//!
//! A branch for each token would miss on every other pixel of a noisy frame. Here a block's tokens
//! come from the bit mask of its `80` bytes, so that branches depend only on the kind of block.

use isokern_core::byte_offset::Dialect;
use isokern_host::Cache;

use super::block::{BLOCK, escape_bits, has_escape};
use super::token::{self, ESCAPE};

/// The most 1-byte tokens that a sink gets at once. Its working copies of them stay in L1.
pub(super) const LONGEST_RUN: usize = 16 * BLOCK;

/// A block, and the end of a 3-byte token that starts on its last byte.
type Window = [u8; BLOCK + 2];

/// The delta of a token that would start on each byte of a block, and then a zero.
pub(super) type Deltas = [i16; BLOCK + 1];

/// Takes a stream's deltas in order.
pub(super) trait Sink {
    /// How many more it can take.
    fn room(&self) -> usize;

    /// Takes a run of blocks of 1-byte tokens.
    fn plain(&mut self, run: &[[u8; BLOCK]]);

    /// Takes the `deltas` whose bits are set in `starts`. There is room for a whole block.
    fn mixed(&mut self, deltas: &Deltas, starts: u64);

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
    while at < stop {
        let reach = (stop - at).min(sink.room()).min(LONGEST_RUN);
        let (blocks, _) = bytes[at..][..reach].as_chunks();
        let plain = blocks.iter().take_while(|block| !has_escape(block)).count();
        // A series reads more streams in turn than the processor can follow by itself.
        Cache::L2.prefetch_ahead(&bytes[at..][..(plain * BLOCK).max(1)]);
        if plain > 0 {
            sink.plain(&blocks[..plain]);
            at += plain * BLOCK;
        } else if reach >= BLOCK
            && let Some(window) = bytes[at..].first_chunk()
            && let Some(len) = parse_mixed(window, sink)
        {
            at += len;
        } else {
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
        }
    }
    at
}

/// Feeds `sink` the tokens that start in a block and returns their length, if [`short_escapes`]
/// finds them.
#[inline(always)]
fn parse_mixed(window: &Window, sink: &mut impl Sink) -> Option<usize> {
    let escapes = short_escapes(window)?;
    let mut deltas = [0; BLOCK + 1];
    for (i, delta) in deltas[..BLOCK].iter_mut().enumerate() {
        let long = i16::from(window[i + 1]) | i16::from(window[i + 2]) << 8;
        let short = i16::from(window[i] as i8);
        *delta = if window[i] == ESCAPE { long } else { short };
    }
    sink.mixed(&deltas, !payloads(escapes));
    Some(BLOCK + overhang(escapes))
}

/// The `80` bytes of a block that start a token, unless one of those tokens has `80` for its third
/// byte too, as every token of more than 3 bytes does.
#[inline(always)]
fn short_escapes(window: &Window) -> Option<u64> {
    let mut escapes = escape_bits(window.first_chunk()?);
    // The first `80` within two bytes of another is a payload, as nothing hides the ones before it.
    while let hidden @ 1.. = escapes & payloads(escapes) {
        let first = hidden & hidden.wrapping_neg();
        if first & escapes << 2 != 0 {
            return None;
        }
        escapes ^= first;
    }
    let beyond =
        usize::from(window[BLOCK] == ESCAPE) | usize::from(window[BLOCK + 1] == ESCAPE) << 1;
    (overhang(escapes) & beyond == 0).then_some(escapes)
}

/// The two bytes after each escape.
#[inline(always)]
fn payloads(escapes: u64) -> u64 {
    escapes << 1 | escapes << 2
}

/// How far the last token passes the block's end: 2 from the last byte, 1 from the one before.
#[inline(always)]
fn overhang(escapes: u64) -> usize {
    (escapes >> (BLOCK - 2)) as usize
}
