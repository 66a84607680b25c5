//! The first pass of sparsify: one bit for each cell, set if the cell is kept.

use isokern_core::Result;
use isokern_core::threshold::PixelTest;
use isokern_host::Scratch;
use ndarray::ArrayView2;

use super::grid::Grid;
use crate::Cpu;
use crate::threshold::{CACHED_THRESHOLDS, Marker, Real, WORD};

/// The marks of an array, laid out by its [`Grid`].
pub(super) struct Marks {
    pub(super) words: Scratch<u64>,
    /// How many cells each task keeps.
    pub(super) counts: Scratch<usize>,
    /// How the grid was made.
    pub(super) joined: bool,
}

pub(super) fn mark<T: Real>(
    cpu: &Cpu,
    dense: ArrayView2<'_, T>,
    test: PixelTest<'_>,
) -> Result<Marks> {
    let period = test.thresholds().map_or(dense.len(), |each| each.len());
    // A run of cells must not cross the row at which the thresholds start again.
    let joined = period == dense.len();
    let (grid, marker) = (Grid::new(dense, joined), Marker::new(test, dense.len())?);
    let place = |task| grid.first_cell(task) % period;
    let (words, counts) = mark_tasks(
        cpu,
        grid.words(),
        Grid::<T>::TASK_WORDS,
        (!joined && period > CACHED_THRESHOLDS).then_some(&place),
        &|task, mut words| {
            let mut count = 0;
            for (start, cells) in grid.runs(task) {
                let (run_words, rest) = words.split_at_mut(cells.len().div_ceil(WORD));
                count += marker.mark(cells, start, run_words);
                words = rest;
            }
            count
        },
    )?;
    Ok(Marks {
        words,
        counts,
        joined,
    })
}

/// Has `work` fill and count each task's words. Given each one's `place` in thresholds that repeat,
/// the tasks that read the same ones follow each other, and find them in the cache.
fn mark_tasks(
    cpu: &Cpu,
    word_count: usize,
    task_words: usize,
    place: Option<&dyn Fn(usize) -> usize>,
    work: &(dyn Fn(usize, &mut [u64]) -> usize + Sync),
) -> Result<(Scratch<u64>, Scratch<usize>)> {
    let mut words = cpu.pool.scratch(word_count)?;
    let mut counts = cpu.pool.scratch(word_count.div_ceil(task_words))?;
    let tasks = words
        .chunks_mut(task_words)
        .zip(counts.iter_mut())
        .enumerate();
    let run =
        |(task, (words, count)): (usize, (&mut [u64], &mut usize))| *count = work(task, words);
    match place {
        None => cpu.threads.for_each(tasks, run),
        Some(place) => {
            let mut tasks: Vec<_> = tasks.collect();
            tasks.sort_by_cached_key(|(task, _)| place(*task));
            cpu.threads.for_each(tasks.into_iter(), run);
        }
    }
    Ok((words, counts))
}
