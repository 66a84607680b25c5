//! A sequence whose neighbours in memory are far apart in row-major order.

use std::ops::Range;

use bytemuck::{Pod, try_cast_slice};
use isokern_host::strided::{PIECE_BYTES, pack_each, shortest_pack, transposed_axis};
use ndarray::{ArrayViewD, Axis, Slice};

use super::Items;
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
    ) -> Result<Items<'a, u8>> {
        let bytes = rows.len() * items.len() * self.item_size;
        let rows = self
            .matrix(matrix)
            .slice_axis_move(Axis(0), Slice::from(rows));
        Items::copied(self.pool, bytes, |to| {
            pack_each(rows, items.start * self.item_size, to)
        })
    }

    /// A matrix a column after another, if that is just how it lies in memory.
    pub fn columns<T: Pod>(&self, matrix: usize) -> Option<&'a [T]> {
        let mut matrix = self.matrix(matrix);
        for axis in 0..matrix.ndim() - 2 {
            matrix.swap_axes(axis, axis + 1);
        }
        try_cast_slice(matrix.to_slice()?).ok()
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
