//! What a backend is asked to do.

use super::frames::{Group, Shape};
use super::layout::{Extent, Level};
use super::lifting::{Direction, Lifting, Stencil};
use super::overflow::Headroom;
use super::plan::Plan;
use super::schedule::{Outline, Schedule};
use super::shrink::Thresholds;
use super::wavelet::Wavelet;
use crate::{Input, Output};

/// A wavelet transform, as the [module](super) defines it.
///
/// A simple backend copies the input's top left corner to the output, and there transforms
/// [`levels`](Self::levels) levels of [`image`](Self::image) in place. A faster one follows
/// [`plan`](Self::plan) with the steps of [`lifting`](Self::lifting).
///
/// A backend that [supports](crate::Backend::supports) more gets more:
///
/// | Feature | The job may have | See |
/// | --- | --- | --- |
/// | `WaveletFamilies` | A periodic wavelet | [`stencil`](Self::stencil) |
/// | `WaveletAxes` | A batch, a volume, and pixels of any type but `f16` | [`shapes`](Self::shapes), [`depth`](Self::depth) |
/// | `Shrinking` | Thresholds, or a frame to pad or to take a part of | [`thresholds`](Self::thresholds), [`corner`](Self::corner) |
/// | `FusedPadding` | Levels after the padding, or before the part is taken | Each sweep's [`corner`](super::Sweep::corner) |
///
/// The [`schedule`](Self::schedule) of each of the [`groups`](Self::groups) covers all of these.
#[derive(Debug)]
pub struct DwtJob<'a> {
    pub(super) input: Input<'a>,
    pub(super) output: Output<'a>,
    pub(super) wavelet: &'a Wavelet,
    pub(super) outline: Outline<'a>,
    pub(super) headroom: Option<&'a Headroom>,
}

impl<'a> DwtJob<'a> {
    /// The pixels or the coefficients.
    ///
    /// Unless they are to be padded, pixels have the output's shape. They have its type or else `u8` or `u16`. Coefficients have the
    /// output's type. For a reduced resolution they outnumber it, and only their top left counts.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// The result: `i16` or `i32` for an integer wavelet, `f32` or `f64` for a float one.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }

    /// The wavelet, as the caller gave it.
    pub fn wavelet(&self) -> &'a Wavelet {
        self.wavelet
    }

    /// Which way the transform goes.
    pub fn direction(&self) -> Direction {
        self.outline.direction
    }

    /// The shape and the origin of the image, whose shape is also the output's.
    pub fn image(&self) -> Level {
        let [_, y, x] = self.outline.extents;
        Level { x, y }
    }

    /// The number of levels, which may be 0.
    pub fn levels(&self) -> usize {
        self.outline.levels
    }

    /// The wavelet as this job's direction runs it.
    pub fn lifting(&self) -> Lifting {
        self.wavelet.directed(self.direction()).0
    }

    /// The transform of one image as one pass over memory for each level.
    pub fn plan(&self) -> Plan {
        Plan::new(self.image(), self.levels(), self.direction())
    }

    /// Where the steps of [`lifting`](Self::lifting) read.
    pub fn stencil(&self) -> Stencil {
        self.wavelet.directed(self.direction()).1
    }

    /// The axes of the input and of the output.
    ///
    /// An operand in host memory either has no gaps between its rows, or has two axes, which are
    /// its rows and its columns.
    pub fn shapes(&self) -> [Shape; 2] {
        [self.outline.input, self.outline.output]
    }

    /// A frame's extent along z, which has length 1 unless the frame is a volume.
    pub fn depth(&self) -> Extent {
        self.outline.extents[0]
    }

    /// How an inverse changes each detail as it reads it. With no levels, it changes every
    /// coefficient, and its thresholds are 0.
    pub fn thresholds(&self) -> Option<&'a Thresholds> {
        self.outline.thresholds
    }

    /// What to watch for in an integer job whose overflow would be an error. The job still wraps.
    pub fn headroom(&self) -> Option<&'a Headroom> {
        self.headroom
    }

    /// For a job whose input and output have frames of different sizes, where along `[z, y, x]` the
    /// smaller starts in the larger. It has levels only with `Feature::FusedPadding`.
    ///
    /// An inverse copies that part of its input. A forward job pads its input: it mirrors each line
    /// once at either end, repeating the end sample.
    pub fn corner(&self) -> [usize; 3] {
        self.outline.corner
    }

    /// Cuts the batch into groups of about `samples` samples, or of one frame if that is larger.
    /// They come in row-major order, and none is larger than the first.
    pub fn groups(&self, samples: usize) -> Vec<Group> {
        Group::cut(self.outline.output, samples)
    }

    /// A function that lists the sweeps of a group. It does not borrow the job.
    pub fn schedule(&self) -> impl Fn(&Group) -> Schedule + Sync + use<'a> {
        let outline = self.outline;
        move |group| Schedule::new(outline, group)
    }
}
