//! Reads one frame's pixels as grey, whatever their type and their channels.

use std::ops::Range;

use bytemuck::{Pod, bytes_of};
use isokern_core::corners::{Channels, Filter, Frames, Scaling};
use isokern_core::{ElementType, Input, Result, Rows};
use isokern_host::Cache;
use isokern_host::{Threads, multiversioned};
use ndarray::ArrayView2;

use super::grey::{Sample, to_grey};
use super::tiles::{frame_of, strips};

/// A tile's rows are too short for the processor to see the next ones coming.
const PREFETCH_ROWS: usize = 2;

/// The colour pixels that become grey at a time: a whole row of a tile under a small filter.
const GREY_PIXELS: usize = 768;

/// One frame of a job's image.
#[derive(Clone, Copy)]
pub(super) struct Image<'a> {
    pixels: Pixels<'a>,
    channels: Option<Channels>,
    pub height: usize,
    pub width: usize,
    /// What each pixel is multiplied by.
    pub scale: f32,
}

#[derive(Clone, Copy)]
enum Pixels<'a> {
    U8(ArrayView2<'a, u8>),
    U16(ArrayView2<'a, u16>),
    F32(ArrayView2<'a, f32>),
}

impl<'a> Image<'a> {
    pub(super) fn new(
        input: Input<'a>,
        frames: Frames,
        frame: usize,
        filter: &Filter,
    ) -> Result<Self> {
        let pixels = match input.element() {
            ElementType::U8 => Pixels::U8(frame_of(input, frames, frame)?),
            ElementType::U16 => Pixels::U16(frame_of(input, frames, frame)?),
            _ => Pixels::F32(frame_of(input, frames, frame)?),
        };
        Ok(Self {
            pixels,
            channels: filter.channels,
            height: frames.height,
            width: frames.width,
            scale: filter.pixel_scale,
        })
    }

    /// Sets the scale of an `f32` frame from its largest pixel in the mask.
    pub(super) fn scaled(
        mut self,
        threads: &Threads,
        scaling: Option<Scaling>,
        mask: Option<ArrayView2<'_, u8>>,
    ) -> Self {
        if let (Some(scaling), Pixels::F32(pixels)) = (scaling, self.pixels) {
            let strips = strips(threads, (self.height, self.width), 1, 0);
            let largest = threads.map(strips, |rows| {
                let row = |y| (pixels.row_slice(y), mask.map(|mask| mask.row_slice(y)));
                (rows.map(row))
                    .map(|(row, mask)| largest_magnitude(row, mask, scaling.limit))
                    .fold(0.0, f32::max)
            });
            self.scale = scaling.factor(largest.into_iter().fold(0.0, f32::max));
        }
        self
    }

    /// Writes these columns of row `y` to the start of `to`.
    pub(super) fn read(&self, y: usize, columns: Range<usize>, to: &mut [f32]) {
        let samples = self.samples(columns);
        match self.pixels {
            Pixels::U8(pixels) => self.convert(row(pixels, y, samples), to),
            Pixels::U16(pixels) => self.convert(row(pixels, y, samples), to),
            Pixels::F32(pixels) => widen(row(pixels, y, samples), self.scale, to),
        }
    }

    /// Whether the pixels are `u8`.
    pub(super) fn has_bytes(&self) -> bool {
        matches!(self.pixels, Pixels::U8(_))
    }

    /// Like [`read`](Self::read), for an image that [`has_bytes`](Self::has_bytes).
    pub(super) fn read_bytes(&self, y: usize, columns: Range<usize>, to: &mut [u8]) {
        let Pixels::U8(pixels) = self.pixels else {
            unreachable!("the image holds u8")
        };
        let (to, samples) = (
            &mut to[..columns.len()],
            row(pixels, y, self.samples(columns)),
        );
        match self.channels {
            None => to.copy_from_slice(samples),
            Some(colour) => to_grey(samples, colour, to),
        }
    }

    fn samples(&self, columns: Range<usize>) -> Range<usize> {
        let count = self.channels.map_or(1, |channels| channels.count);
        columns.start * count..columns.end * count
    }

    fn convert<P: Sample>(&self, samples: &[P], to: &mut [f32]) {
        let Some(colour) = self.channels else {
            return widen(samples, self.scale, to);
        };
        // Narrow greys fill more lanes than floats would, so they are widened in a second step.
        let mut greys = [P::zeroed(); GREY_PIXELS];
        for (samples, to) in samples
            .chunks(colour.count * GREY_PIXELS)
            .zip(to.chunks_mut(GREY_PIXELS))
        {
            let greys = &mut greys[..samples.len() / colour.count];
            to_grey(samples, colour, greys);
            widen(greys, self.scale, to);
        }
    }
}

/// Part of row `y`. The same part of a later row is asked into the cache.
#[inline(always)]
fn row<P: Pod>(pixels: ArrayView2<'_, P>, y: usize, samples: Range<usize>) -> &[P] {
    if y + PREFETCH_ROWS < pixels.nrows() {
        let later = &pixels.row_slice(y + PREFETCH_ROWS)[samples.clone()];
        Cache::L2.prefetch(later, 0);
        // The row need not start on a cache line, so it may end on one more.
        Cache::L2.prefetch(bytes_of(&later[later.len() - 1]), 0);
    }
    &pixels.row_slice(y)[samples]
}

#[multiversioned]
fn widen<P: Copy + Into<f32>>(pixels: &[P], scale: f32, to: &mut [f32]) {
    for (to, &pixel) in to.iter_mut().zip(pixels) {
        // The scale of a `u8` is 1, and needs no multiply.
        *to = pixel.into() * if size_of::<P>() == 1 { 1.0 } else { scale };
    }
}

/// The largest magnitude below `limit` in the mask. Magnitudes order like their bits, and a maximum
/// of `i32` vectorises where one of `f32` does not.
#[multiversioned]
fn largest_magnitude(row: &[f32], mask: Option<&[u8]>, limit: f32) -> f32 {
    let bits = |pixel: f32, wanted: bool| {
        let counts = wanted & (pixel.abs() < limit);
        pixel.abs().to_bits().cast_signed() & -i32::from(counts)
    };
    let mut largest = 0;
    if let Some(mask) = mask {
        for (&pixel, &wanted) in row.iter().zip(mask) {
            largest = largest.max(bits(pixel, wanted != 0));
        }
    } else {
        for &pixel in row {
            largest = largest.max(bits(pixel, true));
        }
    }
    f32::from_bits(largest.cast_unsigned())
}
