//! Finds the peaks of a response while it is being computed.
//!
//! The true thresholds are known only at the end. Until then, those that follow from the largest
//! responses so far drop most pixels, and none that count. A tile keeps a threshold and a largest
//! response for each column, so its loops know nothing of cells, and shares them every few rows.
//!
//! A cell that is already full matters only if it has the largest response in the image, so that is
//! its threshold.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isokern_core::corners::Cells;
use isokern_core::{Error, Result, Rows};
use isokern_host::multiversioned;
use ndarray::ArrayView2;

use super::peaks::{Finder, MarkedRow};
use super::spans::{ResponseRow, Responses, SPAN, SPANS, set_bits};
use crate::threshold::mark_word;

/// The rows after which a tile shares its largest responses, and takes new thresholds.
const SHARING_ROWS: usize = 16;

/// A value for each column of a tile, in whole spans.
#[repr(align(64))]
struct PerColumn<T>([[T; SPAN]; SPANS]);

/// The search of one frame, which its threads share.
pub(super) struct CornerSearch<'a> {
    width: usize,
    mask: Option<ArrayView2<'a, u8>>,
    quality: f32,
    cells: Cells,
    /// How many corners each cell may take, or nothing if none has a limit.
    quotas: &'a [usize],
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
        quotas: &'a [usize],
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
            quotas,
            largest: AtomicU32::new(0),
            largest_in,
        })
    }

    /// A cell's threshold so far.
    pub(super) fn threshold(&self, cell: usize) -> f32 {
        let load = |bits: &AtomicU32| f32::from_bits(bits.load(Relaxed));
        if self.quotas.get(cell) == Some(&0) {
            return load(&self.largest);
        }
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
        let mut ring = [[ResponseRow::ZEROS; 2]; 2];
        let mut written = [0; 2];
        let (mut thresholds, mut largest) = (PerColumn([[0.0; _]; _]), PerColumn([[0; _]; _]));
        let len = columns.len();
        // Nothing is above the threshold of a column that the tile lacks.
        thresholds.0.as_flattened_mut()[len..].fill(f32::INFINITY);
        let (mut marks, mut marks_above) = (&mut [0; SPANS], &mut [0; SPANS]);
        let mut marked_above = 0;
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
            // The rows come in pairs, so one more may be written, and it has neighbours too.
            let near = top.saturating_sub(1).max(rows.start)..(bottom + 2).min(rows.end);
            responses.set_floors(&self.floors(near, &columns));
            for y in top..bottom {
                let at = y - rows.start;
                let pair = at / 2 % 2;
                if at.is_multiple_of(2) {
                    let stale =
                        std::mem::replace(&mut written[pair], responses.next_rows(&mut ring[pair]));
                    for span in set_bits(stale & !written[pair]) {
                        for row in &mut ring[pair] {
                            row.columns_mut()[span * SPAN..][..SPAN].fill(0.0);
                        }
                    }
                }
                let row = |at: usize| &ring.as_flattened()[at % 4];
                let mask = self.mask.map(|mask| &mask.row_slice(y)[columns.clone()]);
                let marked = mark_above(
                    row(at),
                    written[pair],
                    mask,
                    &thresholds,
                    &mut largest,
                    marks,
                );
                if at >= 2 && marked_above != 0 {
                    marks_above[0] &= !1;
                    marks_above[(len - 1) / SPAN] &= !(1 << ((len - 1) % SPAN));
                    finder.search(&MarkedRow {
                        rows: [at - 2, at - 1, at].map(|at| row(at).with_margin()),
                        marks: marks_above,
                        spans: marked_above,
                        index: (y - 1) * self.width + columns.start,
                        not_valid: (None, None),
                    })?;
                }
                marked_above = marked;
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

    /// For each span, the least threshold in some rows of it, or a column to either side. A response
    /// up to that is no corner, and hides none.
    fn floors(&self, rows: Range<usize>, columns: &Range<usize>) -> [f32; SPANS] {
        let mut floors = [f32::INFINITY; SPANS];
        for cell_row in self.cells.row_of(rows.start)..=self.cells.row_of(rows.end - 1) {
            for (cell, part) in self.cells_across(cell_row, columns) {
                let threshold = self.threshold(cell);
                for floor in &mut floors[part.start.saturating_sub(1) / SPAN..=part.end / SPAN] {
                    *floor = threshold.min(*floor);
                }
            }
        }
        floors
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

/// In some `spans`, marks the responses in the mask that are above their thresholds, and raises each
/// column's largest. Returns the spans that have marks.
#[multiversioned]
fn mark_above(
    row: &ResponseRow,
    spans: u64,
    mask: Option<&[u8]>,
    thresholds: &PerColumn<f32>,
    largest: &mut PerColumn<i32>,
    marks: &mut [u16; SPANS],
) -> u64 {
    let mut marked = 0;
    for span in set_bits(spans).map(|span| span.min(SPANS - 1)) {
        let mut values = row.columns().as_chunks::<SPAN>().0[span];
        if let Some(mask) = mask {
            let mask = &mask[span * SPAN..];
            let wanted = match mask.first_chunk::<SPAN>() {
                Some(whole) => *whole,
                None => padded_with_zeros(mask),
            };
            for (value, wanted) in values.iter_mut().zip(wanted) {
                *value = if wanted == 0 { 0.0 } else { *value };
            }
        }
        marks[span] = mark_word(SPAN, |x| values[x] > thresholds.0[span][x]) as u16;
        for (most, value) in largest.0[span].iter_mut().zip(values) {
            // Positive floats order like their bits.
            *most = (if value > 0.0 { value } else { 0.0 })
                .to_bits()
                .cast_signed()
                .max(*most);
        }
        marked |= u64::from(marks[span] != 0) << span;
    }
    marked
}

#[cold]
fn padded_with_zeros(mask: &[u8]) -> [u8; SPAN] {
    let mut whole = [0; SPAN];
    whole[..mask.len()].copy_from_slice(mask);
    whole
}

/// Returns the largest of the bits of some responses, and resets them.
#[multiversioned]
fn take_largest(responses: &mut [i32]) -> u32 {
    let mut largest = 0;
    for bits in responses {
        largest = largest.max(std::mem::take(bits));
    }
    largest.cast_unsigned()
}
