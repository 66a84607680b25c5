//! Cuts a level into blocks for threads, and a block into tiles whose rows stay in cache.
//!
//! A tile is transformed inside a window that is wider by one sample per step on every side. The
//! window's own edges then spoil only samples that are thrown away.

use std::ops::Range;

use isokern_core::dwt::{Extent, Step};
use ndarray::{ArrayViewMut2, Axis};

use super::columns::Ring;
use super::places::split_off;
use super::rows::{Halves, padded};
use super::sample::Sample;
use crate::Cpu;
use crate::stream::{self, LINE, Stream};

/// A tile's width: long enough to hide the start of each loop, while the ring stays near L1's size.
const TILE_BYTES: usize = 6 << 10;

/// The least height of a block. The rows around it are lifted twice, which this keeps to a tenth.
const BLOCK_ROWS: usize = 64;

/// The least size of a block, which is worth about as much as waking a thread.
const BLOCK_SAMPLES: usize = 1 << 16;

/// Enough blocks for the threads to finish together, even if one starts late.
const BLOCKS_PER_THREAD: usize = 8;

/// A level this large no longer stays in cache, so it is read ahead and written with streaming stores.
const STREAMED_BYTES: usize = 6 << 20;

/// How many rows before its turn a row is read ahead.
const ROWS_AHEAD: usize = 2;

/// How the rows, or the columns, of a level are lifted.
#[derive(Clone, Copy)]
pub(super) struct Line<'a, T: Sample> {
    pub(super) extent: Extent,
    pub(super) steps: &'a [Step<T::Update>],
    pub(super) gains: [T::Gain; 2],
}

impl<T: Sample> Line<'_, T> {
    /// The samples that those in `range` depend on.
    #[inline(always)]
    fn window(&self, range: Range<usize>) -> Range<usize> {
        let reach = self.steps.len();
        range.start.saturating_sub(reach)..(range.end + reach).min(self.extent.len)
    }
}

/// How a level is lifted and cut up.
pub(super) struct Tiling<'a, T: Sample> {
    pub(super) x: Line<'a, T>,
    pub(super) y: Line<'a, T>,
}

/// A rectangle of a level.
#[derive(Clone)]
pub(super) struct Area {
    pub(super) rows: Range<usize>,
    pub(super) columns: Range<usize>,
}

/// A part of a block.
pub(super) struct Tile {
    /// The columns that it writes, give or take the rounding of [`Tile::share`].
    pub(super) columns: Range<usize>,
    /// What it reads.
    pub(super) window: Area,
}

impl<'a, T: Sample> Tiling<'a, T> {
    const TILE: usize = TILE_BYTES / size_of::<T>();

    /// How far past its end a tile may write: a cache line of each band.
    const OVERHANG: usize = 2 * LINE / size_of::<T>();

    #[inline(always)]
    fn is_streamed(&self) -> bool {
        self.x.extent.len * self.y.extent.len >= STREAMED_BYTES / size_of::<T>()
    }

    /// The axis along which the level is cut, and the blocks.
    pub(super) fn blocks(&self, cpu: &Cpu) -> (Axis, impl ExactSizeIterator<Item = Area> + use<T>) {
        let (height, width) = (self.y.extent.len, self.x.extent.len);
        let by_rows = height / BLOCK_ROWS >= width / Self::TILE;
        let most = (height / BLOCK_ROWS).max(width / Self::TILE);
        let count = match most.min(height * width / BLOCK_SAMPLES) {
            0 | 1 => 1,
            most => most.min(cpu.threads.count() * BLOCKS_PER_THREAD),
        };
        let blocks = cut(0..if by_rows { height } else { width }, count).map(move |part| {
            let (rows, columns) = if by_rows {
                (part, 0..width)
            } else {
                (0..height, part)
            };
            Area { rows, columns }
        });
        (Axis(usize::from(!by_rows)), blocks)
    }

    /// The blocks, each with its part of an image.
    pub(super) fn blocks_of<'i>(
        &self,
        cpu: &Cpu,
        mut image: ArrayViewMut2<'i, T>,
    ) -> impl ExactSizeIterator<Item = (Area, ArrayViewMut2<'i, T>)> + use<'i, T> {
        let (axis, blocks) = self.blocks(cpu);
        blocks.map(move |block| {
            let len = [&block.rows, &block.columns][axis.index()].len();
            (block, split_off(&mut image, axis, len))
        })
    }

    /// A block's tiles, from the left.
    #[inline(always)]
    pub(super) fn tiles(&self, block: &Area) -> impl Iterator<Item = Tile> {
        let count = block.columns.len().div_ceil(Self::TILE);
        cut(block.columns.clone(), count).map(|columns| {
            let end = (columns.end + Self::OVERHANG).min(block.columns.end);
            let window = Area {
                rows: self.y.window(block.rows.clone()),
                columns: self.x.window(columns.start..end),
            };
            Tile { columns, window }
        })
    }

    /// The memory that [`stages`](Self::stages) needs for any tile.
    pub(super) fn memory(&self) -> usize {
        let widest = Self::TILE + Self::OVERHANG + 2 * self.x.steps.len();
        let width = widest.min(self.x.extent.len);
        Ring::depth(self.y) * padded(width) + Halves::<T>::memory(width)
    }

    /// The two stages that transform a window.
    #[inline(always)]
    pub(super) fn stages<'m>(
        &'m self,
        window: &Area,
        memory: &'m mut [T],
    ) -> (Ring<'m, T>, Halves<'m, T>) {
        let Area { rows, columns } = window.clone();
        let (ring, halves) = memory.split_at_mut(Ring::depth(self.y) * padded(columns.len()));
        (
            Ring::new(self.y, rows, ring),
            Halves::new(self.x, columns, halves),
        )
    }

    /// Reads ahead during a turn. `bytes` gives the memory behind some columns of a row.
    #[inline(always)]
    pub(super) fn read_ahead<'b>(
        &self,
        tile: &Tile,
        turn: usize,
        bytes: impl FnOnce(usize, Range<usize>) -> [&'b [u8]; 2],
    ) -> ReadAhead<'b> {
        let Area { rows, columns } = &tile.window;
        if !self.is_streamed() || turn >= rows.end {
            return ReadAhead::default();
        }
        // After a tile's last row comes the first of the tile to its right.
        let ahead = turn - rows.start + ROWS_AHEAD;
        let shift = ahead / rows.len() * tile.columns.len();
        let shifted = |column: usize| (column + shift).min(self.x.extent.len);
        let parts = bytes(
            rows.start + ahead % rows.len(),
            shifted(columns.start)..shifted(columns.end),
        );
        let loops = self.x.steps.len() + self.y.steps.len() / 2;
        let piece = parts[0].len().max(parts[1].len()).div_ceil(loops.max(1));
        ReadAhead {
            parts,
            piece: piece.next_multiple_of(LINE),
        }
    }

    /// Writes finished samples, passing each through `change`.
    #[inline(always)]
    pub(super) fn write<'o>(
        &self,
        stream: &Stream<'o>,
        to: &'o mut [T],
        from: &[T],
        change: impl Fn(T) -> T,
    ) {
        let from = &from[..to.len()];
        if self.is_streamed() {
            stream.map(to, from, change);
        } else {
            stream::map(to, from, change);
        }
    }
}

impl Tile {
    /// Moves the ends of a tile's part of a block's row on to the next cache lines. A line that two
    /// tiles shared could not be streamed, which would make odd widths much slower than even ones.
    #[inline(always)]
    pub(super) fn share<T>(row: &[T], part: Range<usize>) -> Range<usize> {
        let aligned = |index: usize| {
            let short = row[index..].as_ptr().addr().wrapping_neg() % LINE / size_of::<T>();
            (index + short).min(row.len())
        };
        let start = if part.start == 0 {
            0
        } else {
            aligned(part.start)
        };
        start..aligned(part.end)
    }
}

/// Cuts a range into `count` parts of nearly one length.
#[inline(always)]
fn cut(range: Range<usize>, count: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let (len, longer) = (range.len() / count, range.len() % count);
    let start = move |part: usize| range.start + part * len + part.min(longer);
    (0..count).map(move |part| start(part)..start(part + 1))
}

/// Prefetches a coming row, a piece before each step. All at once, the prefetches would stall.
#[derive(Default)]
pub(super) struct ReadAhead<'a> {
    parts: [&'a [u8]; 2],
    piece: usize,
}

impl ReadAhead<'_> {
    #[inline(always)]
    pub(super) fn advance(&mut self) {
        for part in &mut self.parts {
            let (piece, rest) = part.split_at(self.piece.min(part.len()));
            stream::prefetch(piece);
            *part = rest;
        }
    }
}

impl Drop for ReadAhead<'_> {
    /// Catches up after a turn with fewer steps than most.
    #[inline(always)]
    fn drop(&mut self) {
        stream::prefetch(self.parts[0]);
        stream::prefetch(self.parts[1]);
    }
}
