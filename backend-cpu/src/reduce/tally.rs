//! Counts how many elements fall in each bin, for histograms and for the selection of quantiles.
//!
//! A vector loop turns a run of elements into the numbers of their bins, and a scalar loop adds
//! those up. An increment must wait for the last one of the same counter. So a run of one bin counts
//! at once, and where the bins are few, neighbouring elements use different copies of a counter.

use std::iter::from_fn;
use std::mem::take;
use std::ops::Range;
use std::sync::Mutex;

use isokern_core::{Result, Threads};
use isokern_host::{lock, multiversioned, zeroed};

use super::tiles::Tiling;
use crate::Cpu;
use crate::threshold::mark_word;

/// Enough copies to hide the wait.
const COPIES: usize = 4;

/// More bins than this are rarely hit twice in a row, and their copies would not stay in cache.
const FEW_BINS: usize = 4096;

/// The length of the runs that are tested for being constant.
const RUN: usize = 16;

/// One thread's counters.
pub(super) struct Tally<'a> {
    counters: &'a mut [u32],
    has_copies: bool,
}

impl Tally<'_> {
    /// Counts each bin. The number after the last bin's stands for what does not count.
    pub(super) fn add(&mut self, bins: &[u32]) {
        if self.has_copies {
            add::<COPIES>(bins, self.counters.as_chunks_mut().0);
        } else {
            add::<1>(bins, self.counters.as_chunks_mut().0);
        }
    }
}

#[multiversioned]
fn add<const N: usize>(bins: &[u32], counters: &mut [[u32; N]]) {
    let (runs, rest) = bins.as_chunks::<RUN>();
    for (index, run) in runs.iter().enumerate() {
        if mark_word(RUN, |index| run[index] != run[0]) == 0 {
            let counter = &mut counters[run[0] as usize][index % N];
            *counter = counter.wrapping_add(RUN as u32);
            continue;
        }
        // Loading the bins again costs less than taking them out of the vectors.
        for (index, &bin) in std::hint::black_box(run).iter().enumerate() {
            let counter = &mut counters[bin as usize][index % N];
            *counter = counter.wrapping_add(1);
        }
    }
    for &bin in rest {
        counters[bin as usize][0] = counters[bin as usize][0].wrapping_add(1);
    }
}

/// Takes the elements of a tile into a tally.
type Count<'c, S> = dyn Fn(&mut S, Range<usize>, &mut Tally<'_>) -> Result<()> + Sync + 'c;

/// Runs `count` on every tile, with a state for each thread, and returns the totals of the `bins`.
pub(super) fn tally<S: Default>(
    cpu: &Cpu,
    threads: &Threads,
    tiling: Tiling,
    bins: usize,
    count: &Count<'_, S>,
) -> Result<Vec<u64>> {
    let has_copies = bins <= FEW_BINS && tiling.len >= COPIES * COPIES * bins;
    let copies = if has_copies { COPIES } else { 1 };
    let totals = Mutex::new(zeroed::<u64>(bins)?);
    in_turns(threads, tiling, bins, &|tiles| {
        let (mut counters, mut state) = (cpu.pool.scratch((bins + 1) * copies)?, S::default());
        counters.fill(0);
        for range in tiles {
            let counters = &mut counters;
            count(
                &mut state,
                range,
                &mut Tally {
                    counters,
                    has_copies,
                },
            )?;
        }
        let mut totals = lock(&totals);
        if has_copies {
            add_copies::<COPIES>(&mut totals, counters.as_chunks().0);
        } else {
            add_copies::<1>(&mut totals, counters.as_chunks().0);
        }
        Ok(())
    })?;
    Ok(take(&mut lock(&totals)))
}

fn add_copies<const N: usize>(totals: &mut [u64], counters: &[[u32; N]]) {
    for (total, copies) in totals.iter_mut().zip(counters) {
        *total += copies.iter().map(|&count| u64::from(count)).sum::<u64>();
    }
}

/// Clears some counters, takes tiles into them, and adds them to the totals.
type Turn<'t> = dyn Fn(&mut dyn Iterator<Item = Range<usize>>) -> Result<()> + Sync + 't;

/// Gives each thread a turn at the tiles, and more turns if 32-bit counters could overflow. No
/// thread joins in for fewer elements than it has `bins` to clear.
pub(super) fn in_turns(
    threads: &Threads,
    tiling: Tiling,
    bins: usize,
    turn: &Turn<'_>,
) -> Result<()> {
    let workers = if tiling.threaded {
        threads.count().min(tiling.len.div_ceil(bins))
    } else {
        1
    };
    let (tiles, most_each) = (tiling.ranges().len(), u32::MAX as usize / tiling.step);
    let turns = tiles
        .div_ceil(most_each)
        .next_multiple_of(workers)
        .min(tiles);
    let queue = Mutex::new(tiling.ranges());
    threads.try_for_each(0..turns, |_| {
        let mut tiles = from_fn(|| lock(&queue).next()).take(most_each).peekable();
        if tiles.peek().is_none() {
            return Ok(());
        }
        turn(&mut tiles)
    })
}
