//! Cuts a level into blocks for threads, and a block into tiles whose rows stay in cache.
//!
//! A tile is transformed inside a window that is wider by one sample per step on every side. The
//! window's own edges then spoil only samples that are thrown away.

use std::ops::Range;

use isokern_core::dwt::{Extent, Step};
use isokern_host::stream::LINE;
use ndarray::{ArrayViewMut2, Axis};

use super::columns::Ring;
use super::places::split_off;
use super::rows::{Halves, padded};
use super::sample::Sample;
use super::traffic::ReadAhead;
use crate::Cpu;

/// A tile's width: the six rows that CDF 9/7 keeps fit L1.
const TILE_BYTES: usize = 4 << 10;

/// A tile's width in a level of one row, which keeps fewer rows and starts a tile for each.
const ROW_TILE_BYTES: usize = 8 << 10;

/// A smaller image is done by the time another thread has woken and fetched its share.
const THREADED_IMAGE: usize = 128 << 10;

/// The levels of a larger image find the threads awake, and their data in those threads' caches.
const THREADED_LEVEL: usize = 48 << 10;

/// The least height of a block. The rows around it are lifted twice, which this keeps to a quarter.
const BLOCK_ROWS: usize = 32;

/// Enough blocks for the threads to finish together, even if one starts late.
const BLOCKS_PER_THREAD: usize = 8;

/// A level of this size no longer stays in cache.
const STREAMED_BYTES: usize = 6 << 20;

/// How many turns early a row is prefetched: long enough to cover memory's latency.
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
    fn window(&self, range: Range<usize>) -> Range<usize> {
        let reach = self.steps.len();
        range.start.saturating_sub(reach)..(range.end + reach).min(self.extent.len)
    }
}

/// A rectangle of a level.
#[derive(Clone)]
pub(super) struct Area {
    pub(super) rows: Range<usize>,
    pub(super) columns: Range<usize>,
}

/// Some columns of a block.
pub(super) struct Tile {
    pub(super) columns: Range<usize>,
    /// What is lifted to get them.
    pub(super) window: Area,
}

/// How a level is lifted and cut up.
pub(super) struct Tiling<'a, T: Sample> {
    pub(super) x: Line<'a, T>,
    pub(super) y: Line<'a, T>,
    /// Whether the level is read ahead, and written with streaming stores.
    pub(super) streamed: bool,
    threaded: bool,
    /// The most columns in a tile.
    tile: usize,
    /// How far past its end a tile may write: a cache line of each band, when it streams.
    overhang: usize,
}

impl<'a, T: Sample> Tiling<'a, T> {
    pub(super) fn new(x: Line<'a, T>, y: Line<'a, T>, image_area: usize) -> Self {
        let area = x.extent.len * y.extent.len;
        let streamed = area >= STREAMED_BYTES / size_of::<T>();
        let overhang = if streamed {
            2 * LINE / size_of::<T>()
        } else {
            0
        };
        let tile_bytes = if y.extent.len == 1 {
            ROW_TILE_BYTES
        } else {
            TILE_BYTES
        };
        Self {
            x,
            y,
            streamed,
            threaded: image_area >= THREADED_IMAGE && area >= THREADED_LEVEL,
            tile: tile_bytes / size_of::<T>(),
            overhang,
        }
    }

    /// The axis along which the level is cut, and the blocks.
    pub(super) fn blocks(&self, cpu: &Cpu) -> (Axis, impl ExactSizeIterator<Item = Area> + use<T>) {
        let (height, width) = (self.y.extent.len, self.x.extent.len);
        let (down, across) = (height / BLOCK_ROWS, width / self.tile);
        let count = match self.threaded {
            false => 1,
            true => down
                .max(across)
                .clamp(1, cpu.threads.count() * BLOCKS_PER_THREAD),
        };
        let by_rows = down >= across;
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
    pub(super) fn tiles(&self, block: &Area) -> impl Iterator<Item = Tile> {
        let count = block.columns.len().div_ceil(self.tile);
        cut(block.columns.clone(), count).map(|columns| {
            let end = (columns.end + self.overhang).min(block.columns.end);
            let window = Area {
                rows: self.y.window(block.rows.clone()),
                columns: self.x.window(columns.start..end),
            };
            Tile { columns, window }
        })
    }

    /// The memory that [`stages`](Self::stages) needs for any tile.
    pub(super) fn memory(&self) -> usize {
        let widest = self.tile + self.overhang + 2 * self.x.steps.len();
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
        if !self.streamed || turn >= rows.end {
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
        ReadAhead::new(parts, self.x.steps.len() + self.y.steps.len() / 2)
    }
}

/// Cuts a range into `count` parts of nearly one length.
fn cut(range: Range<usize>, count: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let (len, longer) = (range.len() / count, range.len() % count);
    let start = move |part: usize| range.start + part * len + part.min(longer);
    (0..count).map(move |part| start(part)..start(part + 1))
}
