//! The choices that a caller makes.

use std::ops::Range;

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
