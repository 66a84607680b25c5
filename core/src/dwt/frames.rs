//! An array seen as a batch of frames, each of one to three axes.
//!
//! Neighbouring batch axes merge, so any array has the seven axes of a [`Shape`]. Those that it
//! lacks have length 1.
//!
//! | Array | Axes | `[batch, z, batch, y, batch, x, channels]` |
//! | --- | --- | --- |
//! | An image | | `[1, 1, 1, rows, 1, columns, 1]` |
//! | A colour image | 0, 1 | `[1, 1, 1, rows, 1, columns, 3]` |
//! | A stack of images | 1, 2 | `[count, 1, 1, rows, 1, columns, 1]` |
//! | A stack, along time | 0 | `[1, 1, 1, 1, 1, count, rows · columns]` |

use std::array::from_fn;
use std::ops::Range;

use super::layout::{Extent, Level};

/// The lengths of `[batch, z, batch, y, batch, x, channels]`, in row-major order.
pub type Shape = [usize; 7];

/// Where a frame's `[z, y, x]` are in a [`Shape`].
pub const FRAME_AXES: [usize; 3] = [1, 3, 5];

/// Where the batch's axes are in a [`Shape`], apart from the channels.
const BATCH_AXES: [usize; 3] = [0, 2, 4];

const CHANNELS: usize = 6;

/// The fewest channels that a group takes out of many: two cache lines of `f32`.
const LEAST_CHANNELS: usize = 32;

/// The same for frames of one axis, whose channels are all that lies side by side in memory.
const LEAST_LINES: usize = 256;

/// An array, and the part of each of its frames that a level splits.
#[derive(Clone, Debug)]
pub(super) struct Frames {
    /// The array's own shape.
    pub(super) shape: Vec<usize>,
    /// The transformed axes, in the caller's order.
    pub(super) axes: Vec<usize>,
    /// Along `[z, y, x]`.
    pub(super) extents: [Extent; 3],
}

impl Frames {
    /// `origin` is along x and then y.
    pub(super) fn new(shape: &[usize], axes: Vec<usize>, origin: [u64; 2]) -> Self {
        let mut frames = Self {
            shape: shape.to_vec(),
            axes,
            extents: [0, origin[1], origin[0]].map(|origin| Extent { origin, len: 1 }),
        };
        for &axis in &frames.axes {
            frames.extents[frames.role(axis)].len = shape[axis];
        }
        frames
    }

    /// Which of `[z, y, x]` a transformed axis is. The last in the array is x.
    pub(super) fn role(&self, axis: usize) -> usize {
        2 - self.axes.iter().filter(|&&other| other > axis).count()
    }

    /// How many frames there are, with each channel as one.
    pub(super) fn count(&self) -> usize {
        let batch = (0..self.shape.len()).filter(|axis| !self.axes.contains(axis));
        batch.map(|axis| self.shape[axis]).product()
    }

    /// What is left to transform after some levels.
    pub(super) fn after(&self, levels: usize) -> Self {
        let extents = (0..levels).fold(self.extents, |extents, _| extents.map(Extent::next));
        Self {
            extents,
            ..self.clone()
        }
    }

    /// The array's shape, with each frame cut to its extents.
    pub(super) fn level_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        for &axis in &self.axes {
            shape[axis] = self.extents[self.role(axis)].len;
        }
        if self.axes.len() == 1 && self.extents[1].len == 0 {
            // A single row has no axis along which to be left with no rows.
            shape[self.axes[0]] = 0;
        }
        shape
    }

    /// A frame's last two axes.
    pub(super) fn image(&self) -> Level {
        let [_, y, x] = self.extents;
        Level { x, y }
    }

    /// The seven axes of an array that has this batch.
    pub(super) fn merged(&self, shape: &[usize]) -> Shape {
        let (mut merged, mut batch_axis) = ([1; 7], 0);
        for (axis, &len) in shape.iter().enumerate() {
            if self.axes.contains(&axis) {
                let frame_axis = FRAME_AXES[self.role(axis)];
                (merged[frame_axis], batch_axis) = (len, frame_axis + 1);
            } else {
                merged[batch_axis] *= len;
            }
        }
        merged
    }
}

/// Some frames of a batch that are transformed together, so that scratch memory stays small.
///
/// A group is a box of a [`Shape`] with the five axes `[frames, z, y, x, channels]`: along the other
/// two it has length 1.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// Its indices along each axis of the job's output.
    pub ranges: [Range<usize>; 7],
    /// Which axes its five are.
    pub axes: [usize; 5],
}

impl Group {
    /// Cuts an array into groups of about `samples` samples, in row-major order. A group has whole
    /// frames, and none is larger than the first.
    pub(super) fn cut(shape: Shape, samples: usize) -> Vec<Self> {
        let frame: usize = FRAME_AXES.iter().map(|&axis| shape[axis]).product();
        let is_line = FRAME_AXES.iter().any(|&axis| shape[axis] == frame);
        let least = if is_line { LEAST_LINES } else { LEAST_CHANNELS };
        let longest = BATCH_AXES.into_iter().max_by_key(|&axis| shape[axis]);
        let frames = longest.expect("there are three");

        let mut size: Shape = from_fn(|axis| {
            if FRAME_AXES.contains(&axis) {
                shape[axis]
            } else {
                1
            }
        });
        size[CHANNELS] = ((samples / frame / least).max(1) * least).min(shape[CHANNELS]);
        size[frames] = (samples / (frame * size[CHANNELS])).max(1);

        let counts: Shape = from_fn(|axis| shape[axis].div_ceil(size[axis]));
        let steps = strides(counts);
        let [z, y, x] = FRAME_AXES;
        let group = |number: usize| Self {
            ranges: from_fn(|axis| {
                let start = number / steps[axis] % counts[axis] * size[axis];
                start..(start + size[axis]).min(shape[axis])
            }),
            axes: [frames, z, y, x, CHANNELS],
        };
        (0..counts.iter().product()).map(group).collect()
    }

    /// The lengths of its five axes.
    pub fn shape(&self) -> [usize; 5] {
        self.axes.map(|axis| self.ranges[axis].len())
    }

    /// Where the group starts in an array of some strides, and the strides of its five axes.
    pub(super) fn within(&self, strides: Shape) -> (usize, [usize; 5]) {
        let starts = self.ranges.iter().zip(strides);
        let start = starts.map(|(range, stride)| range.start * stride).sum();
        (start, self.axes.map(|axis| strides[axis]))
    }
}

/// The strides of a row-major array.
pub(super) fn strides<const N: usize>(shape: [usize; N]) -> [usize; N] {
    from_fn(|axis| shape[axis + 1..].iter().product())
}
