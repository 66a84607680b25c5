//! The first pass of sparsify: one bit for each cell, set if the cell is kept.

use isokern_core::Result;
use isokern_core::threshold::PixelTest;
use isokern_host::Scratch;
use ndarray::ArrayView2;

use super::grid::Grid;
use crate::Cpu;
use crate::threshold::{Marker, Real, WORD};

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
    // A run of cells must not cross the row at which the thresholds start again.
    let joined = test
        .thresholds()
        .is_none_or(|each| each.len() == dense.len());
    let (grid, marker) = (Grid::new(dense, joined), Marker::new(test)?);
    let (words, counts) = mark_tasks(
        cpu,
        grid.words(),
        Grid::<T>::TASK_WORDS,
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

/// Has `work` fill and count each task's words.
fn mark_tasks(
    cpu: &Cpu,
    word_count: usize,
    task_words: usize,
    work: &(dyn Fn(usize, &mut [u64]) -> usize + Sync),
) -> Result<(Scratch<u64>, Scratch<usize>)> {
    let mut words = cpu.pool.scratch(word_count)?;
    let mut counts = cpu.pool.scratch(word_count.div_ceil(task_words))?;
    let tasks = words
        .chunks_mut(task_words)
        .zip(counts.iter_mut())
        .enumerate();
    cpu.threads
        .for_each(tasks, |(task, (words, count))| *count = work(task, words));
    Ok((words, counts))
}
