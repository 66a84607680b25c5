//! The second pass of sparsify: each task copies its marked cells to its share of the entries.

use isokern_core::csr::{Entries, Index};
use isokern_core::{Element, Result, RowsMut, multiversioned};
use macro_rules_attribute::apply;
use ndarray::ArrayView2;

use super::grid::{Grid, WORD};
use super::mark::Marks;
use crate::{Cpu, stream};

/// How many words ahead of the copy its cells are requested from memory.
const AHEAD: usize = 32;

/// The part of the result that one task fills.
struct Share<'a, T, I> {
    /// Of the rows whose first cell is the task's.
    row_pointers: &'a mut [I],
    columns: &'a mut [I],
    values: &'a mut [T],
    /// How many entries the earlier tasks make.
    earlier: usize,
}

pub(super) fn gather<T: Element>(
    cpu: &Cpu,
    dense: ArrayView2<'_, T>,
    marks: &Marks,
    entries: Entries<'_>,
) -> Result<()> {
    match entries.columns.item_size() {
        4 => gather_indexed::<T, u32>(cpu, dense, marks, entries),
        _ => gather_indexed::<T, u64>(cpu, dense, marks, entries),
    }
}

fn gather_indexed<T: Element, I: Index>(
    cpu: &Cpu,
    dense: ArrayView2<'_, T>,
    marks: &Marks,
    entries: Entries<'_>,
) -> Result<()> {
    let (grid, (height, width)) = (Grid::new(dense), dense.dim());
    let mut row_pointers = entries.row_pointers.host::<I>()?;
    let (mut columns, mut values) = (entries.columns.host::<I>()?, entries.values.host::<T>()?);
    let mut rest = Share {
        row_pointers: row_pointers.row_slice_mut(0),
        columns: columns.row_slice_mut(0),
        values: values.row_slice_mut(0),
        earlier: 0,
    };
    rest.row_pointers[height] = I::from_usize(rest.values.len());

    let first_row = |task| grid.first_cell(task).div_ceil(width);
    let shares = (marks.counts.iter().enumerate())
        .map(|(task, &count)| rest.split_off(first_row(task + 1) - first_row(task), count));
    let tasks = shares
        .zip(marks.words.chunks(Grid::<T>::TASK_WORDS))
        .enumerate();
    cpu.threads.for_each(tasks, |(task, (share, words))| {
        gather_task(&grid, task, width, words, share);
    });
    Ok(())
}

impl<T, I> Share<'_, T, I> {
    /// Takes the first `rows` row pointers and `count` entries.
    fn split_off(&mut self, rows: usize, count: usize) -> Self {
        const COUNTED: &str = "the result has the size that was counted";
        let earlier = self.earlier;
        self.earlier += count;
        Self {
            row_pointers: self.row_pointers.split_off_mut(..rows).expect(COUNTED),
            columns: self.columns.split_off_mut(..count).expect(COUNTED),
            values: self.values.split_off_mut(..count).expect(COUNTED),
            earlier,
        }
    }
}

#[apply(multiversioned!)]
fn gather_task<T: Element, I: Index>(
    grid: &Grid<'_, T>,
    task: usize,
    width: usize,
    words: &[u64],
    share: Share<'_, T, I>,
) {
    let Share {
        row_pointers,
        columns,
        values,
        earlier,
    } = share;
    let values = &mut values[..columns.len()];
    let (mut row_pointers, mut words) = (row_pointers.iter_mut(), words);
    let (mut column, mut entry) = (grid.first_cell(task) % width, 0);
    for run in grid.runs(task) {
        let run_words;
        (run_words, words) = words.split_at(run.len().div_ceil(WORD));
        for (index, (mut cells, &(mut word))) in run.chunks(WORD).zip(run_words).enumerate() {
            if let Some(later) = run_words.get(index + AHEAD) {
                prefetch_marked(run, index + AHEAD, *later);
            }
            // Once for each row that the word touches.
            while !cells.is_empty() {
                if column == 0
                    && let Some(pointer) = row_pointers.next()
                {
                    *pointer = I::from_usize(earlier + entry);
                }
                let len = cells.len().min(width - column);
                let mut bits = word & (u64::MAX >> (WORD - len));
                while bits != 0 {
                    let bit = bits.trailing_zeros() as usize;
                    (columns[entry], values[entry]) = (I::from_usize(column + bit), cells[bit]);
                    entry += 1;
                    bits &= bits - 1;
                }
                (cells, word) = (&cells[len..], word.unbounded_shr(len as u32));
                column = if column + len == width {
                    0
                } else {
                    column + len
                };
            }
        }
    }
}

/// Requests the first and last cells that a word marks, since the hardware cannot foresee sparse
/// reads. For an empty word it requests the run's first cell, which costs less than a branch.
#[inline(always)]
fn prefetch_marked<T: Element>(run: &[T], index: usize, word: u64) {
    for bit in [word.trailing_zeros(), (word | 1).ilog2()] {
        let cell = (index * WORD + bit as usize) * usize::from(word != 0);
        stream::prefetch(&bytemuck::bytes_of(&run[cell])[..1]);
    }
}
