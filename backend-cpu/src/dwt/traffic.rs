//! Keeps memory busy while a tile is lifted, for levels too large to stay in cache.

use std::ops::Range;

use bytemuck::bytes_of;
use isokern_core::Element;
use isokern_host::stream::{self, LINE, Stream, prefetch};

/// Prefetches a coming row, a piece before each step. All at once, the prefetches would stall.
#[derive(Default)]
pub(super) struct ReadAhead<'a> {
    parts: [&'a [u8]; 2],
    piece: usize,
}

impl<'a> ReadAhead<'a> {
    /// Spreads the two parts of a row over `steps` calls of [`advance`](Self::advance).
    #[inline(always)]
    pub(super) fn new(parts: [&'a [u8]; 2], steps: usize) -> Self {
        let lines = parts[0].len().max(parts[1].len()).div_ceil(LINE);
        let piece = lines.div_ceil(steps.max(1)) * LINE;
        Self { parts, piece }
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        if self.piece > 0 {
            for part in &mut self.parts {
                let (piece, rest) = part.split_at(self.piece.min(part.len()));
                prefetch(piece);
                *part = rest;
            }
        }
    }
}

impl Drop for ReadAhead<'_> {
    /// Catches up after a turn with fewer steps than most.
    #[inline(always)]
    fn drop(&mut self) {
        prefetch(self.parts[0]);
        prefetch(self.parts[1]);
    }
}

/// A tile's part of a row that it is about to write.
pub(super) struct Destination<'a, T> {
    to: &'a mut [T],
    /// How many of the tile's own first samples it leaves to the tile before.
    late: usize,
    streamed: bool,
}

impl<'a, T: Element> Destination<'a, T> {
    /// Claims `part` of a block's row.
    ///
    /// Only whole cache lines can be streamed, and every store queues behind an ordinary one that
    /// misses. So tiles meet at the next line's start, and the row's own ends are prefetched.
    #[inline(always)]
    pub(super) fn new(row: &'a mut [T], part: Range<usize>, streamed: bool) -> Self {
        let Range { mut start, mut end } = part;
        if streamed && !row.is_empty() {
            let line_start = |index: usize| {
                let short = row[index..].as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
                (index + short).min(row.len())
            };
            match start {
                0 if line_start(0) > 0 => prefetch(bytes_of(&row[0])),
                _ => start = line_start(start),
            }
            end = line_start(end);
            if end == row.len() && !row.as_ptr_range().end.addr().is_multiple_of(LINE) {
                prefetch(bytes_of(&row[end - 1]));
            }
        }
        Self {
            to: &mut row[start..end],
            late: start - part.start,
            streamed,
        }
    }

    /// Writes the tile's samples, from the first of its part on, passing each through `change`.
    #[inline(always)]
    pub(super) fn write(self, stream: &Stream<'a>, from: &[T], change: impl Fn(T) -> T + Copy) {
        let from = &from[self.late..][..self.to.len()];
        if self.streamed {
            stream.map(self.to, from, change);
        } else {
            stream::map(self.to, from, change);
        }
    }
}
