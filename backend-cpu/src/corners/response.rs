//! Streams a tile's response row by row, through a few rows of scratch that stay in cache.
//!
//! ```text
//! pixels → filtered columns → gradients and their products → sums of columns → box sums → response
//! ```

use std::num::Wrapping;
use std::ops::Range;

use isokern_core::corners::Filter;
use isokern_core::{ElementType, Result};
use isokern_host::{Pool, Scratch};

use super::columns::FilteredColumns;
use super::edge::{around, mirror, mirror_margins};
use super::image::Image;
use super::kernels::{
    add_rows, multiply_gradients, respond, slide_along, slide_down, sum_three_rows,
};
use super::ring::Ring;
use super::row_pairs::RowPairs;
use super::spans::{ResponseRow, Responses, all_spans};
use super::sum::Sum;
use super::tiles::{LANES, TILE_COLUMNS, padded, parts};

/// From this block on, a scalar running sum along a row beats adding whole vectors of its terms.
const SLIDING_BLOCK: usize = 16;

/// Makes a source of responses for tiles up to [`TILE_COLUMNS`] wide.
pub(super) fn responses<'a>(
    pool: &Pool,
    image: Image<'a>,
    filter: Filter,
) -> Result<Box<dyn Responses + 'a>> {
    if image.has_bytes() && RowPairs::suits(&filter) {
        return Ok(Box::new(RowPairs::new(pool, image, filter)?));
    }
    let filtered = FilteredColumns::new(pool, image, filter)?;
    Ok(match (filter.sums, filter.radius, filter.block) {
        (ElementType::F32, 1, 3) => Box::new(SmallBox::new(pool, filtered)?),
        (ElementType::F32, ..) => Box::new(AnyBox::<f32>::new(pool, filtered)?),
        (ElementType::I32, ..) => Box::new(AnyBox::<Wrapping<i32>>::new(pool, filtered)?),
        _ => Box::new(AnyBox::<Wrapping<i64>>::new(pool, filtered)?),
    })
}

/// The default sizes in floats: a gradient and a box of 3 × 3. It costs less to multiply each row's
/// gradients three times than to store their products.
struct SmallBox<'a> {
    filtered: FilteredColumns<'a>,
    /// The tile's columns, and the row that comes next.
    columns: Range<usize>,
    y: usize,
    /// `dx` and `dy` of the last even row, and of the last odd one.
    gradients: Scratch<f32>,
    column_sums: Scratch<f32>,
}

impl<'a> SmallBox<'a> {
    fn new(pool: &Pool, filtered: FilteredColumns<'a>) -> Result<Self> {
        Ok(Self {
            columns: 0..0,
            y: 0,
            gradients: pool.scratch(4 * filtered.pixels.pitch)?,
            column_sums: pool.scratch(3 * (LANES + filtered.pixels.pitch))?,
            filtered,
        })
    }

    /// Takes in the row above `below`, and sums the columns of the box that ends there. The sums
    /// start on a vector, after room for a margin.
    fn push_row_above(&mut self, below: usize) {
        let (filter, len) = (self.filtered.filter, self.filtered.pixels.covered.len());
        let filtered = self
            .filtered
            .row(mirror(below, 1, self.filtered.pixels.image.height));
        let [mut top, mut middle] = parts(&mut self.gradients);
        if below % 2 == 1 {
            std::mem::swap(&mut top, &mut middle);
        }
        let ([dx, dy], middle) = (parts(top), parts(middle).map(|row| &*row));
        let [xx, xy, yy] = parts(&mut self.column_sums).map(|sums| &mut sums[LANES..]);
        let xx = &mut xx[..len.next_multiple_of(LANES)];
        sum_three_rows(&filter, filtered, middle, dx, dy, xx, xy, yy);
    }
}

impl Responses for SmallBox<'_> {
    fn start(&mut self, top: usize, columns: Range<usize>) {
        self.filtered.pixels.start(&columns);
        (self.y, self.columns) = (top, columns);
        self.push_row_above(top);
        self.push_row_above(top + 1);
    }

    fn next_rows(&mut self, to: &mut [ResponseRow; 2]) -> u64 {
        let (columns, width) = (self.columns.clone(), self.filtered.pixels.image.width);
        for to in to {
            self.push_row_above(self.y + 2);
            let first = LANES - around(&columns, 1, width).1;
            let [xx, xy, yy] = parts(&mut self.column_sums);
            let mut sums = [&mut xx[first..], &mut xy[first..], &mut yy[first..]];
            for sums in &mut sums {
                mirror_margins(sums, &columns, 1, width);
            }
            let to = &mut to.columns_mut()[..columns.len().next_multiple_of(LANES)];
            respond::<f32, 3>(&self.filtered.filter, [sums[0], sums[1], sums[2]], to);
            self.y += 1;
        }
        all_spans(columns.len())
    }
}

/// Any gradient and any box. Exact sums run on from box to box, so their cost does not grow with it.
struct AnyBox<'a, S: Sum> {
    filtered: FilteredColumns<'a>,
    /// The tile's columns, its first row, and the row that comes next.
    columns: Range<usize>,
    top: usize,
    y: usize,
    /// The three products, for the rows under the box. Exact ones keep one more row each way.
    products: Ring<S>,
    /// Their sums down the columns.
    column_sums: Scratch<S>,
    /// Their sums over the box.
    box_sums: Scratch<S>,
    /// The box's columns, counted from its first.
    shifts: Vec<usize>,
}

impl<'a, S: Sum> AnyBox<'a, S> {
    fn new(pool: &Pool, filtered: FilteredColumns<'a>) -> Result<Self> {
        let (image, block) = (filtered.pixels.image, filtered.filter.block);
        let (widest, reach) = (image.width.min(TILE_COLUMNS), block / 2);
        let kept = reach + usize::from(S::IS_EXACT);
        Ok(Self {
            columns: 0..0,
            top: 0,
            y: 0,
            products: Ring::new(pool, kept, image.height, 3 * filtered.pixels.pitch)?,
            column_sums: pool.scratch(3 * padded(widest + 2 * reach))?,
            box_sums: pool.scratch(3 * padded(widest))?,
            shifts: (0..block).collect(),
            filtered,
        })
    }

    /// Adds the products down the columns of the next row's boxes.
    fn sum_columns(&mut self) {
        let (filter, pitch) = (self.filtered.filter, self.filtered.pixels.pitch);
        let len = self.filtered.pixels.covered.len().next_multiple_of(LANES);
        while let Some(y) = self.products.lacking(self.y) {
            let [xx, xy, yy] = parts(self.products.push());
            multiply_gradients(&filter, self.filtered.row(y), &mut xx[..len], xy, yy);
        }
        let (reach, width) = (filter.block / 2, self.filtered.pixels.image.width);
        let (_, first) = around(&self.columns, reach, width);
        let (ring, starts) = self.products.window(self.y);
        let rows = &starts[usize::from(S::IS_EXACT)..][..filter.block];
        for (product, sums) in parts::<_, 3>(&mut self.column_sums).into_iter().enumerate() {
            let (ring, inside) = (&ring[product * pitch..], &mut sums[first..][..len]);
            if S::IS_EXACT && self.y > self.top {
                slide_down(&ring[starts[0]..], &ring[starts[filter.block]..], inside);
            } else {
                add_rows(ring, rows, inside);
            }
            mirror_margins(sums, &self.columns, reach, width);
        }
    }
}

impl<S: Sum> Responses for AnyBox<'_, S> {
    fn start(&mut self, top: usize, columns: Range<usize>) {
        self.filtered.pixels.start(&columns);
        self.products.restart(top);
        (self.top, self.y, self.columns) = (top, top, columns);
    }

    fn next_rows(&mut self, to: &mut [ResponseRow; 2]) -> u64 {
        let filter = self.filtered.filter;
        for to in to
            .iter_mut()
            .take(self.filtered.pixels.image.height - self.y)
        {
            self.sum_columns();
            let to = &mut to.columns_mut()[..self.columns.len().next_multiple_of(LANES)];
            let mut boxes = parts(&mut self.box_sums);
            for (columns, boxes) in parts::<_, 3>(&mut self.column_sums).iter().zip(&mut boxes) {
                if S::IS_EXACT && filter.block >= SLIDING_BLOCK {
                    slide_along(columns, filter.block, &mut boxes[..to.len()]);
                } else {
                    add_rows(columns, &self.shifts, &mut boxes[..to.len()]);
                }
            }
            respond::<S, 1>(&filter, boxes.map(|sums| &*sums), to);
            self.y += 1;
        }
        all_spans(self.columns.len())
    }
}
