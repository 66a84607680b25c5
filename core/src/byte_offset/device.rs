//! The calls, and their checks.

use std::ops::Range;

use ndarray::{Dimension, IntoDimension, Ix1, IxDyn};

use super::job::Encoded;
use super::options::check_integer;
use super::{DecodeJob, DecodeOptions, Decoded, EncodeJob, EncodeOptions};
use crate::error::ensure;
use crate::reduce::unravel;
use crate::{
    AnyBuffer, AnySource, AnyTarget, AsInput, AsOutput, Buffer, Device, Element, ElementType,
    Error, Input, Item, Output, Result,
};

impl Device {
    /// Decodes a [`byte_offset`](super) stream to pixels of type `T`: any integer type, or `f32`
    /// for a stream of `i32`.
    ///
    /// A stream that is too short for the shape is an [`Error::Truncated`], and one that is too
    /// long is an [`Error::Corrupt`].
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::ndarray::array;
    ///
    /// let frame = device.decode_byte_offset::<i32, _>(&[1, 1, 1, 1], (2, 2))?;
    /// assert_eq!(frame.into_array()?, array![[1, 2], [3, 4]]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn decode_byte_offset<T: Element, S: IntoDimension>(
        &self,
        bytes: &(impl AsInput<Item = u8> + ?Sized),
        shape: S,
    ) -> Result<Buffer<T, S::Dim>> {
        self.decode_byte_offset_with(bytes, shape, &DecodeOptions::default())
    }

    /// Like [`decode_byte_offset`](Self::decode_byte_offset), with a dialect or an encoded type.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::{ElementType, byte_offset::DecodeOptions};
    ///
    /// let options = DecodeOptions::default().element(ElementType::U16);
    /// let pixels = device.decode_byte_offset_with::<f32, _>(&[0x00, 0xff], 2, &options)?;
    /// assert_eq!(pixels.to_vec()?, [0.0, 65535.0]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn decode_byte_offset_with<T: Element, S: IntoDimension>(
        &self,
        bytes: &(impl AsInput<Item = u8> + ?Sized),
        shape: S,
        options: &DecodeOptions,
    ) -> Result<Buffer<T, S::Dim>> {
        let (bytes, shape) = (bytes.source().into(), shape.into_dimension());
        let frame = self.decode_byte_offset_any(bytes, T::TYPE, shape.slice(), options, None)?;
        Buffer::made(frame)
    }

    /// Like [`decode_byte_offset_with`](Self::decode_byte_offset_with), into an existing array.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let mut pixels = [0u16; 2];
    /// device.decode_byte_offset_into(&[0x00, 0xff], &Default::default(), &mut pixels)?;
    /// assert_eq!(pixels, [0, 65535]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn decode_byte_offset_into<O: AsOutput<Item: Element> + ?Sized>(
        &self,
        bytes: &(impl AsInput<Item = u8> + ?Sized),
        options: &DecodeOptions,
        output: &mut O,
    ) -> Result<()> {
        let (bytes, shape) = (bytes.source().into(), output.source().raw_dim());
        let output = Some(output.target().into());
        self.decode_byte_offset_any(bytes, O::Item::TYPE, shape.slice(), options, output)
            .map(drop)
    }

    /// [`decode_byte_offset_with`](Self::decode_byte_offset_with) for any type of output. The
    /// stream is `u8`, or `i8` as fabio and silx have it.
    pub fn decode_byte_offset_any(
        &self,
        bytes: AnySource<'_>,
        element: ElementType,
        shape: &[usize],
        options: &DecodeOptions,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        self.call(&[&bytes, &out]).run(|device| {
            check_bytes(&bytes)?;
            if out.is_none() {
                check_room(shape, bytes.len())?;
            }
            options.element_for(element)?;
            let bytes = device.stage_packed(bytes)?;
            device.produce(out, element, shape, |out| {
                device.fill_packed(out, |output| {
                    let range = 0..output.len();
                    device.decode_tokens(bytes.input(), options, output, range)
                })
            })
        })
    }

    /// Decodes a stream to a range of `output`, which it must fill exactly.
    pub(crate) fn decode_tokens(
        &self,
        bytes: Input<'_>,
        options: &DecodeOptions,
        output: Output<'_>,
        range: Range<usize>,
    ) -> Result<()> {
        let (element, pixels) = (options.element_for(output.element())?, range.len());
        let decoded = if bytes.is_empty() || range.is_empty() {
            Decoded::default()
        } else {
            self.backend().decode_byte_offset(DecodeJob {
                bytes,
                output,
                range,
                element,
                dialect: options.dialect.of(element),
            })?
        };
        decoded.check(pixels, bytes.len())
    }

    /// Encodes integer pixels as a [`byte_offset`](super) stream, in the specification's dialect.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let bytes = device.encode_byte_offset(&[5, 4, 260])?;
    /// assert_eq!(bytes.to_vec()?, [0x05, 0xff, 0x80, 0x00, 0x01]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn encode_byte_offset<A: AsInput<Item: Element> + ?Sized>(
        &self,
        pixels: &A,
    ) -> Result<Buffer<u8, Ix1>> {
        self.encode_byte_offset_with(pixels, &EncodeOptions::default())
    }

    /// Like [`encode_byte_offset`](Self::encode_byte_offset), with a dialect.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let options = isokern_core::byte_offset::EncodeOptions::default().portable(true);
    /// let error = device.encode_byte_offset_with(&[7, 0, i32::MIN], &options).unwrap_err();
    /// assert!(error.to_string().starts_with("pixel [2] "));
    /// ```
    pub fn encode_byte_offset_with<A: AsInput<Item: Element> + ?Sized>(
        &self,
        pixels: &A,
        options: &EncodeOptions,
    ) -> Result<Buffer<u8, Ix1>> {
        self.encode_byte_offset_any(pixels.source().into(), options)?
            .into_typed()
    }

    /// [`encode_byte_offset_with`](Self::encode_byte_offset_with) for any integer type.
    pub fn encode_byte_offset_any(
        &self,
        pixels: AnySource<'_>,
        options: &EncodeOptions,
    ) -> Result<AnyBuffer> {
        check_integer(pixels.element())?;
        self.call(&[&pixels]).run(|device| {
            let staged = device.stage_packed(pixels.clone())?;
            device.encode_tokens(staged.input(), pixels.shape(), options)
        })
    }

    fn encode_tokens(
        &self,
        pixels: Input<'_>,
        shape: &[usize],
        options: &EncodeOptions,
    ) -> Result<AnyBuffer> {
        if pixels.is_empty() {
            return self.allocate(ElementType::U8, &[0]);
        }
        let mut encoded = Encoded::default();
        self.backend().encode_byte_offset(EncodeJob {
            pixels,
            dialect: options.dialect.of(pixels.element()),
            device: self,
            encoded: &mut encoded,
        })?;
        match encoded.first_ambiguous {
            Some(pixel) if options.portable && pixels.item_size() == 4 => {
                Err(ambiguous(pixel, shape))
            }
            _ => (encoded.bytes)
                .ok_or_else(|| Error::Driver("the backend reserved no stream".into())),
        }
    }
}

/// Checks that a compressed stream is an array of bytes, of either sign.
pub(crate) fn check_bytes(stream: &AnySource<'_>) -> Result<()> {
    ensure!(
        stream.item_size() == 1,
        "compressed data must be bytes, not {}",
        stream.element()
    );
    Ok(())
}

/// Refuses a shape with more pixels than the stream has bytes, before memory is spent on it.
pub(crate) fn check_room(shape: &[usize], bytes: usize) -> Result<()> {
    let pixels = (shape.iter()).fold(1u128, |pixels, &len| pixels.saturating_mul(len as u128));
    if pixels > bytes as u128 {
        return Err(Error::Truncated(format!(
            "the byte-offset stream of {bytes} bytes cannot hold the {pixels} pixels of shape {shape:?}"
        )));
    }
    Ok(())
}

fn ambiguous(pixel: usize, shape: &[usize]) -> Error {
    let index = unravel(pixel, &IxDyn(shape));
    Error::Invalid(format!(
        "pixel {:?} has the delta {}, which CBF programs spell in two incompatible ways: choose a dialect",
        index.slice(),
        i32::MIN
    ))
}
