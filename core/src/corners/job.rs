//! What a backend is asked to do. The steps are those of the [meaning](super#meaning).
//!
//! A batch's [`Frames`] lie one below the other in each operand. A mask has the rows of all of them,
//! or those of one frame, which then serve each.

use std::fmt;

use super::cells::Cells;
use super::filter::Filter;
use super::frames::Frames;
use super::options::ResponseOptions;
use super::peak::Score;
use super::selection::Selection;
use crate::threshold::PixelTest;
use crate::{Input, Output};

/// Steps 1 to 3: write every pixel's response.
#[derive(Debug)]
pub struct ResponseJob<'a> {
    pub(super) image: Input<'a>,
    pub(super) frames: Frames,
    pub(super) options: ResponseOptions,
    pub(super) filter: Filter,
    pub(super) output: Output<'a>,
}

impl<'a> ResponseJob<'a> {
    /// The image: `u8`, `u16` or `f32`, of at least one pixel.
    pub fn image(&self) -> Input<'a> {
        self.image
    }

    /// The frames in the image.
    pub fn frames(&self) -> Frames {
        self.frames
    }

    /// The options as the caller gave them.
    pub fn options(&self) -> ResponseOptions {
        self.options
    }

    /// The constants that follow from the options and the image's type.
    pub fn filter(&self) -> Filter {
        self.filter
    }

    /// The response: `f32`, of the image's shape.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }
}

/// Step 4 with a given threshold: offer a map's peaks to the [`Selection`].
pub struct PeaksJob<'a> {
    pub(super) map: Input<'a>,
    pub(super) frames: Frames,
    pub(super) mask: Option<Input<'a>>,
    pub(super) test: PixelTest<'a>,
    pub(super) selections: Vec<Selection<'a>>,
}

impl<'a> PeaksJob<'a> {
    /// The map, whose frames have at least 3 × 3 and fewer than 2³² pixels. It is `f32` or `i32`
    /// unless the backend supports [`PeakTypes`](crate::Feature::PeakTypes).
    pub fn map(&self) -> Input<'a> {
        self.map
    }

    /// The frames in the map.
    pub fn frames(&self) -> Frames {
        self.frames
    }

    /// The mask, of `u8`.
    pub fn mask(&self) -> Option<Input<'a>> {
        self.mask
    }

    /// What a peak must exceed, which is not NaN, unless the [`test`](Self::test) has a threshold for
    /// each pixel. `T` is any type of the map's size.
    pub fn threshold<T: Score>(&self) -> T {
        self.test.threshold().unwrap_or_default()
    }

    /// What a peak must pass. It always has a threshold.
    pub fn test(&self) -> PixelTest<'a> {
        self.test
    }

    /// Where the peaks of the first frame go.
    pub fn selection(&mut self) -> &mut Selection<'a> {
        &mut self.selections[0]
    }

    /// Where the peaks of each frame go.
    pub fn selections(&mut self) -> &mut [Selection<'a>] {
        &mut self.selections
    }
}

/// Steps 1 to 4: offer the peaks of an image's response to the [`Selection`].
pub struct CornersJob<'a> {
    pub(super) image: Input<'a>,
    pub(super) frames: Frames,
    pub(super) mask: Option<Input<'a>>,
    pub(super) options: ResponseOptions,
    pub(super) filter: Filter,
    pub(super) quality: f32,
    pub(super) cells: Cells,
    pub(super) selections: Vec<Selection<'a>>,
}

impl<'a> CornersJob<'a> {
    /// The image: `u8`, `u16` or `f32`, whose frames have at least 3 × 3 and fewer than 2³² pixels.
    /// With [`channels`](Filter::channels), a row has that many numbers for each pixel.
    pub fn image(&self) -> Input<'a> {
        self.image
    }

    /// The frames in the image.
    pub fn frames(&self) -> Frames {
        self.frames
    }

    /// The mask, of `u8`. It already leaves out the surroundings of existing points.
    pub fn mask(&self) -> Option<Input<'a>> {
        self.mask
    }

    /// The response's options as the caller gave them.
    pub fn options(&self) -> ResponseOptions {
        self.options
    }

    /// The constants that follow from the options and the image's type.
    pub fn filter(&self) -> Filter {
        self.filter
    }

    /// The threshold as a fraction of the largest response: a normal number, at most 1.
    pub fn quality(&self) -> f32 {
        self.quality
    }

    /// The cells, each with its own threshold. There is one unless the backend supports
    /// [`Cells`](crate::Feature::Cells).
    pub fn cells(&self) -> Cells {
        self.cells
    }

    /// Where the peaks of the first frame go.
    pub fn selection(&mut self) -> &mut Selection<'a> {
        &mut self.selections[0]
    }

    /// Where the peaks of each frame go.
    pub fn selections(&mut self) -> &mut [Selection<'a>] {
        &mut self.selections
    }
}

impl fmt::Debug for PeaksJob<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("PeaksJob"))
            .field("map", &self.map)
            .field("mask", &self.mask)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for CornersJob<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("CornersJob"))
            .field("image", &self.image)
            .field("mask", &self.mask)
            .field("options", &self.options)
            .field("quality", &self.quality)
            .finish_non_exhaustive()
    }
}
