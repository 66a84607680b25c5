//! What a backend is asked to do. The steps are those of the [meaning](super#meaning).

use std::fmt;

use super::{Filter, ResponseOptions, Score, Selection};
use crate::{Input, Output};

/// Steps 1 to 3: write every pixel's response.
#[derive(Debug)]
pub struct ResponseJob<'a> {
    pub(super) image: Input<'a>,
    pub(super) options: ResponseOptions,
    pub(super) filter: Filter,
    pub(super) output: Output<'a>,
}

impl<'a> ResponseJob<'a> {
    /// The image: `u8`, `u16` or `f32`, of at least one pixel.
    pub fn image(&self) -> Input<'a> {
        self.image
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
    pub(super) mask: Option<Input<'a>>,
    pub(super) threshold: u32,
    pub(super) selection: Selection<'a>,
}

impl<'a> PeaksJob<'a> {
    /// The map: `f32` or `i32`, of at least 3 × 3 and fewer than 2³² pixels.
    pub fn map(&self) -> Input<'a> {
        self.map
    }

    /// The mask: `u8`, of the map's shape.
    pub fn mask(&self) -> Option<Input<'a>> {
        self.mask
    }

    /// What a peak must exceed, which is not NaN. `T` is the map's type; the other one gives the
    /// same bits.
    pub fn threshold<T: Score>(&self) -> T {
        bytemuck::cast(self.threshold)
    }

    /// Where the peaks go.
    pub fn selection(&mut self) -> &mut Selection<'a> {
        &mut self.selection
    }
}

/// Steps 1 to 4: offer the peaks of an image's response to the [`Selection`].
pub struct CornersJob<'a> {
    pub(super) image: Input<'a>,
    pub(super) mask: Option<Input<'a>>,
    pub(super) options: ResponseOptions,
    pub(super) filter: Filter,
    pub(super) quality: f32,
    pub(super) selection: Selection<'a>,
}

impl<'a> CornersJob<'a> {
    /// The image: `u8`, `u16` or `f32`, of at least 3 × 3 and fewer than 2³² pixels.
    pub fn image(&self) -> Input<'a> {
        self.image
    }

    /// The mask: `u8`, of the image's shape.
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

    /// Where the peaks go.
    pub fn selection(&mut self) -> &mut Selection<'a> {
        &mut self.selection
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
