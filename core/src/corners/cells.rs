//! The grid over which corners are spread.

use std::ops::Range;

use crate::error::ensure;
use crate::{Result, zeroed};

/// A frame cut evenly into rows and columns of cells, which are numbered in row-major order.
///
/// Pixel row `y` lies in the cells' row ⌊`y` × rows / height⌋, and likewise for columns. No cell is
/// empty. A search without cells has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cells {
    rows: Division,
    columns: Division,
}

/// `len` pixels in `parts` runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Division {
    len: u64,
    parts: u64,
}

impl Division {
    #[inline]
    fn part_of(self, at: usize) -> usize {
        (at as u64 * self.parts / self.len) as usize
    }

    #[inline]
    fn range(self, part: usize) -> Range<usize> {
        let start = |part: usize| (part as u64 * self.len).div_ceil(self.parts) as usize;
        start(part)..start(part + 1)
    }

    /// Each pixel's part, times `step`.
    fn numbers(self, step: u32) -> Result<Vec<u32>> {
        let mut numbers = zeroed(self.len as usize)?;
        for part in 0..self.parts as u32 {
            numbers[self.range(part as usize)].fill(part * step);
        }
        Ok(numbers)
    }

    fn part_of_point(self, at: f32) -> Option<usize> {
        let (at, len) = (f64::from(at), self.len as f64);
        ((0.0..len).contains(&at)).then(|| (at * self.parts as f64 / len) as usize)
    }
}

impl Cells {
    pub(super) fn new(
        (rows, columns): (usize, usize),
        (height, width): (usize, usize),
    ) -> Result<Self> {
        ensure!(
            rows > 0 && columns > 0,
            "there are {rows} × {columns} cells, but there must be at least 1 × 1"
        );
        ensure!(
            rows <= height.max(1) && columns <= width.max(1),
            "there are {rows} × {columns} cells, but the image has only {height} × {width} pixels"
        );
        let divide = |len: usize, parts: usize| Division {
            len: len as u64,
            parts: parts as u64,
        };
        Ok(Self {
            rows: divide(height, rows),
            columns: divide(width, columns),
        })
    }

    /// A cell's threshold, from the largest response in it and in the image.
    #[inline]
    pub fn threshold(quality: f32, in_cell: f32, in_image: f32) -> f32 {
        quality * in_cell.max(quality * in_image)
    }

    /// The numbers of rows and of columns of cells.
    pub fn shape(self) -> (usize, usize) {
        (self.rows.parts as usize, self.columns.parts as usize)
    }

    /// The number of cells.
    pub fn count(self) -> usize {
        (self.rows.parts * self.columns.parts) as usize
    }

    /// The row of cells that holds pixel row `y`.
    #[inline]
    pub fn row_of(self, y: usize) -> usize {
        self.rows.part_of(y)
    }

    /// The column of cells that holds pixel column `x`.
    #[inline]
    pub fn column_of(self, x: usize) -> usize {
        self.columns.part_of(x)
    }

    /// The pixel rows in a row of cells.
    #[inline]
    pub fn rows_of(self, row: usize) -> Range<usize> {
        self.rows.range(row)
    }

    /// The pixel columns in a column of cells.
    #[inline]
    pub fn columns_of(self, column: usize) -> Range<usize> {
        self.columns.range(column)
    }

    pub(super) fn table(self) -> Result<CellTable> {
        Ok(CellTable {
            rows: self.rows.numbers(self.columns.parts as u32)?,
            columns: self.columns.numbers(1)?,
        })
    }

    /// The cell that holds an `[x, y]` point, unless it is outside the image.
    pub(super) fn of_point(self, [x, y]: [f32; 2]) -> Option<usize> {
        Some(self.rows.part_of_point(y)? * self.shape().1 + self.columns.part_of_point(x)?)
    }
}

/// Finds a pixel's cell with one division instead of three.
pub(super) struct CellTable {
    /// The first cell beside each row of pixels, and how many cells further each column is.
    rows: Vec<u32>,
    columns: Vec<u32>,
}

impl CellTable {
    /// The cell that holds the pixel at a row-major index.
    #[inline(always)]
    pub(super) fn cell_of(&self, index: usize) -> usize {
        let (index, width) = (index as u32, self.columns.len() as u32);
        (self.rows[(index / width) as usize] + self.columns[(index % width) as usize]) as usize
    }
}
