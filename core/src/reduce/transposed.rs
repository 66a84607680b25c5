//! A sequence whose neighbours in memory are far apart in row-major order.

use std::ops::Range;

use isokern_host::strided::{PIECE_BYTES, pack_each, shortest_pack, transposed_axis};
use ndarray::{ArrayViewD, Axis, Slice};

use super::Tile;
use crate::{Pool, Result};

/// A transposed [`Sequence`](super::Sequence), as matrices whose rows lie side by side in memory.
///
/// Reading one range of it uses little of each cache line. Reading the same range of neighbouring
/// rows uses all.
#[derive(Debug)]
pub struct Transposed<'a> {
    view: ArrayViewD<'a, u8>,
    /// The axis that numbers the rows.
    axis: usize,
    item_size: usize,
    pool: &'a Pool,
}

impl<'a> Transposed<'a> {
    pub(super) fn of(view: ArrayViewD<'a, u8>, item_size: usize, pool: &'a Pool) -> Option<Self> {
        let axis = transposed_axis(&view)?;
        Some(Self {
            view,
            axis,
            item_size,
            pool,
        })
    }

    /// The numbers of matrices, of rows in each and of items in each row.
    pub fn shape(&self) -> [usize; 3] {
        let (outer, rest) = self.view.shape().split_at(self.axis);
        let row_bytes: usize = rest[1..].iter().product();
        [outer.iter().product(), rest[0], row_bytes / self.item_size]
    }

    /// How many rows, and how many items of each, to read at once for memory to deliver at speed.
    pub fn shortest_read(&self) -> [usize; 2] {
        let rows = PIECE_BYTES.div_ceil(self.view.strides()[self.axis].unsigned_abs());
        if rows <= self.shape()[1] {
            return [rows, 1];
        }
        let row = self.matrix(0).index_axis_move(Axis(0), 0);
        [
            self.shape()[1],
            shortest_pack(&row).div_ceil(self.item_size),
        ]
    }

    /// The same `items` of some `rows` of a matrix, one row after another, as bytes.
    pub fn read(
        &self,
        matrix: usize,
        rows: Range<usize>,
        items: Range<usize>,
    ) -> Result<Tile<'a, u8>> {
        let bytes = rows.len() * items.len() * self.item_size;
        let rows = self
            .matrix(matrix)
            .slice_axis_move(Axis(0), Slice::from(rows));
        Tile::copied(self.pool, bytes, |to| {
            pack_each(rows, items.start * self.item_size, to)
        })
    }

    /// The columns in place, if the view fills one piece of memory and each column is a slice of it.
    pub fn columns(&self) -> Option<Columns<'a>> {
        let (size, items) = (self.item_size as isize, self.view.ndim() - 1);
        let memory = self
            .view
            .to_slice_memory_order()
            .filter(|_| self.view.strides()[self.axis] == size)?;
        let axes = self.view.shape()[..items].iter().zip(self.view.strides());
        let mut axes: Vec<_> = axes.map(|(&len, &stride)| (len, stride / size)).collect();
        axes.remove(self.axis);
        Some(Columns {
            memory,
            first: (self.view.as_ptr().addr() - memory.as_ptr().addr()) / self.item_size,
            axes,
            shape: self.shape(),
        })
    }

    fn matrix(&self, mut index: usize) -> ArrayViewD<'a, u8> {
        let mut view = self.view.clone();
        for axis in (0..self.axis).rev().map(Axis) {
            let len = view.len_of(axis);
            view.index_axis_inplace(axis, index % len);
            index /= len;
        }
        view
    }
}

/// The columns of [`Transposed`] matrices, wherever any number of axes put them in memory.
#[derive(Debug)]
pub struct Columns<'a> {
    memory: &'a [u8],
    /// The offset of the first item.
    first: usize,
    /// The length and the stride of every axis but the rows'.
    axes: Vec<(usize, isize)>,
    shape: [usize; 3],
}

impl<'a> Columns<'a> {
    /// The numbers of matrices, of rows in each and of columns.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The bytes of all items, in the order of memory.
    pub fn memory(&self) -> &'a [u8] {
        self.memory
    }

    /// The item of that memory at which each of some columns of a matrix starts.
    pub fn offsets(&self, matrix: usize, columns: Range<usize>) -> impl Iterator<Item = usize> {
        let (run, step) = *self.axes.last().expect("a transposed view has two axes");
        let (mut offset, mut left) = (0usize, 0);
        columns.map(move |column| {
            // Only a step along the last axis is common enough to spare the divisions.
            if left > 0 {
                (offset, left) = (offset.wrapping_add_signed(step), left - 1);
                return offset;
            }
            let mut position = matrix * self.shape[2] + column;
            (offset, left) = (self.first, run - 1 - position % run);
            for &(len, stride) in self.axes.iter().rev() {
                offset = offset.wrapping_add_signed((position % len) as isize * stride);
                position /= len;
            }
            offset
        })
    }
}
