//! The calls, and their checks.

use ndarray::{Dimension, IntoDimension, Ix1, IxDyn};

use super::job::Encoded;
use super::options::check_integer;
use super::{DecodeJob, DecodeOptions, Decoded, EncodeJob, EncodeOptions};
use crate::reduce::unravel;
use crate::stage::Staged;
use crate::{
    AsInput, AsOutput, Buffer, Device, Element, Error, Input, Item, Output, Result, Source, Target,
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
        let dim = shape.into_dimension();
        check_room(dim.slice(), bytes.source().raw_dim().size())?;
        let mut output = self.allocate(dim)?;
        self.decode_byte_offset_into(bytes, options, &mut output)?;
        Ok(output)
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
        let element = options.element_for(O::Item::TYPE)?;
        let staged = self.stage_contiguous(bytes.source())?;
        self.fill_contiguous(output.target(), |output| {
            let (bytes, pixels) = (staged.input(), output.len());
            let decoded = if bytes.is_empty() || output.is_empty() {
                Decoded::default()
            } else {
                self.backend().decode_byte_offset(DecodeJob {
                    bytes,
                    output,
                    element,
                    dialect: options.dialect.of(element),
                })?
            };
            decoded.check(pixels, bytes.len())
        })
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
        check_integer(A::Item::TYPE)?;
        let pixels = pixels.source();
        let dim = pixels.raw_dim();
        self.encode_tokens(self.stage_contiguous(pixels)?.input(), dim.slice(), options)
    }

    fn encode_tokens(
        &self,
        pixels: Input<'_>,
        shape: &[usize],
        options: &EncodeOptions,
    ) -> Result<Buffer<u8, Ix1>> {
        if pixels.is_empty() {
            return self.allocate(Ix1(0));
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

    /// Like [`stage`](Self::stage), leaving no gap between rows, since tokens run across them.
    fn stage_contiguous<'a, T: Item, D: Dimension>(
        &self,
        source: Source<'a, T, D>,
    ) -> Result<Staged<'a, T, D>> {
        match source {
            Source::Host(view) if !view.is_standard_layout() => {
                self.upload(&view).map(Staged::Copied)
            }
            _ => self.stage(source),
        }
    }

    /// Like [`fill`](Self::fill), leaving no gap between rows.
    fn fill_contiguous<T: Item, D: Dimension, R>(
        &self,
        target: Target<'_, T, D>,
        run: impl FnOnce(Output<'_>) -> Result<R>,
    ) -> Result<R> {
        match target {
            Target::Host(mut view) if !view.is_standard_layout() => {
                let mut packed = self.allocate(view.raw_dim())?;
                let result = run(packed.output())?;
                packed.read(&mut view)?;
                Ok(result)
            }
            _ => self.fill(target, run),
        }
    }
}

/// Refuses a shape with more pixels than the stream has bytes, before memory is spent on it.
fn check_room(shape: &[usize], bytes: usize) -> Result<()> {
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
