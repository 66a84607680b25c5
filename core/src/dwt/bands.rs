//! Finds the bands in an array of coefficients.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayViewMut, Axis, Dimension, RawData};

use super::frames::Frames;
use super::layout::{Band, Level, Parity};
use super::options::DwtOptions;
use crate::Result;
use crate::error::ensure;

/// One band of a transform along any axes, named as PyWavelets names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subband {
    /// Its level. Level 1 is the finest.
    pub level: usize,
    /// A letter for each transformed axis, in the order in which they were named: `a` where it is
    /// low-pass and `d` where it is high-pass. An image's [`Band::HL`] is `ad`.
    pub key: String,
    /// Its indices along each axis of the array.
    pub ranges: Vec<Range<usize>>,
    /// Which half it is along `[z, y, x]`.
    pub(super) parities: [Parity; 3],
}

impl Subband {
    /// Whether it holds detail. The one band that does not is the array at its lowest resolution.
    pub fn is_detail(&self) -> bool {
        self.parities.contains(&Parity::Odd)
    }

    /// Narrows a view of all the coefficients to this band. Panics if the view has another shape.
    pub fn of<S: RawData, D: Dimension>(&self, mut all: ArrayBase<S, D>) -> ArrayBase<S, D> {
        all.slice_each_axis_inplace(|axis| self.ranges[axis.axis.index()].clone().into());
        all
    }

    /// The bands that one level splits `frames` into, in the order of their keys.
    fn of_level(frames: &Frames, level: usize) -> impl Iterator<Item = Self> {
        let count = frames.axes.len();
        (0..1 << count).map(move |number: usize| {
            let mut band = Self::whole(frames, level);
            band.key.clear();
            for (&axis, bit) in frames.axes.iter().zip((0..count).rev()) {
                let (role, half) = (frames.role(axis), number >> bit & 1);
                band.key.push(['a', 'd'][half]);
                band.ranges[axis] = frames.extents[role].band(Parity::BOTH[half]);
                band.parities[role] = Parity::BOTH[half];
            }
            band
        })
    }

    /// All that is left of `frames`, as the low band of a level.
    fn whole(frames: &Frames, level: usize) -> Self {
        Self {
            level,
            key: "a".repeat(frames.axes.len()),
            ranges: frames.level_shape().into_iter().map(|len| 0..len).collect(),
            parities: [Parity::Even; 3],
        }
    }
}

impl DwtOptions {
    /// Every band of coefficients of a shape, in the order of `pywt.wavedecn`: the lowest resolution,
    /// and then each level's details from the coarsest.
    pub fn subbands(&self, shape: &[usize]) -> Result<Vec<Subband>> {
        let frames = self.frames(shape, 0)?;
        ensure!(
            frames.axes.len() > 1 || self.origin[1] == 0,
            "the bands of a row at y = {} have two axes: give it the shape [1, {}]",
            self.origin[1],
            shape[0]
        );
        let mut bands = vec![Subband::whole(&frames.after(self.levels), self.levels)];
        for level in (1..=self.levels).rev() {
            bands.extend(Subband::of_level(&frames.after(level - 1), level).skip(1));
        }
        Ok(bands)
    }

    /// Cuts the coefficients into a writable view of each of their [`subbands`](Self::subbands).
    ///
    /// ```
    /// use isokern_core::dwt::DwtOptions;
    /// use isokern_core::ndarray::Array3;
    ///
    /// let mut colour = Array3::<f32>::ones((8, 6, 3));
    /// let bands = DwtOptions::default().axes([0, 1]).bands(colour.view_mut())?;
    /// for (band, mut view) in bands {
    ///     assert_eq!(view.shape(), [4, 3, 3]);
    ///     if band.key == "dd" {
    ///         view.fill(0.0);
    ///     }
    /// }
    /// assert_eq!(colour.sum(), 108.0);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn bands<'a, T, D: Dimension>(
        &self,
        coefficients: ArrayViewMut<'a, T, D>,
    ) -> Result<Vec<(Subband, ArrayViewMut<'a, T, D>)>> {
        let bands = self.subbands(coefficients.shape())?;
        let frames = self.frames(coefficients.shape(), 0)?;
        // The first view is what is left to split. Each level puts its bands in that one's place.
        let mut views = vec![coefficients];
        for level in 0..self.levels {
            let extents = frames.after(level).extents;
            let mut parts = vec![views.remove(0)];
            for &axis in &frames.axes {
                let low = extents[frames.role(axis)].next().len;
                let halves =
                    |part: ArrayViewMut<'a, T, D>| <[_; 2]>::from(part.split_at(Axis(axis), low));
                parts = parts.into_iter().flat_map(halves).collect();
            }
            views.splice(..0, parts);
        }
        Ok(bands.into_iter().zip(views).collect())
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
        let frames = self.frames(coefficients.shape(), 0)?;
        // A single row has no axis along which to be left with no rows.
        let emptied = frames.axes.len() == 1 && rows.is_empty();
        let ranges = [0..1, rows, if emptied { 0..0 } else { columns }];
        for &axis in &frames.axes {
            coefficients.slice_axis_inplace(Axis(axis), ranges[frames.role(axis)].clone().into());
        }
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
        let frames = self.frames(shape, level)?;
        ensure!(
            frames.axes.len() < 3,
            "a volume has eight bands at each level, not four: find them with `bands`"
        );
        if band == Band::LL {
            let (rows, columns) = frames.image().shape();
            return Ok([0..rows, 0..columns]);
        }
        ensure!(
            level > 0,
            "there is no {band:?} band at level 0: levels count from 1"
        );
        let Level { x, y } = self.frames(shape, level - 1)?.image();
        let [along_y, along_x] = band.parities();
        Ok([y.band(along_y), x.band(along_x)])
    }
}
