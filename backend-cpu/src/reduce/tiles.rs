//! How a sequence is cut into tiles and shared between threads.

use std::ops::Range;

use isokern_core::reduce::{BLOCK, Merge, Sequence, pairwise};
use isokern_core::{Result, Threads};

/// A tile is long enough to hide what a kernel costs to start.
pub(super) const TILE_BYTES: usize = 512 << 10;

/// A copied tile stays in L2 beside what it is copied from.
pub(super) const COPIED_TILE_BYTES: usize = 128 << 10;

/// A transposed view needs larger tiles. This one stays in a thread's share of the last cache.
pub(super) const LARGEST_TILE_BYTES: usize = 4 << 20;

/// Bounds the results that wait to be merged, and leaves several tasks for each of many threads.
pub(super) const MAX_TASKS: usize = 512;

/// A tile of packed items may be cut into this many tasks, so that many threads share a small array.
const MOST_TASKS_PER_TILE: usize = 8;

/// How much a kernel does for each byte.
#[derive(Clone, Copy)]
pub(super) enum Effort {
    Light,
    Heavy,
}

impl Effort {
    /// Whether `bytes` take one thread longer than waking the others would.
    pub(super) fn needs_threads(self, bytes: usize) -> bool {
        match self {
            Self::Light => bytes > 4 * TILE_BYTES,
            Self::Heavy => bytes > TILE_BYTES,
        }
    }

    /// These threads if `bytes` need them, and otherwise the caller alone.
    pub(super) fn threads(self, threads: &Threads, bytes: usize) -> &Threads {
        if self.needs_threads(bytes) {
            threads
        } else {
            Threads::CALLER
        }
    }
}

/// `0..len` in tiles of `step`, which is a power of two.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub(super) len: usize,
    pub(super) step: usize,
    /// The shortest task, which is also a power of two.
    least_task: usize,
    pub(super) threaded: bool,
}

impl Tiling {
    /// The tiles of sequences that are read together.
    pub(super) fn of(sequences: &[Sequence<'_>], effort: Effort) -> Self {
        let packed = sequences.iter().all(Sequence::is_packed);
        let effort = if packed { effort } else { Effort::Heavy };
        let item_size = sequences
            .iter()
            .map(Sequence::item_size)
            .fold(1, usize::max);
        let mut tiling = Self::new(sequences[0].len(), item_size, effort);
        if packed {
            return tiling;
        }
        if sequences[0].transposed().is_none() {
            tiling.step = (COPIED_TILE_BYTES >> item_size.ilog2()).max(BLOCK);
        }
        let step = (sequences.iter().filter_map(Sequence::transposed))
            .map(|matrices| matrices.shortest_read()[0] * matrices.shape()[2])
            .map(|whole_rows| whole_rows.min(LARGEST_TILE_BYTES / item_size))
            .fold(tiling.step, usize::max);
        Self {
            step: step.next_power_of_two(),
            least_task: step.next_power_of_two(),
            ..tiling
        }
    }

    pub(super) fn new(len: usize, item_size: usize, effort: Effort) -> Self {
        let step = (TILE_BYTES >> item_size.ilog2()).max(BLOCK);
        Self {
            len,
            step,
            least_task: (step / MOST_TASKS_PER_TILE).max(BLOCK),
            threaded: effort.needs_threads(len.saturating_mul(item_size)),
        }
    }

    /// The range of each tile, in order.
    pub(super) fn ranges(self) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
        (0..self.len)
            .step_by(self.step)
            .map(move |start| start..self.len.min(start + self.step))
    }

    /// Runs `kernel` on every tile, and merges the results in the tree.
    pub(super) fn reduce<M: Merge + Send>(
        self,
        threads: &Threads,
        kernel: &(dyn Fn(Range<usize>) -> Result<M> + Sync),
    ) -> Result<M> {
        let subtree = |range| pairwise(range, self.step, &mut |tile| kernel(tile));
        if !self.threaded {
            return subtree(0..self.len);
        }
        let task_len = (self.len.div_ceil(2 * threads.count()))
            .clamp(self.least_task, self.step)
            .max(self.len.div_ceil(MAX_TASKS))
            .next_power_of_two();
        let task = |task| subtree(task * task_len..self.len.min((task + 1) * task_len));
        let mut results = (threads.map_in_shares(self.len.div_ceil(task_len), task)).into_iter();
        pairwise(0..results.len(), 1, &mut |_| {
            results.next().expect("a result for each task")
        })
    }
}
