//! How an array's axes are read: as a batch of frames, each grey or with interleaved channels.

use std::str::FromStr;

use crate::error::ensure;
use crate::{ElementType, Error, Result};

/// The order of a colour image's channels. A fourth channel is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Color {
    /// Red first, as in image files.
    Rgb,
    /// Blue first, as in OpenCV.
    Bgr,
}

/// Reads `rgb` or `bgr`, in any letter case.
impl FromStr for Color {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "rgb" => Ok(Self::Rgb),
            "bgr" => Ok(Self::Bgr),
            _ => Err(Error::Invalid(format!(
                "unknown color {name:?}: choose rgb or bgr"
            ))),
        }
    }
}

/// How the samples of a colour pixel become grey.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Channels {
    /// The samples in a pixel: 3 or 4.
    pub count: usize,
    /// The weights of the first three, which add up to 2¹⁵.
    pub weights: [u16; 3],
}

impl Channels {
    /// The weighted mean of three samples, with halves rounded up.
    #[inline(always)]
    pub fn grey(self, samples: [u16; 3]) -> u16 {
        let term = |channel: usize| u32::from(samples[channel]) * u32::from(self.weights[channel]);
        ((term(0) + term(1) + term(2) + (1 << 14)) >> 15) as u16
    }
}

/// The frames of a job. In its operands each lies below the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frames {
    /// How many there are: 1 unless the backend supports [`Batches`](crate::Feature::Batches).
    pub count: usize,
    /// The rows of each.
    pub height: usize,
    /// The pixels in a row.
    pub width: usize,
}

impl Frames {
    /// The height and the width.
    pub fn shape(self) -> (usize, usize) {
        (self.height, self.width)
    }

    /// The pixels in one frame.
    pub fn pixels(self) -> usize {
        self.height * self.width
    }
}

/// What each axis of a caller's array is.
#[derive(Clone, Copy)]
pub(super) struct FrameAxes {
    pub frames: Frames,
    pub channels: Option<Channels>,
    /// How many leading axes count frames, and how many make up one.
    pub batch_ndim: usize,
    pub frame_ndim: usize,
}

impl FrameAxes {
    /// The axes of an array with one number for each pixel.
    pub(super) fn of_map(role: &str, shape: &[usize]) -> Result<Self> {
        let [batch @ .., height, width] = shape else {
            return Err(Error::Invalid(format!(
                "the {role} has shape {shape:?}, but must have 2 dimensions, or more for a batch"
            )));
        };
        let frames = Frames {
            count: batch.iter().product(),
            height: *height,
            width: *width,
        };
        Ok(Self {
            frames,
            channels: None,
            batch_ndim: batch.len(),
            frame_ndim: 2,
        })
    }

    /// The axes of an image. One that may be in colour must say so.
    pub(super) fn of_image(
        shape: &[usize],
        element: ElementType,
        color: Option<Color>,
    ) -> Result<Self> {
        let Some(color) = color else {
            ensure!(
                !matches!(shape, [_, _, .., 1 | 3 | 4]),
                "the image has shape {shape:?}, whose last axis looks like channels: give its `color`, rgb or bgr, or make it grey"
            );
            return Self::of_map("image", shape);
        };
        let [_, _, .., count @ (1 | 3 | 4)] = *shape else {
            return Err(Error::Invalid(format!(
                "the image has shape {shape:?}, but one in colour has rows, columns and 3 or 4 channels"
            )));
        };
        ensure!(
            count == 1 || matches!(element, ElementType::U8 | ElementType::U16),
            "the image holds {element}, but one in colour must hold u8 or u16"
        );
        let weights = match color {
            Color::Rgb => [9798, 19235, 3735],
            Color::Bgr => [3735, 19235, 9798],
        };
        Ok(Self {
            channels: (count > 1).then_some(Channels { count, weights }),
            frame_ndim: 3,
            ..Self::of_map("image", &shape[..shape.len() - 1])?
        })
    }

    /// The axes of one frame of the batch.
    pub(super) fn single(mut self) -> Self {
        (self.frames.count, self.batch_ndim) = (1, 0);
        self
    }

    /// Checks that a frame's pixels can be told apart by a candidate's 32-bit index.
    pub(super) fn check_searchable(self, role: &str) -> Result<Self> {
        let (height, width) = self.frames.shape();
        ensure!(
            u32::try_from(height * width).is_ok(),
            "the {role} has {height} × {width} pixels, but peaks can be found in at most {}",
            u32::MAX
        );
        Ok(self)
    }

    /// Checks an array with a number for each pixel of a frame, or of the whole batch of `shape`.
    pub(super) fn check_per_pixel(
        self,
        role: &str,
        actual: &[usize],
        shape: &[usize],
    ) -> Result<()> {
        let whole = &shape[..self.batch_ndim + 2];
        let frame = &whole[self.batch_ndim..];
        ensure!(
            actual == frame || actual == whole,
            "the {role} has shape {actual:?}, but shape {frame:?} is needed"
        );
        Ok(())
    }
}
