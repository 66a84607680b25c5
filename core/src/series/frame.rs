//! One frame, as pixels or still compressed.

use std::ops::Range;
use std::slice;

use super::CopyJob;
use crate::bitshuffle::Chunk;
use crate::byte_offset::{check_integer, check_room, in_either_dialect};
use crate::element::size_in_bytes;
use crate::error::ensure;
use crate::placement::Operand;
use crate::valid::Valid;
use crate::{AnyBuffer, AnySource, AnyView, Converted, Device, ElementType, Error, Output, Result};

/// A borrowed frame of a series.
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    pub(super) data: Data<'a>,
    pub(super) element: ElementType,
    pub(super) shape: Vec<usize>,
    pub(super) valid: Valid,
}

#[derive(Clone, Debug)]
pub(super) enum Data<'a> {
    Pixels(AnySource<'a>),
    /// One frame of a batch in a device's own memory.
    Part(&'a AnyBuffer, usize),
    ByteOffset(&'a [u8]),
    Bitshuffle(&'a [u8]),
}

impl<'a> Frame<'a> {
    /// An array of any strides, on the host or resident.
    pub fn pixels(pixels: impl Into<AnySource<'a>>) -> Self {
        let pixels = pixels.into();
        Self::new(
            Data::Pixels(pixels.clone()),
            pixels.element(),
            pixels.shape(),
        )
    }

    /// The frame at `index` along the first axis of an array.
    pub fn of_batch(batch: impl Into<AnySource<'a>>, index: usize) -> Result<Self> {
        let batch = batch.into();
        ensure!(
            batch.shape().first().is_some_and(|&count| index < count),
            "an array of shape {:?} has no frame {index}",
            batch.shape()
        );
        Ok(match batch {
            AnySource::Host(view) => Self::pixels(view.index_axis(0, index)),
            AnySource::Resident(buffer) => match buffer.view() {
                Some(view) => Self::pixels(view.index_axis(0, index)),
                None => Self::new(
                    Data::Part(buffer, index),
                    buffer.element(),
                    &buffer.shape()[1..],
                ),
            },
        })
    }

    /// A whole [`byte_offset`](crate::byte_offset) stream of integers, in either dialect.
    pub fn byte_offset(stream: &'a [u8], element: ElementType, shape: &[usize]) -> Self {
        Self::new(Data::ByteOffset(stream), element, shape)
    }

    /// A [`bitshuffle`](crate::bitshuffle) chunk.
    pub fn bitshuffle(chunk: &'a [u8], element: ElementType, shape: &[usize]) -> Self {
        Self::new(Data::Bitshuffle(chunk), element, shape)
    }

    /// Sets the values that the frame's file calls valid. The first good frame's are the default.
    #[must_use]
    pub fn valid(self, valid: Valid) -> Self {
        Self { valid, ..self }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn new(data: Data<'a>, element: ElementType, shape: &[usize]) -> Self {
        Self {
            data,
            element,
            shape: shape.to_vec(),
            valid: Valid::default(),
        }
    }

    pub(super) fn len(&self) -> Result<usize> {
        size_in_bytes(&self.shape, 1)
    }

    /// Finds what is wrong without decoding, so that no memory is spent on a false shape.
    pub(super) fn check_size(&self) -> Result<()> {
        let check_numbers = |item_size| {
            ensure!(
                item_size == self.element.size(),
                "a frame holds numbers, not vectors"
            );
            Ok(())
        };
        match self.data {
            Data::Pixels(ref pixels) => check_numbers(pixels.item_size()),
            Data::Part(batch, _) => check_numbers(batch.item_size()),
            Data::ByteOffset(stream) => {
                check_integer(self.element)?;
                in_either_dialect(|_| check_room(&self.shape, stream.len()))
            }
            Data::Bitshuffle(chunk) => {
                Chunk::parse(chunk, self.len()?, self.element.size()).map(drop)
            }
        }
    }

    pub(super) fn check_like(&self, element: ElementType, shape: &[usize]) -> Result<()> {
        ensure!(
            self.element == element && self.shape == shape,
            "the frame is {} of shape {:?}, but the first one is {element} of shape {shape:?}",
            self.element,
            self.shape
        );
        self.check_size()
    }

    /// The pixels, unless the frame is compressed.
    pub(super) fn plain(&self, device: &Device) -> Result<Option<Converted<'a>>> {
        match self.data {
            Data::Pixels(ref pixels) => {
                Ok(Some(Converted::Borrowed(device.locate(pixels.clone())?)))
            }
            Data::Part(batch, index) => {
                device.check_owns(batch)?;
                let mut frame =
                    AnyBuffer::on_host(device, (self.element, self.element.size()), &self.shape)?;
                let bytes = frame.host_bytes_mut().expect("it is on the host");
                batch.read_bytes(index * bytes.len(), bytes)?;
                Ok(Some(Converted::Owned(frame)))
            }
            Data::ByteOffset(_) | Data::Bitshuffle(_) => Ok(None),
        }
    }

    /// The pixels, packed in the backend's kind of memory.
    pub(super) fn decode(&self, device: &Device) -> Result<Converted<'a>> {
        if matches!(self.data, Data::Part(..)) && !device.is_host() {
            let mut pixels = device.allocate(self.element, &self.shape)?;
            if self.copy_on_device(device, pixels.output(), 0)? {
                return Ok(Converted::Owned(pixels));
            }
        }
        let Some(pixels) = self.plain(device)? else {
            let mut pixels = device.allocate(self.element, &self.shape)?;
            self.expand(device, pixels.output(), 0..self.len()?)?;
            return Ok(Converted::Owned(pixels));
        };
        let is_in_place = match pixels.view() {
            Some(view) => view.is_packed() && device.is_host(),
            None => !device.is_host(),
        };
        if is_in_place {
            return Ok(pixels);
        }
        device.upload_any(pixels.source()).map(Converted::Owned)
    }

    /// Copies a frame that is in the device's own memory to an output there, from element `start`.
    /// Returns false for any other frame, or if the backend declines.
    pub(super) fn copy_on_device(
        &self,
        device: &Device,
        to: Output<'_>,
        start: usize,
    ) -> Result<bool> {
        let (buffer, index) = match self.data {
            Data::Part(batch, index) => (batch, index),
            Data::Pixels(AnySource::Resident(frame)) if self.is_in_device_memory() => (frame, 0),
            _ => return Ok(false),
        };
        device.check_owns(buffer)?;
        let (from, range) = (
            buffer.input(),
            index * self.len()?..(index + 1) * self.len()?,
        );
        match device.backend().copy_frame(CopyJob {
            from,
            range,
            to,
            start,
        }) {
            Err(Error::Unsupported(_)) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Decodes a compressed frame to a range of a contiguous output.
    pub(super) fn expand(
        &self,
        device: &Device,
        mut output: Output<'_>,
        range: Range<usize>,
    ) -> Result<()> {
        match self.data {
            Data::ByteOffset(stream) => {
                let stream = AnyView::from_bytes(ElementType::U8, &[stream.len()], stream)?;
                let stream = device.stage_packed(stream.into())?;
                in_either_dialect(|options| {
                    device.decode_tokens(stream.input(), options, output.reborrow(), range.clone())
                })
            }
            Data::Bitshuffle(chunk) => {
                let chunk = Chunk::parse(chunk, range.len(), self.element.size())?;
                device
                    .decode_chunks(slice::from_ref(&chunk), output, range)?
                    .remove(0)
            }
            Data::Pixels(_) | Data::Part(..) => unreachable!("pixels are copied instead"),
        }
    }
}

impl Operand for Frame<'_> {
    fn is_in_device_memory(&self) -> bool {
        match &self.data {
            Data::Pixels(pixels) => pixels.is_in_device_memory(),
            other => matches!(other, Data::Part(..)),
        }
    }
}
