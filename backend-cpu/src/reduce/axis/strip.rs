//! Reduces a strip of neighbouring lanes down their rows, in core's tree.

use std::ops::Range;

use isokern_core::reduce::{BLOCK, Sequence};
use isokern_core::{Pool, Result, Scratch};

use super::ops::{FAN, Op, combine_row, fold_rows};
use crate::reduce::tiles::TILE_BYTES;

/// Part of a matrix in a sequence: `rows` rows of `width` items, which start `pitch` apart.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    pub(super) items: Sequence<'a>,
    pub(super) start: usize,
    pub(super) rows: usize,
    pub(super) width: usize,
    pub(super) pitch: usize,
}

impl Strip<'_> {
    pub(super) fn slice(self, rows: Range<usize>) -> Self {
        Self {
            start: self.start + rows.start * self.pitch,
            rows: rows.len(),
            ..self
        }
    }

    /// Every other row, from row 0 or 1.
    fn alternate(self, first: usize) -> Self {
        let rest = self.slice(first..self.rows);
        Self {
            rows: rest.rows.div_ceil(2),
            pitch: 2 * self.pitch,
            ..rest
        }
    }
}

/// One thread's scratch for strips.
pub(super) struct Folder<O: Op> {
    padding: Padding<O>,
    /// A row of partial results for each level of the tree.
    stack: Scratch<O::Partial>,
}

/// What fills up the last rows of a block.
struct Padding<O: Op> {
    op: O,
    neutral: Scratch<O::In>,
    ragged: Scratch<O::In>,
}

impl<O: Op> Folder<O> {
    /// Makes room for strips of up to `rows` rows, taken up to `width` items at a time.
    pub(super) fn new(op: O, pool: &Pool, rows: usize, width: usize) -> Result<Self> {
        let mut neutral = pool.scratch(width)?;
        neutral.fill(op.neutral());
        let ragged = pool.scratch(width)?;
        let levels = rows.div_ceil(FAN).next_power_of_two().ilog2() as usize + 1;
        Ok(Self {
            padding: Padding {
                op,
                neutral,
                ragged,
            },
            stack: pool.scratch(levels * width)?,
        })
    }

    /// The partial result of each lane of a strip.
    pub(super) fn fold(&mut self, strip: Strip<'_>) -> Result<&[O::Partial]> {
        self.padding.blocks(strip, &mut self.stack)?;
        Ok(&self.stack[..strip.width])
    }
}

/// Each step leaves its row of results at the start of `stack`.
impl<O: Op> Padding<O> {
    /// Merges blocks in neighbouring pairs.
    fn blocks(&mut self, strip: Strip<'_>, stack: &mut [O::Partial]) -> Result<()> {
        let Strip {
            items,
            start,
            rows,
            width,
            pitch,
        } = strip;
        if !items.is_packed() && width == pitch && rows * pitch * items.item_size() <= TILE_BYTES {
            let tile = items.read::<O::In>(start..start + rows * pitch)?;
            return self.blocks(
                Strip {
                    items: Sequence::from_slice(&tile),
                    start: 0,
                    ..strip
                },
                stack,
            );
        }
        if rows <= BLOCK {
            return self.block(strip, stack);
        }
        let middle = rows.next_power_of_two() / 2;
        self.blocks(strip.slice(0..middle), stack)?;
        let (first, later) = stack.split_at_mut(width);
        self.blocks(strip.slice(middle..rows), later)?;
        combine_row::<O>(first, later);
        Ok(())
    }

    /// Folds one block. Narrow rows that touch are taken several at a time, as one wide row, and
    /// those fold last: that is the tree's own order.
    fn block(&mut self, strip: Strip<'_>, stack: &mut [O::Partial]) -> Result<()> {
        let room = if strip.width == strip.pitch {
            self.neutral.len() / strip.width
        } else {
            1
        };
        let joined = (strip.rows.div_ceil(FAN).next_power_of_two()).min(1 << room.ilog2());
        let wide = Strip {
            rows: strip.rows.div_ceil(joined),
            width: strip.width * joined,
            pitch: strip.pitch * joined,
            ..strip
        };
        let end = strip.start + (strip.rows - 1) * strip.pitch + strip.width;
        self.halves(wide, end, stack)?;
        for level in (0..joined.ilog2()).rev() {
            let (first, later) = stack.split_at_mut(strip.width << level);
            combine_row::<O>(first, later);
        }
        Ok(())
    }

    /// Folds rows in halves, whose last step adds the odd rows to the even ones. The last row stops
    /// at `end`.
    fn halves(&mut self, strip: Strip<'_>, end: usize, stack: &mut [O::Partial]) -> Result<()> {
        let width = strip.width;
        if strip.rows > FAN {
            self.halves(strip.alternate(0), end, stack)?;
            let (even, odd) = stack.split_at_mut(width);
            self.halves(strip.alternate(1), end, odd)?;
            combine_row::<O>(even, odd);
            return Ok(());
        }
        let mut tiles = [const { None }; FAN];
        for (row, tile) in tiles.iter_mut().enumerate().take(strip.rows) {
            let start = strip.start + row * strip.pitch;
            *tile = Some(strip.items.read::<O::In>(start..end.min(start + width))?);
        }
        let mut rows = tiles
            .each_ref()
            .map(|tile| tile.as_deref().unwrap_or(&self.neutral));
        let last = &mut rows[strip.rows - 1];
        if last.len() < width {
            self.ragged[..width].copy_from_slice(&self.neutral[..width]);
            self.ragged[..last.len()].copy_from_slice(last);
            *last = &self.ragged;
        }
        fold_rows(self.op, rows, &mut stack[..width]);
        Ok(())
    }
}
