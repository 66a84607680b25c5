//! Keeps memory busy while a tile is lifted, for jobs too large to stay in cache.

use std::ops::Range;

use isokern_host::Cache;
use isokern_host::stream::{LINE, Stream};
use ndarray::iter::AxisIterMut;
use ndarray::{ArrayViewMut2, ArrayViewMut3, Axis, Ix2};

use super::rows::{copy, scatter};
use super::sample::{Sample, keep_iterations_apart};

/// Prefetches the next turn's rows, a piece before each step. All at once, the prefetches would
/// stall.
#[derive(Default)]
pub(super) struct ReadAhead<'a> {
    /// Those from `next` on are left to fetch.
    rows: Vec<&'a [u8]>,
    next: usize,
    /// How many bytes a step fetches.
    piece: usize,
}

impl<'a> ReadAhead<'a> {
    /// Finishes the last turn's rows, and spreads those that `add` lists over `steps` calls of
    /// [`advance`](Self::advance). A copy has no steps, and fetches them at once.
    #[inline(always)]
    pub(super) fn start(&mut self, steps: usize, add: impl FnOnce(&mut Vec<&'a [u8]>)) {
        self.rows.drain(..).skip(self.next).for_each(prefetch);
        add(&mut self.rows);
        if steps == 0 {
            self.rows.drain(..).for_each(prefetch);
        }
        let bytes: usize = self.rows.iter().map(|row| row.len()).sum();
        (self.next, self.piece) = (0, bytes.div_ceil(steps.max(1) * LINE) * LINE);
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        let mut left = self.piece;
        while left > 0
            && let Some(row) = self.rows.get_mut(self.next)
        {
            let piece;
            (piece, *row) = row.split_at(left.min(row.len()));
            prefetch(piece);
            left -= piece.len();
            self.next += usize::from(row.is_empty());
        }
    }
}

/// Prefetches one line in each iteration. Unrolled, this loop makes a large transform up to a sixth slower.
#[inline(always)]
fn prefetch(bytes: &[u8]) {
    for byte in bytes.iter().step_by(LINE) {
        Cache::L1.prefetch_line(byte);
        keep_iterations_apart();
    }
}

/// How a region is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stores {
    /// It is in the cache, or should stay there.
    Cached,
    /// It is in memory, but its rows are too short to stream.
    Prefetched,
    /// Past the cache.
    Streamed,
}

/// Writes a tile's part of each of a block's rows, from the top.
pub(super) struct Writer<'a, T> {
    rows: AxisIterMut<'a, T, Ix2>,
    /// The samples from a row to its counterpart in the next turn, which is prefetched.
    ahead: isize,
    /// The tile's pixels in a row.
    pixels: Range<usize>,
    stores: Stores,
}

impl<'a, T: Sample> Writer<'a, T> {
    /// `frame` is the block's part of `[y, x, channels]`, of which a turn writes `strip` rows.
    pub(super) fn new(
        frame: ArrayViewMut3<'a, T>,
        pixels: Range<usize>,
        stores: Stores,
        strip: usize,
    ) -> Self {
        let ahead = frame.stride_of(Axis(0)) * strip as isize;
        Self {
            rows: frame.into_outer_iter_mut(),
            ahead,
            pixels,
            stores,
        }
    }

    /// Where the tile's part of the next row goes.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Destination<'a, T> {
        let row = self
            .rows
            .next()
            .expect("the block has a row for each that is finished");
        let part = self.pixels.start * row.ncols()..self.pixels.end * row.ncols();
        if !row.is_standard_layout() {
            return Destination::Scattered(
                row.slice_axis_move(Axis(0), self.pixels.clone().into()),
            );
        }
        let row = row.into_slice().expect("it has no gaps");
        if self.stores == Stores::Prefetched {
            let coming = row[part.start..]
                .as_ptr()
                .wrapping_offset(self.ahead)
                .cast::<u8>();
            for offset in (0..part.len() * size_of::<T>()).step_by(LINE) {
                Cache::L2.prefetch_line(coming.wrapping_add(offset));
            }
        }
        if self.stores != Stores::Streamed {
            return Destination::Cached(&mut row[part]);
        }
        let lines = self.whole_lines(row, part.clone());
        Destination::Streamed {
            late: lines.start - part.start,
            to: &mut row[lines],
        }
    }

    /// Only whole cache lines can be streamed, and every store queues behind an ordinary one that
    /// misses. So tiles meet at the next line's start, and the ends of a coming row are prefetched.
    #[inline(always)]
    fn whole_lines(&self, row: &[T], part: Range<usize>) -> Range<usize> {
        let short =
            |index: usize| row[index..].as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
        let line_start = |index: usize| (index + short(index)).min(row.len());
        let lines = if part.start == 0 {
            0
        } else {
            line_start(part.start)
        }..line_start(part.end);
        for (is_partial, index) in [
            (lines.start == 0 && short(0) > 0, 0),
            (
                lines.end == row.len() && short(row.len()) > 0,
                row.len().wrapping_sub(1),
            ),
        ] {
            if is_partial {
                Cache::L2.prefetch_line(
                    row.as_ptr()
                        .wrapping_add(index)
                        .wrapping_offset(self.ahead)
                        .cast(),
                );
            }
        }
        lines
    }
}

/// A tile's part of one row.
pub(super) enum Destination<'a, T> {
    Cached(&'a mut [T]),
    /// The tile before has written this one's first `late` samples.
    Streamed {
        to: &'a mut [T],
        late: usize,
    },
    /// Pixels with gaps between them.
    Scattered(ArrayViewMut2<'a, T>),
}

impl<'a, T: Sample> Destination<'a, T> {
    /// Writes the tile's samples times a gain. `samples` runs on to the end of the tile's window.
    #[inline(always)]
    pub(super) fn write(self, stream: &Stream<'a>, samples: &mut [T], gain: f64) {
        match self {
            Self::Cached(to) => copy(to, &samples[..to.len()], gain),
            Self::Streamed { to, late } => {
                let from = &samples[late..][..to.len()];
                if gain == 1.0 {
                    stream.map(to, from, |sample| sample);
                } else {
                    stream.map(to, from, move |sample| sample.scale(gain));
                }
            }
            Self::Scattered(pixels) => {
                let samples = &mut samples[..pixels.len()];
                samples
                    .iter_mut()
                    .for_each(|sample| *sample = sample.scale(gain));
                scatter(pixels, samples);
            }
        }
    }
}
