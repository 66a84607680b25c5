//! Streams a tile's response row by row, through rings of rows that stay in cache.

use std::ops::Range;

use isokern_core::corners::Filter;
use isokern_core::{ElementType, Input, Pool, Result, Rows, Scratch};
use ndarray::ArrayView2;
use std::num::Wrapping;

use super::kernels::{filter_columns, multiply_gradients, respond, sum_columns, widen};
use super::lanes::{LANES, Pixel, Sum};

/// One thread's source of responses, whatever the types of pixel and sum.
pub(super) trait Responses {
    /// Moves to the tile that has these columns and starts at row `top`.
    fn start(&mut self, top: usize, columns: Range<usize>);

    /// Writes the tile's next row to `to`, which has room for its columns in whole [`LANES`].
    fn next_row(&mut self, to: &mut [f32]);
}

/// Makes a source of responses for tiles up to `widest` columns wide.
pub(super) fn responses<'a>(
    pool: &Pool,
    image: Input<'a>,
    filter: Filter,
    widest: usize,
) -> Result<Box<dyn Responses + 'a>> {
    let make = match (image.element(), filter.sums) {
        (ElementType::U8, ElementType::F32) => Pipeline::<u8, f32>::boxed,
        (ElementType::U8, ElementType::I32) => Pipeline::<u8, Wrapping<i32>>::boxed,
        (ElementType::U8, _) => Pipeline::<u8, Wrapping<i64>>::boxed,
        (ElementType::U16, _) => Pipeline::<u16, f32>::boxed,
        _ => Pipeline::<f32, f32>::boxed,
    };
    make(pool, image, filter, widest)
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
    sums: Scratch<S>,
}

impl<'a, P: Pixel<S>, S: Sum> Pipeline<'a, P, S> {
    fn boxed(
        pool: &Pool,
        image: Input<'a>,
        filter: Filter,
        widest: usize,
    ) -> Result<Box<dyn Responses + 'a>> {
        let (height, width) = image.shape();
        let (radius, reach) = (filter.radius, filter.block / 2);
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
            sums: pool.scratch(3 * padded(widest + 2 * reach))?,
        }))
    }

    /// Adds the next row of the image to the ring of pixels.
    fn push_pixels(&mut self) {
        let (radius, width) = (self.filter.radius, self.image.ncols());
        let (y, row) = self.pixels.push();
        let (inside, first) = around(&self.covered, radius, width);
        widen(
            &self.image.row_slice(y)[inside],
            self.filter.pixel_scale,
            &mut row[first..],
        );
        mirror_margins(row, &self.covered, radius, width);
    }

    /// Adds the next row to the ring of products.
    fn push_products(&mut self) {
        let (y, radius, len) = (self.products.next, self.filter.radius, self.covered.len());
        while self.pixels.lacks_rows_around(y) {
            self.push_pixels();
        }
        let (ring, rows) = self.pixels.window(y, 2 * radius + 1);
        filter_columns(
            &self.filter,
            ring,
            rows,
            len + 2 * radius,
            &mut self.filtered,
        );
        multiply_gradients(&self.filter, &self.filtered, len, self.products.push().1);
    }
}

impl<P: Pixel<S>, S: Sum> Responses for Pipeline<'_, P, S> {
    fn start(&mut self, top: usize, columns: Range<usize>) {
        self.covered = around(&columns, self.filter.block / 2, self.image.ncols()).0;
        (self.y, self.columns) = (top, columns);
        self.products.restart(top);
        self.pixels.restart(self.products.next);
    }

    fn next_row(&mut self, to: &mut [f32]) {
        let (reach, width) = (self.filter.block / 2, self.image.ncols());
        while self.products.lacks_rows_around(self.y) {
            self.push_products();
        }
        let pitch = self.products.pitch / 3;
        let (ring, rows) = self.products.window(self.y, self.filter.block);
        let first = around(&self.columns, reach, width).1;
        sum_columns(ring, rows, pitch, self.covered.len(), &mut self.sums, first);
        let pitch = self.sums.len() / 3;
        for sums in self.sums.chunks_mut(pitch) {
            mirror_margins(sums, &self.columns, reach, width);
        }
        respond(
            &self.filter,
            &self.sums,
            &mut to.as_chunks_mut().0[..self.columns.len().div_ceil(LANES)],
        );
        self.y += 1;
    }
}

/// The latest rows of a stage: enough for a window that extends `reach` rows each way.
struct Ring<S: Sum> {
    rows: Scratch<S>,
    pitch: usize,
    slots: usize,
    reach: usize,
    /// The image's height.
    height: usize,
    /// The row to add next.
    next: usize,
    /// Where each row of the latest window starts.
    starts: Vec<usize>,
}

impl<S: Sum> Ring<S> {
    fn new(pool: &Pool, reach: usize, height: usize, pitch: usize) -> Result<Self> {
        let slots = height.min(2 * reach + 1);
        Ok(Self {
            rows: pool.scratch(slots * pitch)?,
            pitch,
            slots,
            reach,
            height,
            next: 0,
            starts: Vec::new(),
        })
    }

    /// Empties the ring, ready for the window around row `y`.
    fn restart(&mut self, y: usize) {
        self.next = y.saturating_sub(self.reach);
    }

    fn lacks_rows_around(&self, y: usize) -> bool {
        self.next < self.height.min(y + self.reach + 1)
    }

    /// The next row's number, and its place.
    fn push(&mut self) -> (usize, &mut [S]) {
        let y = self.next;
        self.next += 1;
        (
            y,
            &mut self.rows[y % self.slots * self.pitch..][..self.pitch],
        )
    }

    /// The ring, and where the first `len` rows of the window around row `y` start in it.
    fn window(&mut self, y: usize, len: usize) -> (&[S], &[usize]) {
        let start = |row| mirror(y + row, self.reach, self.height) % self.slots * self.pitch;
        self.starts.clear();
        self.starts.extend((0..len).map(start));
        (&self.rows, &self.starts)
    }
}

/// Extends `columns` by `margin` each way. Returns the part of that in an image `width` wide, and how
/// many columns were cut from its start.
fn around(columns: &Range<usize>, margin: usize, width: usize) -> (Range<usize>, usize) {
    let inside = columns.start.saturating_sub(margin)..width.min(columns.end + margin);
    (inside, margin.saturating_sub(columns.start))
}

/// Fills the columns that [`around`] cut, in a row that starts `margin` before `columns`.
#[inline]
fn mirror_margins<S: Copy>(row: &mut [S], columns: &Range<usize>, margin: usize, width: usize) {
    let (inside, first) = around(columns, margin, width);
    for index in (0..first).chain(first + inside.len()..columns.len() + 2 * margin) {
        row[index] = row[mirror(columns.start + index, margin, width) + margin - columns.start];
    }
}

/// The sample that stands for position `at − shift` of a line of `len` that mirrors at both ends.
#[inline]
fn mirror(at: usize, shift: usize, len: usize) -> usize {
    let at = at.abs_diff(shift);
    if at < len {
        return at;
    }
    let period = (2 * (len - 1)).max(1);
    (at % period).min(period - at % period)
}
