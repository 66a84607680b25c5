//! Finds where each thread's share of a stream starts, by tallying the chunks before it.
//!
//! A chunk's first token starts in one of its first 15 bytes. The bytes just before the chunk
//! usually leave one possibility, but a stream of escapes can keep several open for ever. So each
//! chunk is tallied from every start that is still possible, and then the tallies are chained.

use std::iter;

use isokern_core::Threads;
use isokern_core::byte_offset::{Dialect, LONGEST_TOKEN};
use isokern_host::multiversioned;
use wide::{i16x8, i32x4};

use super::block::BLOCK;
use super::parse::{Deltas, Sink, parse};
use super::{CHUNK, token};

/// The bytes read before a chunk to rule starts out. Detector noise needs a quarter of them.
const RUN_UP: usize = 128;

/// A place between two tokens.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub(crate) byte: usize,
    pub(super) pixel: usize,
    /// The running value.
    pub(crate) value: i64,
}

/// The cursors at the first token of each `share` bytes, a whole number of chunks.
pub(super) fn survey(
    threads: &Threads,
    bytes: &[u8],
    dialect: Dialect,
    share: usize,
) -> Vec<Cursor> {
    let last_share = (bytes.len() - 1) / share * share;
    let chunks = threads.map((0..last_share).step_by(CHUNK), |edge| {
        possible_starts(bytes, edge, dialect)
            .map(|byte| {
                let start = Cursor {
                    byte,
                    ..Cursor::default()
                };
                (
                    byte,
                    tally(bytes, start, (edge + CHUNK, usize::MAX), dialect),
                )
            })
            .collect::<Vec<_>>()
    });
    let ends = chunks.iter().scan(Cursor::default(), |cursor, tallies| {
        let (_, tally) = tallies.iter().find(|(start, _)| *start == cursor.byte)?;
        cursor.byte = tally.byte;
        cursor.add(tally.pixel, tally.value);
        Some(*cursor)
    });
    iter::once(Cursor::default())
        .chain(ends)
        .step_by(share / CHUNK)
        .collect()
}

/// The cursors at every `strip` pixels, if the stream is exactly `pixels` tokens of the
/// specification's dialect.
pub(crate) fn strips(bytes: &[u8], pixels: usize, strip: usize) -> Option<Vec<Cursor>> {
    let (mut cursors, mut cursor) = (Vec::new(), Cursor::default());
    while cursor.pixel < pixels {
        cursors.push(cursor);
        let end = pixels.min(cursor.pixel + strip);
        cursor = tally(bytes, cursor, (bytes.len(), end), Dialect::Specification);
        if cursor.pixel < end {
            return None;
        }
    }
    (cursor.byte == bytes.len()).then_some(cursors)
}

/// Every place where the first token at or after `edge` may start.
fn possible_starts(bytes: &[u8], edge: usize, dialect: Dialect) -> impl Iterator<Item = usize> {
    let from = edge.saturating_sub(RUN_UP);
    // Bit `i` says that a token may start `i` bytes ahead.
    let anywhere: u32 = if from == 0 {
        1
    } else {
        (1 << LONGEST_TOKEN) - 1
    };
    let ahead = (from..edge).fold(anywhere, |ahead, at| {
        let token = (ahead & 1 == 1).then(|| token::read(&bytes[at..], dialect));
        (ahead | token.flatten().map_or(0, |(_, len)| 1 << len)) >> 1
    });
    (0..LONGEST_TOKEN)
        .filter(move |i| ahead >> i & 1 == 1)
        .map(move |i| edge + i)
}

/// Moves a cursor past the tokens that start before a byte, but no further than a pixel.
#[multiversioned]
fn tally(bytes: &[u8], cursor: Cursor, (stop, pixels): (usize, usize), dialect: Dialect) -> Cursor {
    let mut tally = Tally { cursor, pixels };
    let byte = parse(bytes, cursor.byte, stop, dialect, &mut tally);
    Cursor {
        byte,
        ..tally.cursor
    }
}

impl Cursor {
    #[inline(always)]
    fn add(&mut self, pixels: usize, sum: i64) {
        self.pixel += pixels;
        self.value = self.value.wrapping_add(sum);
    }
}

/// Counts and sums tokens, up to a number of pixels.
struct Tally {
    cursor: Cursor,
    pixels: usize,
}

impl Sink for Tally {
    #[inline(always)]
    fn room(&self) -> usize {
        self.pixels - self.cursor.pixel
    }

    #[inline(always)]
    fn plain(&mut self, run: &[[u8; BLOCK]]) {
        // Each column of the run sums within 16 bits.
        let mut columns = [0i16; BLOCK];
        for block in run {
            for (column, &byte) in columns.iter_mut().zip(block) {
                *column += i16::from(byte as i8);
            }
        }
        let sum: i32 = columns.iter().map(|&column| i32::from(column)).sum();
        self.cursor.add(run.len() * BLOCK, sum.into());
    }

    #[inline(always)]
    fn mixed(&mut self, deltas: &Deltas, starts: u64) {
        let bits = i16x8::from([1, 2, 4, 8, 16, 32, 64, 128]);
        let mut sums = i32x4::ZERO;
        for (&deltas, starts) in deltas.as_chunks::<8>().0.iter().zip(starts.to_le_bytes()) {
            let minus_ones = (i16x8::splat(starts.into()) & bits).simd_eq(bits);
            sums -= i16x8::from(deltas).dot(minus_ones);
        }
        self.cursor
            .add(starts.count_ones() as usize, sums.reduce_add().into());
    }

    #[inline(always)]
    fn single(&mut self, delta: i64) {
        self.cursor.add(1, delta);
    }
}
