//! One array of a file: its checksum and its pixels.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use bytemuck::cast_slice_mut;
use isokern_core::byte_offset::in_either_dialect;
use isokern_core::{
    AnyArray, AnyBuffer, AnyTarget, AnyView, AsInput, AsOutput, Buffer, Device, Element,
    ElementType, Error, Result, Threads, zeroed,
};
use isokern_host::strided::copy_bytes;
use ndarray::IxDyn;

use crate::format::{Compression, Format};
use crate::layout::check_data_size;
use crate::md5::{self, Digest, Prefix};
use crate::mime::Fields;

/// From this size up, hashing takes long enough to pay for waking a thread to decode meanwhile.
const OVERLAP_BYTES: usize = 256 << 10;

const MADE: &str = "a call without an output makes a buffer";

/// One array of a [`Cbf`](crate::Cbf) file, still encoded.
///
/// Decoding it is an [`Error::Corrupt`] if its MD5 is wrong, or if its bytes are not exactly the
/// pixels of its shape in either [`Dialect`](isokern_core::byte_offset::Dialect).
pub struct Section<'a> {
    format: Format,
    pub(crate) data: Cow<'a, [u8]>,
    /// The digest to check, in base64.
    pub(crate) md5: Option<&'a str>,
    /// The start of the data, if it was hashed while the file was read.
    pub(crate) hashed: Prefix,
}

impl<'a> Section<'a> {
    pub(crate) fn new(
        format: Format,
        fields: &'a Fields,
        encoded: &'a [u8],
        check_md5: bool,
    ) -> Result<Self> {
        let data = data(fields, encoded)?;
        format.check_sizes(data.len(), fields.number("X-Binary-Number-of-Elements")?)?;
        let md5 = fields.md5().filter(|_| check_md5);
        Ok(Self {
            format,
            data,
            md5,
            hashed: Prefix::EMPTY,
        })
    }

    /// The type of the pixels.
    pub fn element(&self) -> ElementType {
        self.format.element
    }

    /// The length of each axis, slowest first. A third dimension of 1 is left out.
    pub fn shape(&self) -> &[usize] {
        &self.format.shape
    }

    /// The compressed bytes, if the array is of integers in byte-offset compression.
    pub fn byte_offset_stream(&self) -> Option<&[u8]> {
        let Format {
            compression,
            element,
            ..
        } = self.format;
        (compression == Compression::ByteOffset && !element.is_float()).then_some(&self.data)
    }

    /// Decodes the pixels to a host array of their own type.
    pub fn read(&self, device: &Device) -> Result<AnyArray> {
        self.decode_any(device, None)?.expect(MADE).into_array()
    }

    /// Decodes the pixels, which must be of type `T`, and leaves them on the device.
    pub fn decode<T: Element>(&self, device: &Device) -> Result<Buffer<T, IxDyn>> {
        self.check_type(T::TYPE)?;
        self.decode_any(device, None)?.expect(MADE).into_typed()
    }

    /// Like [`decode`](Self::decode), into an existing array of the same type and shape.
    pub fn decode_into<O>(&self, device: &Device, output: &mut O) -> Result<()>
    where
        O: AsOutput<Item: Element> + ?Sized,
    {
        self.decode_any(device, Some(output.target().into()))
            .map(drop)
    }

    /// Decodes the pixels into `out`, or without one to a new buffer of their own type.
    pub fn decode_any(
        &self,
        device: &Device,
        mut out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        let (element, shape) = (self.element(), self.shape());
        if let Some(out) = &out {
            self.check_type(out.element())?;
            if out.shape() != shape {
                return Err(Error::Invalid(format!(
                    "the output has shape {:?}, but the array has shape {shape:?}",
                    out.shape()
                )));
            }
        }
        self.verified(device, || {
            let mut out = out.as_mut().map(AnyTarget::reborrow);
            let Some(stream) = self.byte_offset_stream() else {
                return self.unpack(device, out);
            };
            in_either_dialect(|options| {
                let out = out.as_mut().map(AnyTarget::reborrow);
                device.decode_byte_offset_any(stream.source().into(), element, shape, options, out)
            })
        })
    }

    /// Runs `decode` while another thread checks the MD5, whose error comes first.
    fn verified(
        &self,
        device: &Device,
        mut decode: impl FnMut() -> Result<Option<AnyBuffer>> + Send,
    ) -> Result<Option<AnyBuffer>> {
        if self.md5.is_none() {
            return decode();
        }
        let threads = match self.data.len() < OVERLAP_BYTES {
            true => Threads::CALLER,
            false => device.threads(),
        };
        let mut check = || (self.check_digest(self.hashed.digest(&self.data))).map(|()| None);
        // The hash takes longer, so the caller starts on it.
        let steps: [&mut (dyn FnMut() -> _ + Send); 2] = [&mut check, &mut decode];
        let outcomes = threads.map(steps.into_iter(), |step| step());
        outcomes.into_iter().try_fold(None, |_, outcome| outcome)
    }

    pub(crate) fn check_digest(&self, digest: Digest) -> Result<()> {
        let actual = STANDARD.encode(digest);
        match self.md5 {
            Some(stated) if stated.trim_end_matches('=') != actual.trim_end_matches('=') => {
                Err(Error::Corrupt(format!(
                    "the data is corrupt: its MD5 is {actual}, but the file says {stated}"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Decodes an array that is uncompressed, or of floats, by way of host memory.
    fn unpack(&self, device: &Device, out: Option<AnyTarget<'_>>) -> Result<Option<AnyBuffer>> {
        let (element, shape) = (self.element(), self.shape());
        let size = shape.iter().product::<usize>() * element.size();
        let mut aligned = zeroed::<u64>(size.div_ceil(8))?;
        let bytes = &mut cast_slice_mut::<_, u8>(&mut aligned)[..size];
        match self.format.compression {
            Compression::None { big_endian } => {
                bytes.copy_from_slice(&self.data);
                if big_endian != cfg!(target_endian = "big") {
                    (bytes.chunks_exact_mut(element.size())).for_each(<[u8]>::reverse);
                }
            }
            // CBFlib compresses the bits of floats as integers of the same size.
            Compression::ByteOffset => in_either_dialect(|options| {
                let bits: AnyTarget<'_> = match element.size() {
                    2 => cast_slice_mut::<_, i16>(bytes).target().into(),
                    4 => cast_slice_mut::<_, i32>(bytes).target().into(),
                    _ => cast_slice_mut::<_, i64>(bytes).target().into(),
                };
                let (stream, shape) = (self.data.source().into(), [bits.len()]);
                (device.decode_byte_offset_any(stream, bits.element(), &shape, options, Some(bits)))
                    .map(drop)
            })?,
        }
        let pixels = AnyView::from_bytes(element, shape, bytes)?;
        match out {
            None => return device.upload_any(pixels.into()).map(Some),
            Some(AnyTarget::Host(out)) => {
                copy_bytes(device.threads(), out.into_bytes(), pixels.bytes()?)
            }
            Some(AnyTarget::Resident(out)) => out.write(&pixels)?,
        }
        Ok(None)
    }

    fn check_type(&self, wanted: ElementType) -> Result<()> {
        match self.format.element {
            element if element == wanted => Ok(()),
            element => Err(Error::Invalid(format!(
                "the array holds {element}, not {wanted}"
            ))),
        }
    }
}

/// Checks the MD5s of many arrays at once on this thread, which is several times faster than one
/// by one. An array that has none, or whose file was told not to check it, passes.
pub fn check_md5s(arrays: &[&Section<'_>]) -> Vec<Result<()>> {
    let hashed = arrays.iter().filter(|array| array.md5.is_some());
    let messages: Vec<_> = hashed.map(|array| &*array.data).collect();
    let mut digests = messages.chunks(md5::LANES).flat_map(md5::digests);
    let mut check = |array: &Section<'_>| match array.md5.and_then(|_| digests.next()) {
        Some(digest) => array.check_digest(digest),
        None => Ok(()),
    };
    arrays.iter().map(|array| check(array)).collect()
}

impl fmt::Debug for Section<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Section<{}>{:?}",
            self.format.element, self.format.shape
        )
    }
}

/// Undoes the transfer encoding.
fn data<'a>(fields: &Fields, encoded: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    let Some(encoding) = fields.text_encoding() else {
        return Ok(encoded.into());
    };
    if !encoding.eq_ignore_ascii_case("base64") {
        return Err(Error::UnsupportedCompression(format!(
            "{encoding} transfer encoding"
        )));
    }
    let digits: Vec<u8> = (encoded.iter().copied())
        .filter(|byte| !byte.is_ascii_whitespace())
        .take_while(|byte| !b"=-;".contains(byte))
        .collect();
    let size = fields.size()?;
    check_data_size(digits.len() * 3 / 4, size)?;
    let mut data = (STANDARD_NO_PAD.decode(digits))
        .map_err(|cause| Error::Corrupt(format!("the base64 data is corrupt: {cause}")))?;
    data.truncate(size);
    Ok(data.into())
}
