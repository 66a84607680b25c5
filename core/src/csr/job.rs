//! What a backend is asked to do.

use std::fmt;
use std::ops::Range;

use bytemuck::{Pod, pod_read_unaligned};

use crate::threshold::PixelTest;
use crate::{ElementType, Input, Output, Result};

/// Expand rows of a valid matrix into [`output`](Self::output), as the [module](super) specifies.
///
/// Row pointers and columns have the same type, of 4 or 8 bytes. None is negative, so a backend may
/// read them as `u32` or `u64`. Each of the three arrays is an operand of one row, and is never
/// empty: a matrix without entries comes with a spare one that no row points to.
#[derive(Debug)]
pub struct DensifyJob<'a> {
    pub(super) row_pointers: Input<'a>,
    pub(super) columns: Input<'a>,
    pub(super) values: Input<'a>,
    pub(super) sorted: bool,
    pub(super) rows: Range<usize>,
    pub(super) fill: &'a [u8],
    pub(super) fill_array: Option<FillArray<'a>>,
    pub(super) filled: bool,
    pub(super) output: Output<'a>,
}

impl<'a> DensifyJob<'a> {
    /// The row pointers of the whole matrix.
    pub fn row_pointers(&self) -> Input<'a> {
        self.row_pointers
    }

    /// Each entry's column.
    pub fn columns(&self) -> Input<'a> {
        self.columns
    }

    /// Each entry's value, of the output's type.
    pub fn values(&self) -> Input<'a> {
        self.values
    }

    /// Whether every row's columns strictly rise, so that no cell has two entries.
    pub fn is_sorted(&self) -> bool {
        self.sorted
    }

    /// The matrix's rows to expand. The first is row 0 of the output.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// The value of cells that have no entry. `T` is any type of the values' size.
    pub fn fill<T: Pod>(&self) -> T {
        pod_read_unaligned(self.fill)
    }

    /// The bytes of [`fill`](Self::fill), for a kernel's argument.
    pub fn fill_bytes(&self) -> &'a [u8] {
        self.fill
    }

    /// Each cell's own fill, in place of the one value. Only a backend that supports
    /// [`FillArray`](crate::Feature::FillArray) gets one.
    pub fn fill_array(&self) -> Option<FillArray<'a>> {
        self.fill_array
    }

    /// Whether every cell of the output holds the fill value already, as in new zeroed memory. A
    /// backend may then write only the cells with entries, or ignore this.
    pub fn is_filled(&self) -> bool {
        self.filled
    }

    /// The dense rows, as wide as the matrix.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }
}

/// The fill of a [`DensifyJob`] whose cells each have their own.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FillArray<'a> {
    /// One row of the output's type, as long as one or more of its rows.
    pub cells: Input<'a>,
    /// The output's cell `k`, in row-major order, takes `cells[(first + k) % cells.len()]`.
    pub first: usize,
}

/// Count the cells of [`input`](Self::input) that are kept, [`reserve`](Self::reserve) that many
/// entries, and fill them as the [module](super) specifies.
pub struct SparsifyJob<'a> {
    pub(super) input: Input<'a>,
    pub(super) test: PixelTest<'a>,
    pub(super) index: ElementType,
    pub(super) result: &'a mut dyn Reserve,
}

impl<'a> SparsifyJob<'a> {
    /// The dense array.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// Keep the cells above this, or with `None` those that are not zero. It is never NaN. `T` is
    /// any type of the input's size.
    pub fn threshold<T: Pod>(&self) -> Option<T> {
        self.test.threshold()
    }

    /// The bytes of [`threshold`](Self::threshold), for a kernel's argument.
    pub fn threshold_bytes(&self) -> Option<&'a [u8]> {
        self.test.threshold_bytes()
    }

    /// The whole rule, which for a backend that supports
    /// [`Thresholds`](crate::Feature::Thresholds) may be more than a threshold.
    pub fn test(&self) -> PixelTest<'a> {
        self.test
    }

    /// The type of the row pointers and columns. They may be written as `u32` or `u64`.
    pub fn index(&self) -> ElementType {
        self.index
    }

    /// Makes the arrays of a matrix with `count` entries, or fails if its indices cannot count that
    /// many. For 0 there is nothing to fill, and the answer is `None`.
    pub fn reserve(&mut self, count: usize) -> Result<Option<Entries<'_>>> {
        self.result.reserve(count)
    }
}

impl fmt::Debug for SparsifyJob<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("SparsifyJob")
            .field(&self.input)
            .finish()
    }
}

/// The arrays that a [`SparsifyJob`] fills, each an operand of one row.
#[derive(Debug)]
#[non_exhaustive]
pub struct Entries<'a> {
    /// Where each row's entries start, and then their count.
    pub row_pointers: Output<'a>,
    /// Each entry's column.
    pub columns: Output<'a>,
    /// Each entry's value.
    pub values: Output<'a>,
}

/// Hides the types of a matrix in the making from its job.
pub(super) trait Reserve {
    fn reserve(&mut self, count: usize) -> Result<Option<Entries<'_>>>;
}
