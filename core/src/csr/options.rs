//! The choices that a caller makes.

use std::ops::Range;

use crate::reduce::Number;
use crate::threshold::ScalarOrArray;
use crate::valid::Valid;

/// How to densify. The default is every row, with zeros where nothing is stored.
///
/// ```
/// use isokern_core::csr::DensifyOptions;
///
/// let options = DensifyOptions::default().fill(f32::NAN).rows(100..200);
/// assert_eq!(options.rows, Some(100..200));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct DensifyOptions<T> {
    /// The value of cells that have no entry.
    pub fill: T,
    /// The rows to expand, or `None` for all. The first becomes row 0 of the output.
    pub rows: Option<Range<usize>>,
}

impl<T> DensifyOptions<T> {
    /// Sets the value of cells that have no entry.
    pub fn fill(self, fill: T) -> Self {
        Self { fill, ..self }
    }

    /// Expands only these rows.
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self {
            rows: Some(rows),
            ..self
        }
    }
}

/// Which cells of a dense array become entries.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Keep<T> {
    /// Those that are not zero. NaN is kept, and both zeros are dropped.
    #[default]
    NonZero,
    /// Those strictly above a threshold. NaN is dropped, and zeros are kept if it is negative.
    Above(T),
}

/// Which cells of a dense array become entries, for rules beyond a [`Keep`], which converts to this.
/// The default keeps those that are not zero.
///
/// ```
/// use isokern_core::csr::SparsifyOptions;
/// use isokern_core::ndarray::Array2;
///
/// let background = Array2::<f32>::zeros((480, 640));
/// let options = SparsifyOptions::<u16>::default().above(&background).max_valid(65534);
/// assert_eq!(options.valid.max, Some(65534.into()));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct SparsifyOptions<'a, T> {
    /// Cells above this are kept, in place of those that are not zero. An array has the shape of a
    /// frame, or of the whole batch.
    pub above: Option<ScalarOrArray<'a, T>>,
    /// No other values are kept.
    pub valid: Valid,
}

impl<'a, T> SparsifyOptions<'a, T> {
    /// Keeps the cells above a number, or each above its own in an array.
    pub fn above(mut self, threshold: impl Into<ScalarOrArray<'a, T>>) -> Self {
        self.above = Some(threshold.into());
        self
    }

    /// Keeps no cell below `value`.
    pub fn min_valid(mut self, value: impl Into<Number>) -> Self {
        self.valid.min = Some(value.into());
        self
    }

    /// Keeps no cell above `value`.
    pub fn max_valid(mut self, value: impl Into<Number>) -> Self {
        self.valid.max = Some(value.into());
        self
    }
}

impl<T> From<Keep<T>> for SparsifyOptions<'_, T> {
    fn from(keep: Keep<T>) -> Self {
        let above = match keep {
            Keep::NonZero => None,
            Keep::Above(threshold) => Some(ScalarOrArray::Scalar(threshold)),
        };
        let valid = Valid::default();
        Self { above, valid }
    }
}
