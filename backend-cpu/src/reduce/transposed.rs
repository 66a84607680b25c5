//! Reduces a transposed view whose rows are too long for a tile to hold enough of them.
//!
//! A tile then holds the same columns of a strip of rows. It takes the blocks that start there, so
//! it reaches a block further.

use std::ops::Range;

use isokern_core::Result;
use isokern_core::reduce::{BLOCK, Merge, Sequence, Transposed};

use super::Kernel;
use super::forest::{Forest, subtrees};
use super::tiles::{LARGEST_TILE_BYTES, TILE_BYTES};
use crate::Cpu;

/// The fewest columns in a tile, which keeps what is read twice to a third.
const LEAST_COLUMNS: usize = 3 * BLOCK;

/// How far a tile reaches past its columns: a block, and enough more that its rows do not all fall
/// in the same sets of a cache.
const REACH: usize = BLOCK + 64;

pub(super) struct Strips<'a> {
    input: Transposed<'a>,
    include: Option<Sequence<'a>>,
    item_size: usize,
    /// The rows and the columns of a tile.
    tile: [usize; 2],
}

impl<'a> Strips<'a> {
    /// `None` if tiles of whole rows serve.
    pub(super) fn of(input: Sequence<'a>, include: Option<Sequence<'a>>) -> Option<Self> {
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
    pub(super) fn reduce<M: Merge + Send>(
        &self,
        cpu: &Cpu,
        kernel: &Kernel<'_, M>,
        in_order: &(dyn Fn(Range<usize>) -> Result<M> + Sync),
    ) -> Result<M> {
        let shape @ [matrices, height, width] = self.input.shape();
        let include = self.include.and_then(|mask| mask.transposed());
        let include = include.filter(|mask| mask.shape() == shape);
        let (down, across) = (height.div_ceil(self.tile[0]), width.div_ceil(self.tile[1]));
        Forest::grow(&cpu.threads, matrices * down * across, &|task, forest| {
            let matrix = task / across / down;
            let (top, left) = (
                task / across % down * self.tile[0],
                task % across * self.tile[1],
            );
            let (rows, right) = (
                top..height.min(top + self.tile[0]),
                width.min(left + self.tile[1]),
            );
            let held = left..width.min(right + REACH);
            let read = |operand: &Transposed<'a>| operand.read(matrix, rows.clone(), held.clone());
            let (bytes, flags) = (read(&self.input)?, include.as_ref().map(read).transpose()?);

            for row in rows {
                let origin = (matrix * height + row) * width;
                let blocks = (origin + left).div_ceil(BLOCK)..(origin + right).div_ceil(BLOCK);
                let whole = ((origin + held.end) / BLOCK).clamp(blocks.start, blocks.end);
                for subtree in subtrees(blocks.start..whole) {
                    let (start, len) = (subtree.start * BLOCK, subtree.len() * BLOCK);
                    let at = (row - top) * held.len() + start - origin - left;
                    let others = self.include.filter(|_| flags.is_none());
                    let others = others
                        .map(|mask| mask.read(start..start + len))
                        .transpose()?;
                    let flags = flags
                        .as_ref()
                        .map(|flags| &flags[at..][..len])
                        .or(others.as_deref());
                    let bytes = &bytes[at * self.item_size..][..len * self.item_size];
                    forest.push(subtree, kernel(start, bytes, flags));
                }
                if whole < blocks.end {
                    let end = (blocks.end * BLOCK).min(matrices * height * width);
                    forest.push(whole..blocks.end, in_order(whole * BLOCK..end)?);
                }
            }
            Ok(())
        })
    }
}
