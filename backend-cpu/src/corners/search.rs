//! Finds the peaks of a response while it is being computed.
//!
//! The true thresholds are known only at the end. Until then, those that follow from the largest
//! responses so far drop most pixels, and none that count. A tile keeps a threshold and a largest
//! response for each column, so its loops know nothing of cells, and shares them every few rows.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isokern_core::corners::Cells;
use isokern_core::{Error, Result, Rows};
use isokern_host::multiversioned;
use ndarray::ArrayView2;

use super::peaks::{Finder, MarkedRow, apply_mask, nonzero_words, set_bits};
use super::response::Responses;
use super::tiles::{LANES, TILE_COLUMNS};
use crate::threshold::{WORD, mark_word};

/// The rows after which a tile shares its largest responses, and takes new thresholds.
const SHARING_ROWS: usize = 16;

/// The words of marks in a row of a tile.
const WORDS: usize = TILE_COLUMNS.div_ceil(WORD);

/// A value for each column of a tile, in whole words.
#[repr(align(64))]
struct PerColumn([[f32; WORD]; WORDS]);

/// A row of responses, with a vector of margin on each side for the neighbours of its ends.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct ResponseRow([f32; WORDS * WORD + 2 * LANES]);

/// The search of one frame, which its threads share.
pub(super) struct CornerSearch<'a> {
    width: usize,
    mask: Option<ArrayView2<'a, u8>>,
    quality: f32,
    cells: Cells,
    /// The bits of the largest response so far, in the image and in each cell.
    largest: AtomicU32,
    largest_in: Vec<AtomicU32>,
}

impl<'a> CornerSearch<'a> {
    pub(super) fn new(
        width: usize,
        mask: Option<ArrayView2<'a, u8>>,
        quality: f32,
        cells: Cells,
    ) -> Result<Self> {
        let (mut largest_in, count) = (Vec::new(), cells.count());
        largest_in.try_reserve_exact(count).map_err(|_| {
            Error::OutOfMemory(format!(
                "cannot allocate {} bytes for {count} cells",
                4 * count as u64
            ))
        })?;
        largest_in.resize_with(count, AtomicU32::default);
        Ok(Self {
            width,
            mask,
            quality,
            cells,
            largest: AtomicU32::new(0),
            largest_in,
        })
    }

    /// A cell's threshold so far.
    pub(super) fn threshold(&self, cell: usize) -> f32 {
        let load = |bits: &AtomicU32| f32::from_bits(bits.load(Relaxed));
        Cells::threshold(
            self.quality,
            load(&self.largest_in[cell]),
            load(&self.largest),
        )
    }

    /// Collects the peaks of a tile, bar its outermost ring.
    pub(super) fn tile(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        responses: &mut dyn Responses,
        finder: &mut Finder<'_, f32>,
    ) -> Result<()> {
        let mut ring = [ResponseRow([0.0; _]); 3];
        let (mut thresholds, mut largest) = (PerColumn([[0.0; _]; _]), PerColumn([[0.0; _]; _]));
        let (len, words) = (columns.len(), columns.len().div_ceil(WORD));
        // Nothing is above the threshold of a column that the tile lacks.
        thresholds.0.as_flattened_mut()[len..].fill(f32::INFINITY);
        let (mut marks, mut marks_above) = (&mut [0; WORDS], &mut [0; WORDS]);
        responses.start(rows.start, columns.clone());
        let mut top = rows.start;
        while top < rows.end {
            // The first thresholds are the poorest, so they are soon replaced.
            let cell_row = self.cells.row_of(top);
            let bottom = (top + (top - rows.start).clamp(2, SHARING_ROWS))
                .min(self.cells.rows_of(cell_row).end)
                .min(rows.end);
            for (cell, part) in self.cells_across(cell_row, &columns) {
                thresholds.0.as_flattened_mut()[part].fill(self.threshold(cell));
            }
            for y in top..bottom {
                let row = &mut ring[y % 3].0[LANES..];
                responses.next_row(row);
                let mask = self.mask.map(|mask| &mask.row_slice(y)[columns.clone()]);
                mark_above(row, &thresholds, &mut marks[..words]);
                mask.inspect(|mask| apply_mask(mask, &mut marks[..words]));
                raise_largest(row, mask, &marks[..words], &mut largest);
                if y >= rows.start + 2 {
                    marks_above[0] &= !1;
                    marks_above[words - 1] &= !(1 << ((len - 1) % WORD));
                    let from_margin = |y: usize| &ring[y % 3].0[LANES - 1..];
                    finder.search(&MarkedRow {
                        rows: [from_margin(y - 2), from_margin(y - 1), from_margin(y)],
                        marks: &marks_above[..words],
                        index: (y - 1) * self.width + columns.start,
                        not_valid: (None, None),
                    })?;
                }
                std::mem::swap(&mut marks, &mut marks_above);
            }
            for (cell, part) in self.cells_across(cell_row, &columns) {
                let bits = take_largest(&mut largest.0.as_flattened_mut()[part]);
                for shared in [&self.largest_in[cell], &self.largest] {
                    if bits > shared.load(Relaxed) {
                        shared.fetch_max(bits, Relaxed);
                    }
                }
            }
            top = bottom;
        }
        Ok(())
    }

    /// The cells of one row of the grid that a tile touches, each with its part of the tile's columns.
    fn cells_across(
        &self,
        cell_row: usize,
        columns: &Range<usize>,
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        let (cells, start, end) = (self.cells, columns.start, columns.end);
        (cells.column_of(start)..=cells.column_of(end - 1)).map(move |column| {
            let part = cells.columns_of(column);
            let cell = cell_row * cells.shape().1 + column;
            (
                cell,
                part.start.max(start) - start..part.end.min(end) - start,
            )
        })
    }
}

#[multiversioned]
fn mark_above(row: &[f32], thresholds: &PerColumn, marks: &mut [u64]) {
    let words = row.as_chunks::<WORD>().0.iter().zip(&thresholds.0);
    for (marks, (row, thresholds)) in marks.iter_mut().zip(words) {
        *marks = mark_word(WORD, |x| row[x] > thresholds[x]);
    }
}

/// Raises each column's largest response in the mask. One that is not above the threshold could not
/// raise that, so words without marks are skipped.
#[multiversioned]
fn raise_largest(row: &[f32], mask: Option<&[u8]>, marks: &[u64], largest: &mut PerColumn) {
    let greater = |value: f32, most: f32| if value > most { value } else { most };
    for word in set_bits(nonzero_words(marks)) {
        let columns = largest.0[word]
            .iter_mut()
            .zip(&row.as_chunks::<WORD>().0[word]);
        match mask {
            None => columns.for_each(|(most, &value)| *most = greater(value, *most)),
            Some(mask) => {
                for ((most, &value), &wanted) in columns.zip(&mask[word * WORD..]) {
                    *most = greater(if wanted == 0 { 0.0 } else { value }, *most);
                }
            }
        }
    }
}

/// Returns the bits of the largest of some responses, none of them negative, and resets them. Such
/// floats order like their bits, and a maximum of `i32` vectorises where one of `f32` does not.
#[multiversioned]
fn take_largest(responses: &mut [f32]) -> u32 {
    let mut largest = 0;
    for response in responses {
        largest = largest.max(std::mem::take(response).to_bits().cast_signed());
    }
    largest.cast_unsigned()
}
