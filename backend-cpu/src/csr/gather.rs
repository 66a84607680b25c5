//! The second pass of sparsify: each task copies its marked cells to its share of the entries.

use isokern_core::csr::{Entries, Index};
use isokern_core::{Element, Result, RowsMut};
use isokern_host::multiversioned;
use ndarray::ArrayView2;

use super::grid::Grid;
use super::mark::Marks;
use crate::Cpu;
use crate::threshold::WORD;

/// The positions listed at a time: enough for nearly every word of a sparse array.
const BATCH: usize = 4;

const COUNTED: &str = "the first pass has sized the marks and the result";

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
    let (grid, (height, width)) = (Grid::new(dense, marks.joined), dense.dim());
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

/// Lists a run's marked cells before it reads any. The reads then depend on no branch, so many of
/// their cache misses overlap.
#[multiversioned]
fn gather_task<T: Copy, I: Index>(
    grid: &Grid<'_, T>,
    task: usize,
    width: usize,
    mut words: &[u64],
    share: Share<'_, T, I>,
) {
    let Share {
        row_pointers,
        columns,
        values,
        earlier,
    } = share;
    let mut row_pointers = row_pointers.iter_mut();
    let (mut column, mut entry) = (grid.first_cell(task) % width, 0);
    for (_, run) in grid.runs(task) {
        let first = entry;
        let run_words = words.split_off(..run.len().div_ceil(WORD)).expect(COUNTED);
        let end = first + list(run_words, &mut columns[first..]);
        for (value, cell) in values[first..end].iter_mut().zip(&columns[first..end]) {
            *value = run[cell.to_usize()];
        }
        // Positions in the run become columns, a row at a time.
        let mut start = 0;
        while start < run.len() {
            if column == 0
                && let Some(pointer) = row_pointers.next()
            {
                *pointer = I::from_usize(earlier + entry);
            }
            let stop = run.len().min(start + width - column);
            for cell in columns[entry..end]
                .iter_mut()
                .take_while(|cell| cell.to_usize() < stop)
            {
                *cell = I::from_usize(cell.to_usize() - start + column);
                entry += 1;
            }
            column += stop - start;
            column = if column == width { 0 } else { column };
            start = stop;
        }
    }
}

/// Writes the positions of the set bits, and returns how many there are.
#[inline(always)]
fn list<I: Index>(words: &[u64], positions: &mut [I]) -> usize {
    let mut count = 0;
    for (index, &(mut word)) in words.iter().enumerate() {
        let mut at = count;
        count += word.count_ones() as usize;
        let mut next = || {
            let position = index * WORD + word.trailing_zeros() as usize;
            word &= word.wrapping_sub(1);
            I::from_usize(position)
        };
        // A whole batch is written even if it has fewer bits, which saves unpredictable branches.
        // The next word overwrites the excess.
        loop {
            match positions[at..].first_chunk_mut::<BATCH>() {
                Some(batch) => batch.fill_with(&mut next),
                None => positions[at..count].fill_with(&mut next),
            }
            at += BATCH;
            if at >= count {
                break;
            }
        }
    }
    count
}
