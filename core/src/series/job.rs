//! What a backend is asked to do.

use std::ops::Range;

use super::{Cancel, Layout, Limits};
use crate::bitshuffle::Chunk;
use crate::reduce::Summary;
use crate::{Input, Output};

/// Adds frames, in their order, to the totals of a series.
#[derive(Debug)]
pub struct AccumulateJob<'a> {
    pub(super) frames: &'a [Input<'a>],
    pub(super) totals: Output<'a>,
    pub(super) layout: Layout,
    pub(super) limits: Limits,
    pub(super) cancel: &'a Cancel,
}

impl<'a> AccumulateJob<'a> {
    /// The frames: at least one, each contiguous, with an element for each column of the totals.
    pub fn frames(&self) -> &'a [Input<'a>] {
        self.frames
    }

    /// The totals, which are contiguous. Unlike other outputs, they hold those of earlier frames.
    pub fn totals(&mut self) -> Output<'_> {
        self.totals.reborrow()
    }

    /// The frames' type, and what the rows of the totals mean.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Which values count.
    pub fn limits(&self) -> Limits {
        self.limits
    }
}

/// A frame of a [`FusedJob`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum FusedFrame<'a> {
    /// Contiguous pixels, in the backend's kind of memory.
    Pixels(Input<'a>),
    /// Arbitrary bytes in host memory, to read as a [`byte_offset`](crate::byte_offset) stream in
    /// the specification's dialect.
    ByteOffset(&'a [u8]),
    /// A [`bitshuffle`](crate::bitshuffle) chunk in host memory, whose blocks may be corrupt.
    Bitshuffle(&'a Chunk<'a>),
}

/// Measures frames of integers of up to 32 bits, and adds them to the totals of a series.
///
/// The backend [`report`](Self::report)s each frame that it has added. It must leave out, whole, a
/// stream or a chunk that is not exactly the frame's pixels, and may leave out any other frame: core
/// adds those one step at a time. A backend that declines the job must have changed nothing.
#[derive(Debug)]
pub struct FusedJob<'a> {
    pub(super) frames: &'a [FusedFrame<'a>],
    pub(super) pixels: usize,
    pub(super) include: Option<Input<'a>>,
    pub(super) totals: Option<Output<'a>>,
    pub(super) layout: Layout,
    pub(super) limits: Limits,
    pub(super) cancel: &'a Cancel,
    pub(super) summaries: &'a mut [Option<Summary>],
}

impl<'a> FusedJob<'a> {
    /// The frames: at least one.
    pub fn frames(&self) -> &'a [FusedFrame<'a>] {
        self.frames
    }

    /// The number of pixels in each frame: at least one.
    pub fn pixels(&self) -> usize {
        self.pixels
    }

    /// A contiguous `u8` for each pixel, which counts only if that is not 0. The totals of the
    /// other pixels are never read, so they may become anything.
    pub fn include(&self) -> Option<Input<'a>> {
        self.include
    }

    /// The totals as in [`AccumulateJob::totals`], unless only the statistics are wanted.
    pub fn totals(&mut self) -> Option<Output<'_>> {
        self.totals.as_mut().map(Output::reborrow)
    }

    /// The frames' type, and what the rows of the totals mean.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Which values count. There is no `no_data` value.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// A long job should check this now and then, and may end at any point with its error.
    pub fn cancel(&self) -> &'a Cancel {
        self.cancel
    }

    /// Says that a frame was added, and gives the summary of its values that count.
    pub fn report(&mut self, frame: usize, summary: Summary) {
        self.summaries[frame] = Some(summary);
    }
}

/// Copies a run of elements between two contiguous arrays of one type, in the device's own memory.
#[derive(Debug)]
pub struct CopyJob<'a> {
    pub(super) from: Input<'a>,
    pub(super) range: Range<usize>,
    pub(super) to: Output<'a>,
    pub(super) start: usize,
}

impl<'a> CopyJob<'a> {
    /// The array to read, and which of its elements: at least one.
    pub fn from(&self) -> (Input<'a>, Range<usize>) {
        (self.from, self.range.clone())
    }

    /// The array to write, and where the run starts in it. Its other elements must stay.
    pub fn to(&mut self) -> (Output<'_>, usize) {
        (self.to.reborrow(), self.start)
    }
}
