//! Reduces a transposed view whose rows are too long for a tile to hold enough of them.
//!
//! A tile then holds the same columns of a band of rows. It takes the blocks that start there, so
//! it reaches a block further.

use std::ops::Range;

use isokern_core::Result;
use isokern_core::reduce::{BLOCK, Merge, Sequence, Transposed};

use super::partial_sums::{PartialSums, subtrees};
use crate::Cpu;
use crate::reduce::Kernel;
use crate::reduce::tiles::{LARGEST_TILE_BYTES, TILE_BYTES};

/// The fewest columns in a tile, which keeps what is read twice to a third.
const LEAST_COLUMNS: usize = 3 * BLOCK;

/// How far a tile reaches past its columns: a block, and enough more that its rows do not all fall
/// in the same sets of a cache.
const REACH: usize = BLOCK + 64;

/// Matrices cut into cells of at most so many rows and columns, which are numbered row by row.
struct Grid {
    shape: [usize; 3],
    cell: [usize; 2],
}

impl Grid {
    fn len(&self) -> usize {
        self.shape[0] * self.count(0) * self.count(1)
    }

    /// A cell's matrix, rows and columns.
    fn cell(&self, number: usize) -> (usize, Range<usize>, Range<usize>) {
        let band = number / self.count(1);
        let range = |axis: usize, number: usize| {
            let start = number % self.count(axis) * self.cell[axis];
            start..self.shape[axis + 1].min(start + self.cell[axis])
        };
        (band / self.count(0), range(0, band), range(1, number))
    }

    fn count(&self, axis: usize) -> usize {
        self.shape[axis + 1].div_ceil(self.cell[axis])
    }
}

/// A transposed view, read in bands of rows.
pub(in crate::reduce) struct Bands<'a> {
    input: Transposed<'a>,
    include: Option<Sequence<'a>>,
    item_size: usize,
    /// The rows and the columns of a tile.
    tile: [usize; 2],
}

impl<'a> Bands<'a> {
    /// `None` if tiles of whole rows serve.
    pub(in crate::reduce) fn of(
        input: Sequence<'a>,
        include: Option<Sequence<'a>>,
    ) -> Option<Self> {
        let (item_size, input) = (input.item_size(), input.transposed()?);
        let [rows, columns] = input.shortest_read();
        let fitting = |bytes| bytes / (rows * item_size);
        let columns = (columns.min(fitting(LARGEST_TILE_BYTES)))
            .max(fitting(TILE_BYTES))
            .max(LEAST_COLUMNS);
        let tile = [rows, columns];
        (input.shape()[2] > 2 * columns).then_some(Self {
            input,
            include,
            item_size,
            tile,
        })
    }

    /// A block that passes the end of its row goes to `in_order`, and all else to `kernel`.
    pub(in crate::reduce) fn reduce<M: Merge + Send>(
        &self,
        cpu: &Cpu,
        kernel: &Kernel<'_, M>,
        in_order: &(dyn Fn(Range<usize>) -> Result<M> + Sync),
    ) -> Result<M> {
        let shape @ [matrices, height, width] = self.input.shape();
        let include = self.include.and_then(|mask| mask.transposed());
        let include = include.filter(|mask| mask.shape() == shape);
        let grid = Grid {
            shape,
            cell: self.tile,
        };
        PartialSums::collect(&cpu.threads, grid.len(), &|task, partials| {
            let (
                matrix,
                rows,
                Range {
                    start: left,
                    end: right,
                },
            ) = grid.cell(task);
            let held = left..width.min(right + REACH);
            let read = |operand: &Transposed<'a>| operand.read(matrix, rows.clone(), held.clone());
            let (bytes, flags) = (read(&self.input)?, include.as_ref().map(read).transpose()?);

            for (index, row) in rows.enumerate() {
                let origin = (matrix * height + row) * width;
                let blocks = (origin + left).div_ceil(BLOCK)..(origin + right).div_ceil(BLOCK);
                let whole = ((origin + held.end) / BLOCK).clamp(blocks.start, blocks.end);
                for subtree in subtrees(blocks.start..whole) {
                    let (start, len) = (subtree.start * BLOCK, subtree.len() * BLOCK);
                    let at = index * held.len() + start - origin - left;
                    let others = self.include.filter(|_| flags.is_none());
                    let others = others
                        .map(|mask| mask.read(start..start + len))
                        .transpose()?;
                    let flags = flags
                        .as_ref()
                        .map(|flags| &flags[at..][..len])
                        .or(others.as_deref());
                    let bytes = &bytes[at * self.item_size..][..len * self.item_size];
                    partials.push(subtree, kernel(start, bytes, flags));
                }
                if whole < blocks.end {
                    let end = (blocks.end * BLOCK).min(matrices * height * width);
                    partials.push(whole..blocks.end, in_order(whole * BLOCK..end)?);
                }
            }
            Ok(())
        })
    }
}
