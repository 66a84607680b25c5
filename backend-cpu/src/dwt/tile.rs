//! Cuts a sweep into blocks for threads, and a block into tiles whose rows stay in cache.

use std::ops::Range;

use isokern_core::Threads;
use isokern_core::dwt::{Headroom, Place, Region, Sweep};
use isokern_host::stream::LINE;

use super::line::{Line, Pairs, Wavelet, overlap};
use super::ring::{Layout, Rings};
use super::sample::Sample;
use super::traffic::Stores;

/// The rows that a tile needs at once. Narrower tiles would all fit L1, but cost more than that saves.
const TILE_BYTES: usize = 64 << 10;

/// The same if only y is lifted, which is too little work to hide the wait for L2.
const Y_TILE_BYTES: usize = 32 << 10;

/// A tile is never wider than if it had this many rows.
const LEAST_ROWS: usize = 4;

/// The rows that a turn loads: several if they are short, to share the cost of starting each step.
const STRIP_BYTES: usize = 24 << 10;

/// The same if they are prefetched. Longer bursts of prefetches are slower.
const PREFETCHED_STRIP_BYTES: usize = 16 << 10;

/// An array of this size no longer stays in cache.
const LARGE_BYTES: usize = 6 << 20;

/// A smaller job is done by the time another thread has woken and fetched its share.
const THREADED_JOB: usize = 128 << 10;

/// The sweeps of a larger job find the threads awake, and their data in those threads' caches.
const THREADED_SWEEP: usize = 48 << 10;

/// The fewest pairs along y in a block. The margins are lifted twice, which this keeps to a quarter.
const BLOCK_PAIRS: usize = 16;

/// The fewest pairs along x in a tile, for the same reason, however many channels there are.
const TILE_PAIRS: usize = 32;

/// Enough blocks for the threads to finish together, even if one starts late.
const BLOCKS_PER_THREAD: usize = 8;

/// A region's rows must be this long to be streamed, since their ends are not.
const STREAMED_ROW_BYTES: usize = 256;

/// A box of a sweep: indices along the two batch axes, and pairs along y and x.
pub(super) type Block = [Pairs; 4];

/// Some columns of one frame of a block.
#[derive(Clone)]
pub(super) struct Tile {
    /// Its indices along the batch axes, in the sweep.
    pub(super) frame: [usize; 2],
    pub(super) rows: Pairs,
    pub(super) columns: Pairs,
    /// The columns that are loaded to get them.
    pub(super) window: Pairs,
}

impl Tile {
    /// Its indices along the batch axes, in its block.
    pub(super) fn frame_in(&self, block: &Block) -> [usize; 2] {
        [0, 1].map(|axis| self.frame[axis] - block[axis].start as usize)
    }
}

/// How a sweep is lifted and cut up.
pub(super) struct Tiling<'a, T: Sample> {
    pub(super) sweep: &'a Sweep,
    pub(super) y: Line<'a, T>,
    pub(super) x: Line<'a, T>,
    pub(super) layout: Layout,
    pub(super) headroom: Option<&'a Headroom>,
    /// Whether the job's result is too large for the cache.
    is_large: bool,
    /// Whether that or its input is, so that rows are read ahead.
    reads_ahead: bool,
    is_threaded: bool,
    /// The most pairs along x in a tile.
    width: usize,
    /// How many pairs past its end a tile may write: a cache line of each band, if it streams.
    overhang: usize,
}

impl<'a, T: Sample> Tiling<'a, T> {
    pub(super) fn new(
        sweep: &'a Sweep,
        wavelet: &'a Wavelet<T>,
        headroom: Option<&'a Headroom>,
        [input_len, job_len]: [usize; 2],
    ) -> Self {
        let [.., height, width, channels] = sweep.image.shape;
        let (y, x) = (
            Line::new(sweep.y, sweep.corner[0], height, wavelet),
            Line::new(sweep.x, sweep.corner[1], width, wavelet),
        );
        let is_large = job_len * size_of::<T>() >= LARGE_BYTES;
        let pair_bytes = x.halves * channels * size_of::<T>();
        let rows = (y.halves + (y.lags[0] + y.lags[1]) as usize).max(LEAST_ROWS);
        let tile_bytes = if x.steps.is_empty() {
            Y_TILE_BYTES
        } else {
            TILE_BYTES
        };
        let widest = (tile_bytes / (rows * pair_bytes)).max(TILE_PAIRS);
        let pairs = x.written.len();
        let width = pairs.div_ceil(pairs.div_ceil(widest));
        let overhang = if is_large {
            (LINE / size_of::<T>()).div_ceil(channels)
        } else {
            0
        };
        let margins = x.margin[0] + x.margin[1];
        let window = (width + overhang + margins).min(pairs + if x.periodic { margins } else { 0 });
        let reads_ahead = input_len.max(job_len) * size_of::<T>() >= LARGE_BYTES;
        let strip_bytes = if reads_ahead {
            PREFETCHED_STRIP_BYTES
        } else {
            STRIP_BYTES
        };
        Self {
            sweep,
            layout: Layout::new(&y, &x, window, channels, strip_bytes / size_of::<T>()),
            y,
            x,
            headroom,
            is_large,
            reads_ahead,
            is_threaded: job_len >= THREADED_JOB && len(&sweep.image) >= THREADED_SWEEP,
            width,
            overhang,
        }
    }

    /// How to write a region. It will not stay in the cache if it is large, or a large job's result.
    pub(super) fn stores(&self, region: &Region, is_result: bool) -> Stores {
        let [.., width, channels] = region.shape;
        let is_result = is_result && region.place == Place::Output && self.is_large;
        match width * channels * size_of::<T>() {
            _ if !is_result && len(region) * size_of::<T>() < LARGE_BYTES => Stores::Cached,
            row_bytes if row_bytes < STREAMED_ROW_BYTES => Stores::Prefetched,
            _ => Stores::Streamed,
        }
    }

    /// What to prefetch in a turn of the first tile: the rows of its next turn, or else the first of
    /// the second tile.
    #[inline(always)]
    pub(super) fn coming<'t>(
        &self,
        [tile, next]: [&'t Tile; 2],
        turn: &Pairs,
    ) -> Option<(&'t Tile, Pairs)> {
        let window = |tile: &Tile| self.y.widened(&tile.rows, self.y.margin);
        let (tile, start) = match window(tile).end {
            end if !self.reads_ahead || turn.start >= end => return None,
            end if turn.end < end => (tile, turn.end),
            _ => (next, window(next).start),
        };
        let end = window(tile).end.min(start + turn.len() as isize);
        Some((tile, start..end))
    }

    /// The axis along which the sweep is cut, and the blocks.
    pub(super) fn blocks(
        &self,
        threads: &Threads,
    ) -> (usize, impl ExactSizeIterator<Item = Block> + use<T>) {
        let [a, b, ..] = self.sweep.image.shape;
        let whole = [
            0..a as isize,
            0..b as isize,
            self.y.written.clone(),
            self.x.written.clone(),
        ];
        let lens = whole.each_ref().map(Pairs::len);
        let wanted = if self.is_threaded && threads.count() > 1 {
            threads.count() * BLOCKS_PER_THREAD
        } else {
            1
        };
        let least_rows = if self.y.steps.is_empty() {
            1
        } else {
            BLOCK_PAIRS
        };
        let counts =
            [a, b, lens[2] / least_rows, lens[3] / self.width].map(|count| count.clamp(1, wanted));
        let axis = (0..4)
            .rev()
            .max_by_key(|&axis| counts[axis])
            .expect("there are four");
        let blocks = cut(whole[axis].clone(), counts[axis]).map(move |part| {
            let mut block = whole.clone();
            block[axis] = part;
            block
        });
        (axis, blocks)
    }

    /// A block's tiles, frame by frame and from the left. Each has the next, or the last itself.
    pub(super) fn tiles<'b>(
        &'b self,
        block: &'b Block,
    ) -> impl Iterator<Item = (Tile, Tile)> + use<'a, 'b, T> {
        let [a, b, rows, columns] = block;
        let frames = a
            .clone()
            .flat_map(|a| b.clone().map(move |b| [a as usize, b as usize]));
        let tiles = frames.flat_map(move |frame| {
            cut(columns.clone(), columns.len().div_ceil(self.width)).map(move |part| {
                let written = overlap(&(part.start..part.end + self.overhang as isize), columns);
                let window = self.x.widened(&written, self.x.margin);
                Tile {
                    frame,
                    rows: rows.clone(),
                    columns: part,
                    window,
                }
            })
        });
        let mut tiles = tiles.peekable();
        std::iter::from_fn(move || {
            let tile = tiles.next()?;
            let next = tiles.peek().unwrap_or(&tile).clone();
            Some((tile, next))
        })
    }

    /// The memory that [`rings`](Self::rings) needs, with `spare` rows of one half after them.
    pub(super) fn memory(&self, spare: usize) -> usize {
        self.layout.len() + spare * self.layout.pitch
    }

    /// A tile's rings, and the rest of the memory.
    pub(super) fn rings<'m>(
        &'m self,
        tile: &Tile,
        memory: &'m mut [T],
    ) -> (Rings<'m, T>, &'m mut [T]) {
        let (rings, spare) = memory.split_at_mut(self.layout.len());
        (
            Rings::new(
                [&self.y, &self.x],
                self.layout,
                &tile.rows,
                &tile.window,
                rings,
            ),
            spare,
        )
    }

    /// How many times a turn lifts a strip of rows.
    pub(super) fn lifts_per_turn(&self) -> usize {
        self.y.steps.len() * self.x.halves + self.x.steps.len() * self.y.halves
    }
}

fn len(region: &Region) -> usize {
    region.shape.iter().product()
}

/// Cuts a range into `count` parts of nearly one length.
fn cut(range: Range<isize>, count: usize) -> impl ExactSizeIterator<Item = Range<isize>> {
    let (len, longer) = (range.len() / count, range.len() % count);
    let start = move |part: usize| range.start + (part * len + part.min(longer)) as isize;
    (0..count).map(move |part| start(part)..start(part + 1))
}
