//! What a caller can choose, and where that puts each band.

use std::ops::Range;

use ndarray::{ArrayBase, Axis, Dimension, RawData};

use super::{Band, Extent, Level};
use crate::Result;
use crate::error::ensure;
use crate::stage::rows_and_columns;

/// The most levels that a transform may have, as in JPEG 2000.
pub const MAX_LEVELS: usize = 32;

/// How an image is divided into bands. The inverse needs the options of the forward transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct DwtOptions {
    /// How many times the image is halved: from 0 to [`MAX_LEVELS`], and 1 by default.
    pub levels: usize,
    /// The `[x, y]` coordinates of the first pixel, as of a JPEG 2000 tile. `[0, 0]` by default.
    pub origin: [u64; 2],
}

impl Default for DwtOptions {
    fn default() -> Self {
        Self {
            levels: 1,
            origin: [0, 0],
        }
    }
}

impl DwtOptions {
    /// Sets the number of levels.
    pub fn levels(self, levels: usize) -> Self {
        Self { levels, ..self }
    }

    /// Sets the coordinates of the first pixel.
    pub fn origin(self, x: u64, y: u64) -> Self {
        let origin = [x, y];
        Self { origin, ..self }
    }

    /// Narrows a view of all the coefficients, mutable or not, to one band. Level 1 is the finest.
    ///
    /// [`Band::LL`] holds an image only at the last level. At others it holds the coarser bands,
    /// and at level 0 everything.
    ///
    /// ```
    /// use isokern_core::dwt::{Band, DwtOptions};
    /// use isokern_core::ndarray::Array2;
    ///
    /// let options = DwtOptions::default().levels(2);
    /// let mut coefficients = Array2::<f32>::ones((10, 7));
    /// options.band(coefficients.view_mut(), 1, Band::HH)?.fill(0.0);
    /// assert_eq!(options.band(coefficients.view(), 2, Band::LL)?.shape(), [3, 2]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn band<S: RawData, D: Dimension>(
        &self,
        mut coefficients: ArrayBase<S, D>,
        level: usize,
        band: Band,
    ) -> Result<ArrayBase<S, D>> {
        let [rows, columns] = self.region(coefficients.shape(), level, band)?;
        if coefficients.ndim() == 2 {
            coefficients.slice_axis_inplace(Axis(0), rows.clone().into());
        }
        // A 1-D array has no axis along which to be left with no rows.
        let emptied = coefficients.ndim() == 1 && rows.is_empty();
        let columns = if emptied { 0..0 } else { columns };
        coefficients.slice_axis_inplace(Axis(coefficients.ndim() - 1), columns.into());
        Ok(coefficients)
    }

    /// The rows and the columns that [`band`](Self::band) takes from coefficients of a shape.
    ///
    /// ```
    /// use isokern_core::dwt::{Band, DwtOptions};
    ///
    /// assert_eq!(DwtOptions::default().region(&[10, 7], 1, Band::HL)?, [0..5, 4..7]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn region(&self, shape: &[usize], level: usize, band: Band) -> Result<[Range<usize>; 2]> {
        let (rows, columns) = self.level(shape, level)?.shape();
        if band == Band::LL {
            return Ok([0..rows, 0..columns]);
        }
        ensure!(
            level > 0,
            "there is no {band:?} band at level 0: levels count from 1"
        );
        let Level { x, y } = self.level(shape, level - 1)?;
        let [along_y, along_x] = band.parities();
        Ok([y.band(along_y), x.band(along_x)])
    }

    /// What is left to transform of an image after `done` levels.
    pub(super) fn level(&self, shape: &[usize], done: usize) -> Result<Level> {
        let levels = self.levels;
        ensure!(
            matches!(shape.len(), 1 | 2),
            "the wavelet transform takes 1 or 2 dimensions, but the array has shape {shape:?}"
        );
        ensure!(
            levels <= MAX_LEVELS,
            "{levels} levels were asked for, but the limit is {MAX_LEVELS}"
        );
        ensure!(
            done <= levels,
            "there is no level {done} in a transform of {levels} levels"
        );
        let (rows, columns) = rows_and_columns(shape);
        let extent = |origin, len| Extent { origin, len };
        let first = Level {
            x: extent(self.origin[0], columns),
            y: extent(self.origin[1], rows),
        };
        Ok((0..done).fold(first, |level, _| level.next()))
    }
}
