//! What a caller can choose.

use super::frames::Frames;
use crate::error::ensure;
use crate::{Error, Result};

/// The most levels that a transform may have, as in JPEG 2000.
pub const MAX_LEVELS: usize = 32;

/// The most axes that a transform may run along.
const MAX_AXES: usize = 3;

/// How an array is divided into bands. The inverse needs the options of the forward transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct DwtOptions {
    /// How many times the array is halved: from 0 to [`MAX_LEVELS`], and 1 by default.
    pub levels: usize,
    /// The `[x, y]` coordinates of the first pixel, as of a JPEG 2000 tile. `[0, 0]` by default.
    /// Of the transformed axes, x is the array's last and y the one before.
    pub origin: [u64; 2],
    /// Whether a forward transform whose integers overflow is an error. By default they wrap round,
    /// and then mean nothing by themselves, but invert exactly, unless a lone sample is doubled.
    pub checked: bool,
    /// How many axes were named, and the first of them.
    axes: Option<(usize, [isize; MAX_AXES])>,
}

impl Default for DwtOptions {
    fn default() -> Self {
        Self {
            levels: 1,
            origin: [0, 0],
            checked: false,
            axes: None,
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

    /// Sets whether a forward transform whose integers overflow is an error.
    pub fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }

    /// Names the one to three axes to transform. Negative ones count from the end, and the array's
    /// other axes are a batch. By default an array has one or two axes, and all are transformed.
    pub fn axes(self, axes: impl IntoIterator<Item = isize>) -> Self {
        let (mut count, mut first) = (0, [0; MAX_AXES]);
        for axis in axes {
            if let Some(slot) = first.get_mut(count) {
                *slot = axis;
            }
            count += 1;
        }
        let axes = Some((count, first));
        Self { axes, ..self }
    }

    /// Checks the options against an array, and gives what is left of it after `done` levels.
    pub(super) fn frames(&self, shape: &[usize], done: usize) -> Result<Frames> {
        let levels = self.levels;
        ensure!(
            levels <= MAX_LEVELS,
            "{levels} levels were asked for, but the limit is {MAX_LEVELS}"
        );
        ensure!(
            done <= levels,
            "there is no level {done} in a transform of {levels} levels"
        );
        Ok(Frames::new(shape, self.axes_of(shape)?, self.origin).after(done))
    }

    fn axes_of(&self, shape: &[usize]) -> Result<Vec<usize>> {
        let Some((count, named)) = self.axes else {
            ensure!(
                !shape.is_empty(),
                "the wavelet transform takes an array, not a single number"
            );
            ensure!(
                shape.len() <= 2,
                "the array has shape {shape:?}, so name the 1 to {MAX_AXES} axes to transform"
            );
            return Ok((0..shape.len()).collect());
        };
        ensure!(
            (1..=MAX_AXES).contains(&count),
            "{count} axes were named, but the wavelet transform takes 1 to {MAX_AXES}"
        );
        ensure!(
            count > 1 || self.origin[1] == 0,
            "the origin has a y of {}, but a transform along one axis has only an x",
            self.origin[1]
        );
        let mut axes = Vec::new();
        for &name in &named[..count] {
            let before = if name < 0 { shape.len() } else { 0 };
            let axis = before
                .checked_add_signed(name)
                .filter(|&axis| axis < shape.len());
            let axis = axis.ok_or_else(|| {
                Error::Invalid(format!(
                    "there is no axis {name} in an array of shape {shape:?}"
                ))
            })?;
            ensure!(!axes.contains(&axis), "axis {axis} is named twice");
            axes.push(axis);
        }
        Ok(axes)
    }
}
