//! The rows of pixels that a tile holds, and the first half of their gradients: down the columns.

use std::ops::Range;

use bytemuck::Pod;
use isokern_core::Result;
use isokern_core::corners::Filter;
use isokern_host::{Pool, Scratch};

use super::edge::{around, mirror, mirror_margins};
use super::image::Image;
use super::kernels::filter_columns;
use super::tiles::{LANES, TILE_COLUMNS, padded, parts};

/// The rows under the largest gradient.
const MOST_TAPS: usize = 7;

/// The latest rows of a tile's pixels, as `P`, with the margins that their gradients need.
pub(super) struct HeldRows<'a, P: Pod + Send + Sync> {
    pub image: Image<'a>,
    /// The image's columns under the tile's boxes, which are those that need gradients.
    pub covered: Range<usize>,
    pub rows: Scratch<P>,
    /// The length of a row of scratch.
    pub pitch: usize,
    radius: usize,
    reach: usize,
    /// Which row each slot has.
    held: [Option<usize>; MOST_TAPS],
}

impl<'a, P: Pod + Send + Sync> HeldRows<'a, P> {
    /// For gradients of some `radius`, which are needed `reach` columns to either side of the tile.
    pub(super) fn new(
        pool: &Pool,
        image: Image<'a>,
        radius: usize,
        reach: usize,
        slots: usize,
    ) -> Result<Self> {
        let pitch = padded(image.width.min(TILE_COLUMNS + 2 * reach) + 2 * radius);
        Ok(Self {
            image,
            covered: 0..0,
            rows: pool.scratch(slots * pitch)?,
            pitch,
            radius,
            reach,
            held: [None; _],
        })
    }

    /// Moves to the tile that has these columns.
    pub(super) fn start(&mut self, columns: &Range<usize>) {
        self.covered = around(columns, self.reach, self.image.width).0;
        self.held = [None; _];
    }

    /// Has `read` put row `y` in a slot unless it is there already, and returns where it starts.
    #[inline(always)]
    pub(super) fn hold(
        &mut self,
        y: usize,
        slot: usize,
        read: impl FnOnce(&Image<'a>, usize, Range<usize>, &mut [P]),
    ) -> usize {
        if self.held[slot].replace(y) != Some(y) {
            let row = &mut self.rows[slot * self.pitch..];
            let (inside, first) = around(&self.covered, self.radius, self.image.width);
            read(&self.image, y, inside, &mut row[first..]);
            mirror_margins(row, &self.covered, self.radius, self.image.width);
        }
        slot * self.pitch
    }
}

/// Filters any row of a tile, and keeps the rows of pixels that the next one shares.
pub(super) struct FilteredColumns<'a> {
    pub pixels: HeldRows<'a, f32>,
    pub filter: Filter,
    filtered: Scratch<f32>,
}

impl<'a> FilteredColumns<'a> {
    pub(super) fn new(pool: &Pool, image: Image<'a>, filter: Filter) -> Result<Self> {
        let pixels = HeldRows::new(
            pool,
            image,
            filter.radius,
            filter.block / 2,
            2 * filter.radius + 1,
        )?;
        let filtered = pool.scratch(2 * pixels.pitch)?;
        Ok(Self {
            pixels,
            filter,
            filtered,
        })
    }

    /// The smoothed and the derived columns around row `y`.
    pub(super) fn row(&mut self, y: usize) -> [&[f32]; 2] {
        let (radius, taps) = (self.filter.radius, 2 * self.filter.radius + 1);
        let mut starts = [0; MOST_TAPS];
        for (tap, start) in starts[..taps].iter_mut().enumerate() {
            let y = mirror(y + tap, radius, self.pixels.image.height);
            // A constant divisor spares a division.
            let slot = if radius == 1 { y % 3 } else { y % taps };
            *start = self.pixels.hold(y, slot, Image::read);
        }
        let [smoothed, derived] = parts(&mut self.filtered);
        let len = (self.pixels.covered.len() + 2 * radius).next_multiple_of(LANES);
        filter_columns(
            &self.filter,
            &self.pixels.rows,
            &starts,
            &mut smoothed[..len],
            derived,
        );
        [smoothed, derived]
    }
}
