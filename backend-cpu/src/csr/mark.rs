//! The first pass of sparsify: one bit for each cell, set if the cell is kept.

use isokern_core::{Element, Result, Scratch};
use isokern_host::multiversioned;
use ndarray::ArrayView2;
use wide::i8x16;

use super::grid::{Grid, WORD};
use crate::Cpu;

/// The marks of an array, laid out by its [`Grid`].
pub(super) struct Marks {
    pub(super) words: Scratch<u64>,
    /// How many cells each task keeps.
    pub(super) counts: Scratch<usize>,
}

pub(super) fn mark<T: Element>(
    cpu: &Cpu,
    dense: ArrayView2<'_, T>,
    threshold: Option<T>,
) -> Result<Marks> {
    let grid = Grid::new(dense);
    mark_tasks(
        cpu,
        grid.words(),
        Grid::<T>::TASK_WORDS,
        &|task, mut words| {
            let mut count = 0;
            for cells in grid.runs(task) {
                let (run_words, rest) = words.split_at_mut(cells.len().div_ceil(WORD));
                count += mark_run(cells, threshold, run_words);
                words = rest;
            }
            count
        },
    )
}

/// Has `work` fill and count each task's words.
fn mark_tasks(
    cpu: &Cpu,
    word_count: usize,
    task_words: usize,
    work: &(dyn Fn(usize, &mut [u64]) -> usize + Sync),
) -> Result<Marks> {
    let mut words = cpu.pool.scratch(word_count)?;
    let mut counts = cpu.pool.scratch(word_count.div_ceil(task_words))?;
    let tasks = words
        .chunks_mut(task_words)
        .zip(counts.iter_mut())
        .enumerate();
    cpu.threads
        .for_each(tasks, |(task, (words, count))| *count = work(task, words));
    Ok(Marks { words, counts })
}

#[multiversioned]
fn mark_run<T: Element>(cells: &[T], threshold: Option<T>, words: &mut [u64]) -> usize {
    match threshold {
        None => mark_where(cells, words, |cell| cell != T::default()),
        Some(threshold) => mark_where(cells, words, |cell| cell > threshold),
    }
}

#[inline(always)]
fn mark_where<T: Copy>(cells: &[T], words: &mut [u64], keep: impl Fn(T) -> bool) -> usize {
    let (whole, rest) = cells.as_chunks::<WORD>();
    let mut count = 0;
    for (word, cells) in words.iter_mut().zip(whole) {
        *word = mark_word(cells, &keep);
        count += word.count_ones() as usize;
    }
    if let Some(word) = words.get_mut(whole.len()) {
        *word = mark_word(rest, &keep);
        count += word.count_ones() as usize;
    }
    count
}

/// Compares lane-wise into bytes, whose sign bits one instruction collects.
#[inline(always)]
fn mark_word<T: Copy>(cells: &[T], keep: &impl Fn(T) -> bool) -> u64 {
    let mut flags = [0i8; WORD];
    for (flag, &cell) in flags.iter_mut().zip(cells) {
        *flag = -i8::from(keep(cell));
    }
    let mut word = 0;
    for (quarter, &flags) in flags.as_chunks().0.iter().enumerate() {
        word |= u64::from(i8x16::from_array(flags).to_bitmask()) << (16 * quarter);
    }
    word
}
