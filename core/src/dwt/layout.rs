//! Where each level's bands lie among the coefficients.

use std::ops::{Not, Range};

use ndarray::{ArrayBase, Axis, Dimension, RawData};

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
    /// The `(x, y)` coordinates of the first pixel, as of a JPEG 2000 tile. `(0, 0)` by default.
    pub origin: (u64, u64),
}

impl Default for DwtOptions {
    fn default() -> Self {
        Self {
            levels: 1,
            origin: (0, 0),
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
        let origin = (x, y);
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
            x: extent(self.origin.0, columns),
            y: extent(self.origin.1, rows),
        };
        Ok((0..done).fold(first, |level, _| level.next()))
    }
}

/// One of a level's four bands, named by its filter along rows and then along columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Band {
    /// The image at half the resolution, top left.
    LL,
    /// Vertical edges, top right.
    HL,
    /// Horizontal edges, bottom left.
    LH,
    /// Diagonal detail, bottom right.
    HH,
}

impl Band {
    /// The bands that every level leaves behind.
    pub const DETAILS: [Self; 3] = [Self::HL, Self::LH, Self::HH];

    /// The parity of the rows and of the columns that the band comes from.
    fn parities(self) -> [Parity; 2] {
        use Parity::{Even, Odd};
        match self {
            Self::LL => [Even, Even],
            Self::HL => [Even, Odd],
            Self::LH => [Odd, Even],
            Self::HH => [Odd, Odd],
        }
    }
}

/// The parity of a coordinate. As a number it indexes a `[low, high]` pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parity {
    /// These samples become the low band.
    Even = 0,
    /// These samples become the high band.
    Odd = 1,
}

impl Parity {
    /// Low, then high.
    pub const BOTH: [Self; 2] = [Self::Even, Self::Odd];
}

impl Not for Parity {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        match self {
            Self::Even => Self::Odd,
            Self::Odd => Self::Even,
        }
    }
}

/// The image that one level splits into four bands, for backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// Its columns.
    pub x: Extent,
    /// Its rows.
    pub y: Extent,
}

impl Level {
    /// The number of rows and of columns.
    pub fn shape(self) -> (usize, usize) {
        (self.y.len, self.x.len)
    }

    /// The number of samples.
    pub fn area(self) -> usize {
        self.y.len * self.x.len
    }

    /// The LL band, which the next level splits.
    #[must_use]
    pub fn next(self) -> Self {
        let [x, y] = [self.x, self.y].map(|extent| Extent {
            origin: extent.origin.div_ceil(2),
            len: extent.band(Parity::Even).len(),
        });
        Self { x, y }
    }
}

/// The samples of a [`Level`] along one axis. Sample `i` is sample `i / 2` of its band.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The coordinate of the first.
    pub origin: u64,
    /// How many there are.
    pub len: usize,
}

impl Extent {
    /// The parity of sample `index`.
    #[inline]
    pub fn parity(self, index: usize) -> Parity {
        match (self.origin ^ index as u64) & 1 {
            0 => Parity::Even,
            _ => Parity::Odd,
        }
    }

    /// How many samples of a parity come before sample `index`.
    #[inline]
    pub fn count(self, parity: Parity, index: usize) -> usize {
        (index + usize::from(self.parity(0) == parity)) / 2
    }

    /// Which samples of the band of a parity come from the samples in `range`.
    #[inline]
    pub fn in_band(self, parity: Parity, range: Range<usize>) -> Range<usize> {
        self.count(parity, range.start)..self.count(parity, range.end)
    }

    /// Where the samples of a parity lie once they are split.
    #[inline]
    pub fn band(self, parity: Parity) -> Range<usize> {
        let low = self.count(Parity::Even, self.len);
        match parity {
            Parity::Even => 0..low,
            Parity::Odd => low..self.len,
        }
    }
}
