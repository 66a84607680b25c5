//! What a backend is asked to do.

use std::ops::Range;

use super::Dialect;
use crate::{AnyBuffer, Device, ElementType, Error, Input, Output, Result};

/// Decodes tokens until the output is full or the stream has no further whole token.
///
/// Neither is an error here: the backend returns a [`Decoded`], and core compares the counts. The
/// bytes are arbitrary. Both operands are contiguous, and neither is empty.
#[derive(Debug)]
pub struct DecodeJob<'a> {
    pub(super) bytes: Input<'a>,
    pub(super) output: Output<'a>,
    pub(super) range: Range<usize>,
    pub(super) element: ElementType,
    pub(super) dialect: Dialect,
}

impl<'a> DecodeJob<'a> {
    /// The stream, as `u8`. It starts with a token.
    pub fn bytes(&self) -> Input<'a> {
        self.bytes
    }

    /// The pixels to fill, of type [`element`](Self::element) or `f32`.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }

    /// The pixels of the output to fill: all of them, unless the backend supports
    /// [`Feature::Batches`](crate::Feature::Batches) and the output holds a series of frames.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The integer type to which the running value is cut.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The stream's dialect. It is never [`Dialect::Cbflib`] for a 64-bit element.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }
}

/// How far a [`DecodeJob`] got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decoded {
    /// The number of pixels written.
    pub pixels: usize,
    /// The total length of their tokens.
    pub bytes: usize,
}

impl Decoded {
    /// Checks that decoding stopped at the end of both the image and the stream.
    pub(super) fn check(self, pixels: usize, bytes: usize) -> Result<()> {
        if self.pixels < pixels {
            let cut = if self.bytes < bytes {
                " and is cut inside a token"
            } else {
                ""
            };
            return Err(Error::Truncated(format!(
                "the byte-offset stream of {bytes} bytes holds {} of {pixels} pixels{cut}",
                self.pixels
            )));
        }
        if self.bytes < bytes {
            return Err(Error::Corrupt(format!(
                "the byte-offset stream has {bytes} bytes, but its {pixels} pixels end after {}",
                self.bytes
            )));
        }
        Ok(())
    }
}

/// Encodes pixels: measure their tokens, [`reserve`](Self::reserve) that many bytes, and fill them.
#[derive(Debug)]
pub struct EncodeJob<'a> {
    pub(super) pixels: Input<'a>,
    pub(super) dialect: Dialect,
    pub(super) device: &'a Device,
    pub(super) encoded: &'a mut Encoded,
}

/// What an [`EncodeJob`] leaves behind.
#[derive(Debug, Default)]
pub(super) struct Encoded {
    pub(super) bytes: Option<AnyBuffer>,
    pub(super) first_ambiguous: Option<usize>,
}

impl<'a> EncodeJob<'a> {
    /// The pixels: integers, contiguous, and at least one.
    pub fn pixels(&self) -> Input<'a> {
        self.pixels
    }

    /// The dialect to write. It is never [`Dialect::Cbflib`] for a 64-bit element.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Notes the row-major index of a pixel whose delta is −2³¹.
    ///
    /// The backend must report the first such pixel, and may report later ones, in any order.
    pub fn report_ambiguous(&mut self, pixel: usize) {
        let first = self.encoded.first_ambiguous.get_or_insert(pixel);
        *first = pixel.min(*first);
    }

    /// Makes the stream, one row of `len` bytes, for the backend to fill.
    pub fn reserve(&mut self, len: usize) -> Result<Output<'_>> {
        let bytes = self.device.allocate(ElementType::U8, &[len])?;
        Ok(self.encoded.bytes.insert(bytes).output())
    }
}
