//! Keeps corners apart, by marking the pixels that each one rules out.
//!
//! Most candidates are rejected, and with a bitmap that costs one load. Accepting one marks a disc,
//! but accepted discs overlap little, so all of them together cost a few passes over the bitmap.

use std::ops::Range;

use super::Candidate;
use crate::{Pool, Result, Scratch};

/// The bits that one unaligned `u64` can mark, wherever in a byte they start.
const STROKE: usize = 56;

/// The pixels that are too close to a point.
pub(super) struct Spacing {
    /// One bit for each pixel, in row-major order.
    taken: Scratch<u8>,
    height: usize,
    width: usize,
    /// How far a disc around a pixel extends to each side, by distance from that pixel's row.
    extents: Vec<usize>,
}

impl Spacing {
    /// Starts with the `existing` points. `None` if no pixel could ever be too close.
    pub(super) fn new(
        pool: &Pool,
        (height, width): (usize, usize),
        distance: f64,
        existing: &[[f32; 2]],
    ) -> Result<Option<Self>> {
        if distance <= 1.0 && existing.is_empty() {
            return Ok(None);
        }
        let mut taken = pool.scratch(height * width / 8 + size_of::<u64>())?;
        taken.fill(0);
        let square = distance * distance;
        let extents = (0..height)
            .map_while(|dy| chord(0.0, dy as f64, square, width).next_back())
            .collect();
        let mut spacing = Self {
            taken,
            height,
            width,
            extents,
        };
        for [x, y] in existing.iter().map(|point| point.map(f64::from)) {
            for row in chord(y, 0.0, square, height) {
                spacing.mark(row, chord(x, row as f64 - y, square, width));
            }
        }
        Ok(Some(spacing))
    }

    /// Whether the pixel at `index` is far enough from every point so far.
    #[inline]
    pub(super) fn is_free(&self, index: usize) -> bool {
        self.taken[index / 8] >> (index % 8) & 1 == 0
    }

    /// Adds each candidate that is still free to the points, up to `most` of them. Moves those to the
    /// front, and counts them.
    pub(super) fn claim_in_order(&mut self, candidates: &mut [Candidate], most: usize) -> usize {
        let mut count = 0;
        for next in 0..candidates.len() {
            if count == most {
                break;
            }
            let candidate = candidates[next];
            if self.is_free(candidate.index()) {
                self.mark_disc(candidate.index());
                candidates[count] = candidate;
                count += 1;
            }
        }
        count
    }

    fn mark_disc(&mut self, index: usize) {
        let (y, x, reach) = (index / self.width, index % self.width, self.extents.len());
        for row in (y + 1).saturating_sub(reach)..(y + reach).min(self.height) {
            let extent = self.extents[row.abs_diff(y)];
            self.mark(
                row,
                x.saturating_sub(extent)..(x + extent + 1).min(self.width),
            );
        }
    }

    #[inline]
    fn mark(&mut self, row: usize, columns: Range<usize>) {
        let (mut first, end) = (
            row * self.width + columns.start,
            row * self.width + columns.end,
        );
        while first < end {
            let bits = ((1_u64 << (end - first).min(STROKE)) - 1) << (first % 8);
            let bytes = self.taken[first / 8..]
                .first_chunk_mut()
                .expect("the bitmap is padded");
            *bytes = (u64::from_le_bytes(*bytes) | bits).to_le_bytes();
            first += STROKE;
        }
    }
}

/// The positions in `0..len` where a line crosses a disc whose centre is at `centre` along the line
/// and `offset` from it, and whose radius is the root of `square`.
fn chord(centre: f64, offset: f64, square: f64, len: usize) -> Range<usize> {
    let outside =
        |at: usize| (at as f64 - centre) * (at as f64 - centre) + offset * offset >= square;
    // The root only estimates the ends, generously. The definition settles them.
    let half = (square - offset * offset).max(0.0).sqrt();
    let mut end = ((centre + half + 2.0) as usize).min(len);
    let mut start = ((centre - half) as usize).min(end);
    while start < end && outside(start) {
        start += 1;
    }
    while start < end && outside(end - 1) {
        end -= 1;
    }
    start..end
}
