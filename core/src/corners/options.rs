//! What a caller can choose.

use std::str::FromStr;

use super::frames::Color;
use crate::error::ensure;
use crate::reduce::Number;
use crate::valid::Valid;
use crate::{AnySource, AsInput, Error, Result};

/// The filter that takes an image's derivatives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gradient {
    /// A central difference, without smoothing.
    Sobel1,
    /// Sobel's 3 × 3 filter.
    #[default]
    Sobel3,
    /// Sobel's 5 × 5 filter.
    Sobel5,
    /// Sobel's 7 × 7 filter.
    Sobel7,
    /// Scharr's 3 × 3 filter, which depends less on an edge's direction.
    Scharr,
}

impl Gradient {
    /// Every gradient.
    pub const ALL: [Self; 5] = [
        Self::Sobel1,
        Self::Sobel3,
        Self::Sobel5,
        Self::Sobel7,
        Self::Scharr,
    ];
}

/// Reads `1`, `3`, `5`, `7`, or `scharr`, which OpenCV calls `-1`, in any letter case.
impl FromStr for Gradient {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "1" => Ok(Self::Sobel1),
            "3" => Ok(Self::Sobel3),
            "5" => Ok(Self::Sobel5),
            "7" => Ok(Self::Sobel7),
            "scharr" | "-1" => Ok(Self::Scharr),
            _ => Err(Error::Invalid(format!(
                "unknown gradient {name:?}: choose 1, 3, 5, 7 or scharr"
            ))),
        }
    }
}

/// How a pixel's response is computed.
///
/// ```
/// use isokern_core::corners::{Gradient, ResponseOptions};
///
/// let options = ResponseOptions::default().block(5).gradient(Gradient::Scharr).harris(0.04);
/// assert_eq!(options.block, 5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct ResponseOptions {
    /// The side of the box over which gradients are summed, from 1 to 16384. The default is 3.
    pub block: usize,
    /// The derivative filter. The default is [`Gradient::Sobel3`].
    pub gradient: Gradient,
    /// Harris's `k`, or by default `None` for the minimum eigenvalue.
    pub harris: Option<f64>,
}

/// The largest block whose exact sums fit an `i64`, and whose Harris response fits an `f32`.
const MAX_BLOCK: usize = 16384;

impl Default for ResponseOptions {
    fn default() -> Self {
        Self {
            block: 3,
            gradient: Gradient::default(),
            harris: None,
        }
    }
}

impl ResponseOptions {
    /// The usual value of Harris's `k`.
    pub const HARRIS_K: f64 = 0.04;

    /// Sets the side of the box over which gradients are summed.
    pub fn block(self, block: usize) -> Self {
        Self { block, ..self }
    }

    /// Sets the derivative filter.
    pub fn gradient(self, gradient: Gradient) -> Self {
        Self { gradient, ..self }
    }

    /// Scores by Harris's measure with this `k`, or with `None` by the minimum eigenvalue.
    pub fn harris(self, k: impl Into<Option<f64>>) -> Self {
        Self {
            harris: k.into(),
            ..self
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let (block, k) = (self.block, self.harris.unwrap_or_default());
        ensure!(
            (1..=MAX_BLOCK).contains(&block),
            "the block is {block}, but must be from 1 to {MAX_BLOCK}"
        );
        ensure!(
            (k as f32).is_finite(),
            "Harris's k is {k:?}, but must be a finite f32"
        );
        Ok(())
    }
}

/// Which corners [`Device::corners`](crate::Device::corners) returns.
///
/// ```
/// use isokern_core::corners::CornerOptions;
/// use isokern_core::ndarray::Array2;
///
/// let mask = Array2::<u8>::ones((480, 640));
/// let tracked = [[100.5, 80.25], [320.0, 240.0]];
/// let options = CornerOptions::default().max_corners(500).mask(&mask).existing(&tracked);
/// assert_eq!(options.min_distance, 10.0);
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct CornerOptions<'a> {
    /// The most corners to return, or by default 0 for no limit.
    pub max_corners: usize,
    /// The fraction of the largest response that a corner must exceed, in (0, 1]. The default is 0.01.
    pub quality: f64,
    /// The least distance in pixels between two corners. The default is 10.
    pub min_distance: f64,
    /// Points, as `[x, y]`, around which the image counts as masked out to that distance. They count
    /// towards `per_cell`, but not towards `max_corners`, and are not returned.
    pub existing: &'a [[f32; 2]],
    /// How corners are scored.
    pub response: ResponseOptions,
    /// The order of the channels along the last axis, or by default `None` for a grey image.
    pub color: Option<Color>,
    /// The rows and columns of cells, each with its own threshold. The default is one cell.
    pub cells: (usize, usize),
    /// The most points in a cell, existing ones included, or by default 0 for no limit.
    pub per_cell: usize,
    /// Corners lie where this is not zero. It has the shape of a frame, or of the whole batch.
    pub mask: Option<AnySource<'a>>,
}

impl Default for CornerOptions<'_> {
    fn default() -> Self {
        Self {
            max_corners: 0,
            quality: 0.01,
            min_distance: 10.0,
            existing: &[],
            response: ResponseOptions::default(),
            color: None,
            cells: (1, 1),
            per_cell: 0,
            mask: None,
        }
    }
}

impl<'a> CornerOptions<'a> {
    /// Returns only this many of the strongest corners. 0 means no limit.
    pub fn max_corners(self, max_corners: usize) -> Self {
        Self {
            max_corners,
            ..self
        }
    }

    /// Sets the fraction of the largest response that a corner must exceed.
    pub fn quality(self, quality: f64) -> Self {
        Self { quality, ..self }
    }

    /// Sets the least distance in pixels between two corners.
    pub fn min_distance(self, min_distance: f64) -> Self {
        Self {
            min_distance,
            ..self
        }
    }

    /// Keeps corners that distance from these `[x, y]` points too, such as those already tracked.
    pub fn existing(self, existing: &'a [[f32; 2]]) -> Self {
        Self { existing, ..self }
    }

    /// Sets how corners are scored.
    pub fn response(self, response: ResponseOptions) -> Self {
        Self { response, ..self }
    }

    /// Takes the last axis for 3 or 4 channels in this order.
    pub fn color(self, color: impl Into<Option<Color>>) -> Self {
        Self {
            color: color.into(),
            ..self
        }
    }

    /// Cuts the image evenly into cells, each with its own threshold.
    pub fn cells(self, rows: usize, columns: usize) -> Self {
        Self {
            cells: (rows, columns),
            ..self
        }
    }

    /// Fills each cell up to this many points, existing ones included. 0 means no limit.
    pub fn per_cell(self, per_cell: usize) -> Self {
        Self { per_cell, ..self }
    }

    /// Looks only where `mask`, which has the image's shape, is not zero.
    pub fn mask<M: AsInput<Item = u8> + ?Sized>(self, mask: &'a M) -> Self {
        Self {
            mask: Some(mask.source().into()),
            ..self
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self {
            quality,
            min_distance,
            ..
        } = *self;
        ensure!(
            quality > 0.0 && quality <= 1.0,
            "the quality is {quality}, but must be above 0 and at most 1"
        );
        ensure!(
            min_distance >= 0.0,
            "the minimum distance is {min_distance}, but must be 0 or more"
        );
        for (index, [x, y]) in self.existing.iter().enumerate() {
            ensure!(
                x.is_finite() && y.is_finite(),
                "existing point {index} is ({x}, {y}), but must be finite"
            );
        }
        Ok(())
    }
}

/// Which peaks [`Device::find_peaks`](crate::Device::find_peaks) returns.
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct PeakOptions<'a> {
    /// The most peaks to return, or by default 0 for no limit.
    pub max_peaks: usize,
    /// A pixel that is not valid is no peak, and hides none.
    pub valid: Valid,
    /// Peaks lie where this is not zero. It has the shape of a frame, or of the whole batch.
    pub mask: Option<AnySource<'a>>,
}

impl<'a> PeakOptions<'a> {
    /// Returns only this many of the strongest peaks. 0 means no limit.
    pub fn max_peaks(self, max_peaks: usize) -> Self {
        Self { max_peaks, ..self }
    }

    /// Ignores the pixels below `value`.
    pub fn min_valid(mut self, value: impl Into<Number>) -> Self {
        self.valid.min = Some(value.into());
        self
    }

    /// Ignores the pixels above `value`.
    pub fn max_valid(mut self, value: impl Into<Number>) -> Self {
        self.valid.max = Some(value.into());
        self
    }

    /// Looks only where `mask`, which has the map's shape, is not zero.
    pub fn mask<M: AsInput<Item = u8> + ?Sized>(self, mask: &'a M) -> Self {
        Self {
            mask: Some(mask.source().into()),
            ..self
        }
    }
}
