//! The first half of the gradients: a tile's pixels, filtered down their columns.

use std::ops::Range;

use isokern_core::Result;
use isokern_core::corners::Filter;
use isokern_host::{Pool, Scratch};

use super::edge::{around, mirror, mirror_margins};
use super::image::Image;
use super::kernels::filter_columns;
use super::tiles::{LANES, TILE_COLUMNS, padded, parts};

/// The rows under the largest gradient.
const MOST_TAPS: usize = 7;

/// Filters any row of a tile, and keeps the rows of pixels that the next one shares.
pub(super) struct FilteredColumns<'a> {
    pub image: Image<'a>,
    pub filter: Filter,
    /// The image's columns under the tile's boxes, which are those that need gradients.
    pub covered: Range<usize>,
    /// The length of a row of scratch.
    pub pitch: usize,
    /// Row `y` goes to slot `y % taps`, and `held` says which row each slot has.
    pixels: Scratch<f32>,
    held: [Option<usize>; MOST_TAPS],
    filtered: Scratch<f32>,
}

impl<'a> FilteredColumns<'a> {
    pub(super) fn new(pool: &Pool, image: Image<'a>, filter: Filter) -> Result<Self> {
        let pitch = padded(image.width.min(TILE_COLUMNS + filter.block) + 2 * filter.radius);
        Ok(Self {
            image,
            filter,
            covered: 0..0,
            pitch,
            pixels: pool.scratch((2 * filter.radius + 1) * pitch)?,
            held: [None; _],
            filtered: pool.scratch(2 * pitch)?,
        })
    }

    /// Moves to the tile that has these columns.
    pub(super) fn start(&mut self, columns: &Range<usize>) {
        self.covered = around(columns, self.filter.block / 2, self.image.width).0;
        self.held = [None; _];
    }

    /// The smoothed and the derived columns around row `y`.
    pub(super) fn row(&mut self, y: usize) -> [&[f32]; 2] {
        let radius = self.filter.radius;
        let mut starts = [0; MOST_TAPS];
        for (tap, start) in starts[..2 * radius + 1].iter_mut().enumerate() {
            *start = self.hold(mirror(y + tap, radius, self.image.height));
        }
        let [smoothed, derived] = parts(&mut self.filtered);
        let len = (self.covered.len() + 2 * radius).next_multiple_of(LANES);
        filter_columns(
            &self.filter,
            &self.pixels,
            &starts,
            &mut smoothed[..len],
            derived,
        );
        [smoothed, derived]
    }

    /// Reads row `y` unless it is held already, and returns where it starts.
    #[inline]
    fn hold(&mut self, y: usize) -> usize {
        let (radius, width) = (self.filter.radius, self.image.width);
        // A constant divisor spares a division.
        let slot = if radius == 1 {
            y % 3
        } else {
            y % (2 * radius + 1)
        };
        if self.held[slot].replace(y) != Some(y) {
            let row = &mut self.pixels[slot * self.pitch..];
            let (inside, first) = around(&self.covered, radius, width);
            self.image.read(y, inside, &mut row[first..]);
            mirror_margins(row, &self.covered, radius, width);
        }
        slot * self.pitch
    }
}
