//! Reduces a strip of neighbouring lanes down their rows, in core's tree.

use std::ops::Range;

use isokern_core::reduce::{BLOCK, Sequence, Tile};
use isokern_core::{Pool, Result, Scratch};
use isokern_host::stream::{LINE, PAGE};

use super::rows::{FAN, RowOp, Sizes};
use crate::reduce::block::warm;
use crate::reduce::tiles::TILE_BYTES;

/// Part of a matrix: `rows` rows of `width` items, which start `pitch` items apart.
#[derive(Clone, Copy)]
pub(super) struct Submatrix<'a> {
    pub(super) bytes: Sequence<'a>,
    pub(super) start: usize,
    pub(super) rows: usize,
    pub(super) width: usize,
    pub(super) pitch: usize,
}

impl<'a> Submatrix<'a> {
    /// A whole matrix.
    pub(super) fn packed(bytes: Sequence<'a>, rows: usize, width: usize) -> Self {
        Self {
            bytes,
            start: 0,
            rows,
            width,
            pitch: width,
        }
    }

    pub(super) fn slice(self, rows: Range<usize>) -> Self {
        Self {
            start: self.start + rows.start * self.pitch,
            rows: rows.len(),
            ..self
        }
    }

    /// Row `first` and every `step`-th after it.
    pub(super) fn every(self, step: usize, first: usize) -> Self {
        let rest = self.slice(first..self.rows);
        Self {
            rows: rest.rows.div_ceil(step),
            pitch: step * self.pitch,
            ..rest
        }
    }

    fn end(self) -> usize {
        self.start + (self.rows - 1) * self.pitch + self.width
    }
}

/// One thread's scratch for strips.
pub(super) struct Reducer<'a> {
    op: &'a dyn RowOp,
    width: usize,
    /// Two rows of items, and then a row of partial results for each level of the tree. They are one
    /// block, since threads wait for each other at the pool.
    scratch: Scratch<u8>,
}

impl<'a> Reducer<'a> {
    /// Makes room for strips of up to `rows` rows, taken up to `width` lanes at a time.
    pub(super) fn new(op: &'a dyn RowOp, pool: &Pool, rows: usize, width: usize) -> Result<Self> {
        let levels = rows.div_ceil(FAN).next_power_of_two().ilog2() as usize + 1;
        let (row, partials) = (row_bytes(op, width), width * op.sizes().partial);
        let mut scratch = pool.scratch(2 * row + levels * partials)?;
        op.neutralise(&mut scratch[..row]);
        Ok(Self { op, width, scratch })
    }

    /// The partial result of each of `count` lanes that lie in one piece.
    pub(super) fn fold_lanes(&mut self, items: &[u8], count: usize) -> &[u8] {
        let (steps, stack) = self.parts();
        let partials = &mut stack[..count * steps.sizes.partial];
        steps.op.fold_lanes(items, partials);
        partials
    }

    /// The partial result of each lane of a strip.
    pub(super) fn fold(&mut self, strip: Submatrix<'_>) -> Result<&[u8]> {
        let (mut steps, stack) = self.parts();
        steps.blocks(strip, stack)?;
        Ok(&stack[..strip.width * steps.sizes.partial])
    }

    fn parts(&mut self) -> (Steps<'_>, &mut [u8]) {
        let (op, width) = (self.op, self.width);
        let (neutral, rest) = self.scratch.split_at_mut(row_bytes(op, width));
        let (ragged, stack) = rest.split_at_mut(neutral.len());
        (
            Steps {
                op,
                sizes: op.sizes(),
                width,
                neutral,
                ragged,
            },
            stack,
        )
    }
}

/// The room for a row of items, after which the next starts on a cache line.
fn row_bytes(op: &dyn RowOp, width: usize) -> usize {
    (width * op.sizes().item).next_multiple_of(LINE)
}

/// The steps of the tree. Each leaves its row of results at the start of `stack`.
struct Steps<'a> {
    op: &'a dyn RowOp,
    sizes: Sizes,
    width: usize,
    /// Stands for the rows that a block lacks.
    neutral: &'a [u8],
    /// Holds a last row that must be filled up.
    ragged: &'a mut [u8],
}

impl Steps<'_> {
    /// Merges blocks in neighbouring pairs.
    fn blocks(&mut self, strip: Submatrix<'_>, stack: &mut [u8]) -> Result<()> {
        let Submatrix { rows, width, .. } = strip;
        let is_small = rows * width * self.sizes.item <= TILE_BYTES;
        if !strip.bytes.is_packed() && width == strip.pitch && is_small {
            let tile = self.read(strip, strip.start..strip.end())?;
            return self.blocks(
                Submatrix::packed(Sequence::from_slice(&tile), rows, width),
                stack,
            );
        }
        if width == strip.pitch && rows >= BLOCK && strip.bytes.is_packed() {
            let partials = &mut stack[..width * self.sizes.partial];
            if (self.op).fold_narrow(&self.read(strip, strip.start..strip.end())?, partials) {
                return Ok(());
            }
        }
        if rows <= BLOCK || (self.op.is_order_free() && is_small) {
            return self.block(strip, stack);
        }
        let middle = rows.next_power_of_two() / 2;
        self.blocks(strip.slice(0..middle), stack)?;
        self.blocks(
            strip.slice(middle..rows),
            &mut stack[width * self.sizes.partial..],
        )?;
        self.merge(width, stack);
        Ok(())
    }

    /// Folds one block. Narrow rows that touch are joined into wide ones, whose parts fold last:
    /// that is the tree's own order.
    fn block(&mut self, strip: Submatrix<'_>, stack: &mut [u8]) -> Result<()> {
        let room = if strip.width == strip.pitch {
            self.width / strip.width
        } else {
            1
        };
        let joined = (strip.rows.div_ceil(FAN).next_power_of_two()).min(1 << room.ilog2());
        let wide = Submatrix {
            rows: strip.rows.div_ceil(joined),
            width: strip.width * joined,
            pitch: strip.pitch * joined,
            ..strip
        };
        // Rows that are read together must be a page apart to be prefetched.
        if strip.width == strip.pitch
            && wide.rows.div_ceil(FAN) * wide.width * self.sizes.item < PAGE
        {
            warm(&self.read(strip, strip.start..strip.end())?);
        }
        self.halves(wide, strip.end(), stack)?;
        for level in (0..joined.ilog2()).rev() {
            self.merge(strip.width << level, stack);
        }
        Ok(())
    }

    /// Folds rows in halves, whose last step adds the odd rows to the even ones. The last row stops
    /// at `end`.
    fn halves(&mut self, strip: Submatrix<'_>, end: usize, stack: &mut [u8]) -> Result<()> {
        if strip.rows > FAN && self.op.is_order_free() {
            // Each fan goes on where the last one stopped, so that memory sees long streams.
            let fans = strip.rows.div_ceil(FAN);
            self.halves(strip.every(fans, 0), end, stack)?;
            for first in 1..fans {
                self.halves(
                    strip.every(fans, first),
                    end,
                    &mut stack[strip.width * self.sizes.partial..],
                )?;
                self.merge(strip.width, stack);
            }
            return Ok(());
        }
        if strip.rows > FAN {
            self.halves(strip.every(2, 0), end, stack)?;
            self.halves(
                strip.every(2, 1),
                end,
                &mut stack[strip.width * self.sizes.partial..],
            )?;
            self.merge(strip.width, stack);
            return Ok(());
        }
        let mut tiles = [const { None }; FAN];
        for (row, tile) in tiles.iter_mut().enumerate().take(strip.rows) {
            let start = strip.start + row * strip.pitch;
            *tile = Some(self.read(strip, start..end.min(start + strip.width))?);
        }
        let mut rows = tiles
            .each_ref()
            .map(|tile| tile.as_deref().unwrap_or(self.neutral));
        let (last, row_bytes) = (&mut rows[strip.rows - 1], strip.width * self.sizes.item);
        if last.len() < row_bytes {
            self.ragged[..last.len()].copy_from_slice(last);
            self.op.neutralise(&mut self.ragged[last.len()..row_bytes]);
            *last = self.ragged;
        }
        self.op
            .fold(rows, &mut stack[..strip.width * self.sizes.partial]);
        Ok(())
    }

    /// Merges the first `width` lanes of the stack with the next ones.
    fn merge(&self, width: usize, stack: &mut [u8]) {
        let (first, later) = stack.split_at_mut(width * self.sizes.partial);
        self.op.merge(first, later);
    }

    #[inline]
    fn read<'s>(&self, strip: Submatrix<'s>, items: Range<usize>) -> Result<Tile<'s, u8>> {
        strip
            .bytes
            .read(items.start * self.sizes.item..items.end * self.sizes.item)
    }
}
