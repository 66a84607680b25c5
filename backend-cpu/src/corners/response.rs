//! Streams a tile's response row by row, through rings of rows that stay in cache.

use std::num::Wrapping;
use std::ops::Range;

use bytemuck::{bytes_of, cast_slice};
use isokern_core::corners::Filter;
use isokern_core::{ElementType, Input, Pool, Result, Rows, Scratch};
use isokern_host::stream::prefetch;
use ndarray::ArrayView2;

use super::TILE_COLUMNS;
use super::edge::{around, mirror_margins};
use super::kernels::{LANES, add_rows, filter_columns, multiply_gradients, respond, widen};
use super::number::{Pixel, Sum};
use super::ring::Ring;

/// A tile's rows are too short for the processor to see the next ones coming.
const PREFETCH_ROWS: usize = 2;

/// One thread's source of responses, whatever the types of pixel and sum.
pub(super) trait Responses {
    /// Moves to the tile that has these columns and starts at row `top`.
    fn start(&mut self, top: usize, columns: Range<usize>);

    /// Writes the tile's next row to `to`, which has room for its columns in whole [`LANES`].
    fn next_row(&mut self, to: &mut [f32]);
}

/// Makes a source of responses for tiles up to [`TILE_COLUMNS`] wide.
pub(super) fn responses<'a>(
    pool: &Pool,
    image: Input<'a>,
    filter: Filter,
) -> Result<Box<dyn Responses + 'a>> {
    let make = match (image.element(), filter.sums) {
        (ElementType::U8, ElementType::F32) => Pipeline::<u8, f32>::boxed,
        (ElementType::U8, ElementType::I32) => Pipeline::<u8, Wrapping<i32>>::boxed,
        (ElementType::U8, _) => Pipeline::<u8, Wrapping<i64>>::boxed,
        (ElementType::U16, _) => Pipeline::<u16, f32>::boxed,
        _ => Pipeline::<f32, f32>::boxed,
    };
    make(pool, image, filter)
}

struct Pipeline<'a, P, S: Sum> {
    image: ArrayView2<'a, P>,
    filter: Filter,
    /// The tile's columns, and the row that comes next.
    columns: Range<usize>,
    y: usize,
    /// The image's columns under the tile's boxes, which are those that need gradients.
    covered: Range<usize>,
    /// The rows under the gradient, widened.
    pixels: Ring<S>,
    /// Their smoothed and derived columns.
    filtered: Scratch<S>,
    /// The three products, for the rows under the box.
    products: Ring<S>,
    /// Their sums down the columns.
    column_sums: Scratch<S>,
    /// Their sums over the box, unless [`respond`] takes that last step.
    box_sums: Scratch<S>,
    /// The box's columns, counted from its first.
    shifts: Vec<usize>,
}

impl<'a, P: Pixel<S>, S: Sum> Pipeline<'a, P, S> {
    fn boxed(pool: &Pool, image: Input<'a>, filter: Filter) -> Result<Box<dyn Responses + 'a>> {
        let (height, width) = image.shape();
        let (radius, reach) = (filter.radius, filter.block / 2);
        let widest = width.min(TILE_COLUMNS);
        let padded = |len: usize| len.next_multiple_of(LANES) + LANES;
        let pitch = padded(width.min(widest + 2 * reach) + 2 * radius);
        Ok(Box::new(Self {
            image: image.host()?,
            filter,
            columns: 0..0,
            y: 0,
            covered: 0..0,
            pixels: Ring::new(pool, radius, height, pitch)?,
            filtered: pool.scratch(2 * pitch)?,
            products: Ring::new(pool, reach, height, 3 * pitch)?,
            column_sums: pool.scratch(3 * padded(widest + 2 * reach))?,
            box_sums: pool.scratch(3 * padded(widest))?,
            shifts: (0..filter.block).collect(),
        }))
    }

    /// Adds row `y` of the image to the ring of pixels.
    fn push_pixels(&mut self, y: usize) {
        let (radius, width) = (self.filter.radius, self.image.ncols());
        let row = self.pixels.push();
        let (inside, first) = around(&self.covered, radius, width);
        if y + PREFETCH_ROWS < self.image.nrows() {
            let row = self.image.row_slice(y + PREFETCH_ROWS);
            prefetch(cast_slice(&row[inside.clone()]));
            // The row need not start on a cache line, so it may end on one more.
            prefetch(bytes_of(&row[inside.end - 1]));
        }
        let pixels = &self.image.row_slice(y)[inside];
        widen(pixels, self.filter.pixel_scale, &mut row[first..]);
        mirror_margins(row, &self.covered, radius, width);
    }

    /// Adds row `y` to the ring of products.
    fn push_products(&mut self, y: usize) {
        while let Some(y) = self.pixels.lacking(y) {
            self.push_pixels(y);
        }
        let (filter, len) = (&self.filter, self.covered.len());
        let (ring, starts) = self.pixels.window(y);
        let [smoothed, derived] = parts(&mut self.filtered);
        let filtered = (len + 2 * filter.radius).next_multiple_of(LANES);
        filter_columns(filter, ring, starts, &mut smoothed[..filtered], derived);
        let [xx, xy, yy] = parts(self.products.push());
        let xx = &mut xx[..len.next_multiple_of(LANES)];
        multiply_gradients(filter, smoothed, derived, xx, xy, yy);
    }

    /// Adds the products down the columns of the next row's boxes.
    fn sum_columns(&mut self) {
        while let Some(y) = self.products.lacking(self.y) {
            self.push_products(y);
        }
        let (reach, width) = (self.filter.block / 2, self.image.ncols());
        let (_, first) = around(&self.columns, reach, width);
        let len = self.covered.len().next_multiple_of(LANES);
        let pitch = self.products.pitch() / 3;
        let (ring, starts) = self.products.window(self.y);
        let starts = &starts[..self.filter.block];
        for (product, sums) in parts::<_, 3>(&mut self.column_sums).into_iter().enumerate() {
            add_rows(&ring[product * pitch..], starts, &mut sums[first..][..len]);
            mirror_margins(sums, &self.columns, reach, width);
        }
    }
}

impl<P: Pixel<S>, S: Sum> Responses for Pipeline<'_, P, S> {
    fn start(&mut self, top: usize, columns: Range<usize>) {
        self.covered = around(&columns, self.filter.block / 2, self.image.ncols()).0;
        (self.y, self.columns) = (top, columns);
        self.pixels.restart(self.products.restart(top));
    }

    fn next_row(&mut self, to: &mut [f32]) {
        self.sum_columns();
        let to = &mut to[..self.columns.len().next_multiple_of(LANES)];
        let columns = parts(&mut self.column_sums).map(|sums| &*sums);
        if self.filter.block == 3 {
            respond::<S, 3>(&self.filter, columns, to);
        } else {
            let mut boxes = parts(&mut self.box_sums);
            for (columns, boxes) in columns.iter().zip(&mut boxes) {
                add_rows(columns, &self.shifts, &mut boxes[..to.len()]);
            }
            respond::<S, 1>(&self.filter, boxes.map(|sums| &*sums), to);
        }
        self.y += 1;
    }
}

/// Splits a slice into `N` equal rows.
#[inline(always)]
fn parts<S, const N: usize>(mut rows: &mut [S]) -> [&mut [S]; N] {
    let pitch = rows.len() / N;
    std::array::from_fn(|_| rows.split_off_mut(..pitch).expect("N rows fit"))
}
