//! Densifies a tile at a time: fill it, then scatter its entries while it is still in L1.
//!
//! A small output is its own tiles. A large one is painted in scratch and streamed out, so that no
//! cache line is read only to be overwritten.

use bytemuck::{bytes_of, fill_zeroes};
use isokern_core::csr::{DensifyJob, Index};
use isokern_core::{Element, Result, Rows, RowsMut, f16};
use isokern_host::{multiversioned, stream};
use ndarray::Axis;

use super::grid::TASK_BYTES;
use crate::Cpu;

/// Half of L1, which leaves room for the entries on their way through.
const TILE_BYTES: usize = 16 << 10;

/// Outputs of this size leave the last-level cache anyway, and are streamed past it.
const STREAMED_BYTES: usize = 16 << 20;

/// The task size in new memory, where page faults are the main cost. Threads that fault on the same
/// huge page each clear one, so a task spans several.
const NEW_TASK_BYTES: usize = 8 << 20;

/// An element with the addition that duplicate entries get.
pub(super) trait Summand: Element {
    fn plus(self, other: Self) -> Self;
}

macro_rules! summands {
    ($($type:ty),* => $plus:path) => {$(
        impl Summand for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
        }
    )*};
}

summands!(u8, u16, u32, u64 => Self::wrapping_add);
summands!(f16, f32, f64 => std::ops::Add::add);

pub(super) fn expand<T: Summand>(cpu: &Cpu, job: DensifyJob<'_>) -> Result<()> {
    match job.columns().item_size() {
        4 => expand_indexed::<T, u32>(cpu, job),
        _ => expand_indexed::<T, u64>(cpu, job),
    }
}

fn expand_indexed<T: Summand, I: Index>(cpu: &Cpu, mut job: DensifyJob<'_>) -> Result<()> {
    let (rows, width) = (job.rows(), job.output().shape().1);
    let matrix = Matrix::<T, I> {
        row_pointers: &job.row_pointers().host()?.row_slice(0)[rows.start..=rows.end],
        columns: job.columns().host()?.row_slice(0),
        values: job.values().host()?.row_slice(0),
        width,
        sorted: job.is_sorted(),
        fill: job.fill(),
        fill_array: match job.fill_array() {
            Some(fill) => Some(&fill.cells.host()?.row_slice(0)[fill.first..]),
            None => None,
        },
        filled: job.is_filled(),
    };
    let mut dense = job.output().host::<T>()?;
    let tile_len = TILE_BYTES / size_of::<T>();
    let bytes = dense.len() * size_of::<T>();
    let streamed = bytes >= STREAMED_BYTES && !matrix.filled;
    let scratch = || streamed.then(|| cpu.pool.scratch(tile_len)).transpose();

    if let Some(cells) = dense.as_slice_mut() {
        let task_len = matrix.piece_len(if matrix.filled {
            NEW_TASK_BYTES
        } else {
            TASK_BYTES
        });
        let tasks = cells.chunks_mut(task_len).enumerate();
        return cpu
            .threads
            .try_for_each_with(tasks, scratch, |scratch, (task, cells)| {
                let mut runs = std::iter::once((task * task_len, cells));
                matrix.write(&mut runs, scratch.as_deref_mut().unwrap_or_default());
                Ok(())
            });
    }
    let task_rows = TASK_BYTES.div_ceil(width * size_of::<T>());
    let tasks = dense.axis_chunks_iter_mut(Axis(0), task_rows).enumerate();
    cpu.threads
        .try_for_each_with(tasks, scratch, |scratch, (task, band)| {
            let starts = (task * task_rows..).map(|row| row * width);
            let mut runs = starts.zip(band.into_row_slices());
            matrix.write(&mut runs, scratch.as_deref_mut().unwrap_or_default());
            Ok(())
        })
}

/// The chosen rows of a matrix. Their cells are numbered from 0 in row-major order.
struct Matrix<'a, T, I> {
    row_pointers: &'a [I],
    columns: &'a [I],
    values: &'a [T],
    width: usize,
    sorted: bool,
    fill: T,
    /// Each cell's own fill, which repeats for each frame.
    fill_array: Option<&'a [T]>,
    /// Whether the output needs only the entries.
    filled: bool,
}

impl<T: Summand, I: Index> Matrix<'_, T, I> {
    /// The cells in a piece of about `bytes`. Only a sorted row can be cut: in any other, the
    /// entries of a piece would not be neighbours.
    fn piece_len(&self, bytes: usize) -> usize {
        let len = bytes / size_of::<T>();
        if self.sorted {
            len
        } else {
            (len - len % self.width).max(self.width)
        }
    }

    /// Writes runs of cells, each given with the number of its first. Tiles that fit `scratch` are
    /// streamed from there.
    fn write(&self, runs: &mut dyn Iterator<Item = (usize, &mut [T])>, scratch: &mut [T]) {
        let tile_len = self.piece_len(TILE_BYTES);
        stream::scope(|stream| {
            for (mut start, mut cells) in runs {
                let mut entry = self.first_entry_from(start);
                while !cells.is_empty() {
                    // A cache line split between two tiles could not be streamed.
                    let overhang = cells.as_ptr().addr() % stream::LINE / size_of::<T>();
                    let len = tile_len - if self.sorted { overhang } else { 0 };
                    let (tile, rest) = cells.split_at_mut(len.min(cells.len()));
                    let next = start + tile.len();
                    if let Some(scratch) = scratch.get_mut(..tile.len()) {
                        entry = self.paint(scratch, start, entry);
                        stream.copy(tile, scratch);
                    } else {
                        entry = self.paint(tile, start, entry);
                    }
                    (start, cells) = (next, rest);
                }
            }
        });
    }

    /// The first entry that is not before cell `start`.
    fn first_entry_from(&self, start: usize) -> usize {
        let (row, column) = (start / self.width, start % self.width);
        let first = self.row_pointers[row].to_usize();
        if column == 0 {
            return first;
        }
        let columns = &self.columns[first..self.row_pointers[row + 1].to_usize()];
        first + columns.partition_point(|stored| stored.to_usize() < column)
    }

    /// Gives a tile, whose first cell is `start` and first entry is `entry`, its final values.
    /// Returns the next tile's first entry.
    fn paint(&self, tile: &mut [T], start: usize, entry: usize) -> usize {
        let zero = T::default();
        let fill_is_zero = self.fill_array.is_none() && bytes_of(&self.fill) == bytes_of(&zero);
        match self.fill_array {
            Some(cells) => fill_repeating(tile, cells, start % cells.len()),
            None if self.filled => {}
            None if fill_is_zero => fill_zeroes(tile),
            None => fill(tile, self.fill),
        }
        if self.sorted {
            return self.scatter(tile, start, entry, |_, value| zero.plus(value));
        }
        if !fill_is_zero {
            self.scatter(tile, start, entry, |_, _| zero);
        }
        self.scatter(tile, start, entry, T::plus)
    }

    /// Updates a cell for each entry, until one falls past the tile. Returns that one.
    #[inline(always)]
    fn scatter(
        &self,
        tile: &mut [T],
        start: usize,
        mut entry: usize,
        update: impl Fn(T, T) -> T,
    ) -> usize {
        let (first_row, last_row) = (start / self.width, (start + tile.len() - 1) / self.width);
        // Where the row's column 0 is in the tile; before it, and so wrapped, if the row is cut.
        let mut origin = (first_row * self.width).wrapping_sub(start);
        for end in &self.row_pointers[first_row + 1..last_row + 2] {
            let entries = entry..end.to_usize();
            for (column, &value) in self.columns[entries.clone()]
                .iter()
                .zip(&self.values[entries])
            {
                let Some(cell) = tile.get_mut(origin.wrapping_add(column.to_usize())) else {
                    return entry;
                };
                *cell = update(*cell, value);
                entry += 1;
            }
            origin = origin.wrapping_add(self.width);
        }
        entry
    }
}

/// Copies `cells` from `first` on, and then again and again from their start.
fn fill_repeating<T: Copy>(tile: &mut [T], cells: &[T], first: usize) {
    let (head, rest) = tile.split_at_mut(tile.len().min(cells.len() - first));
    head.copy_from_slice(&cells[first..][..head.len()]);
    for piece in rest.chunks_mut(cells.len()) {
        piece.copy_from_slice(&cells[..piece.len()]);
    }
}

#[multiversioned]
fn fill<T: Copy>(tile: &mut [T], value: T) {
    tile.fill(value);
}
