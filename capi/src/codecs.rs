//! Byte offset and bitshuffle-LZ4.

use isokern::byte_offset::{DecodeOptions, EncodeOptions};
use isokern::{AnyView, ElementType, Result};

use crate::argument::{Growable, List, Options, Out, Text};
use crate::device::{Device, on};
use crate::status::{Status, call};
use crate::tensor::{Buffer, Dtype, Tensor, input, produce, shape_of};

/// The options of the byte-offset calls.
#[repr(C)]
pub struct ByteOffsetOptions {
    pub size: usize,
    /// How a 32-bit delta of -2^31 is spelled: "specification" or "cbflib". By default it is
    /// decoded as the first, and encoding it is an error.
    pub dialect: Text,
    /// The type that was encoded, if the output is to have another.
    pub stored: Dtype,
    /// Must be 0.
    pub reserved: u32,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for ByteOffsetOptions {
    const KNOWN_BYTES: usize = std::mem::offset_of!(Self, reserved);
}

/// Decodes the compression of CBF files. `bytes` is an array of bytes, which may be resident.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_decode_byte_offset(
    device: Option<&Device>,
    bytes: Option<&Tensor>,
    dtype: Dtype,
    ndim: i32,
    shape: List<i64>,
    options: Options<ByteOffsetOptions>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        produce(out, result, &[bytes], |out| {
            let given = options.get()?;
            let mut options = DecodeOptions::default();
            options.dialect = given.dialect.parse()?.unwrap_or_default();
            options.element = given.stored.optional()?;
            let (bytes, shape) = (input(bytes, "bytes")?, shape_of(ndim, shape)?);
            on(device)?.decode_byte_offset_any(bytes, dtype.element()?, &shape, &options, out)
        })
    })
}

/// Encodes integers with the compression of CBF files, as a new buffer of bytes.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_encode_byte_offset(
    device: Option<&Device>,
    pixels: Option<&Tensor>,
    options: Options<ByteOffsetOptions>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        result.give("result", || {
            let dialect = options.get()?.dialect.parse()?;
            let options = EncodeOptions::default()
                .portable(dialect.is_none())
                .dialect(dialect.unwrap_or_default());
            let pixels = input(pixels, "pixels")?;
            on(device)?
                .encode_byte_offset_any(pixels, &options)
                .map(Buffer::new)
        })
    })
}

/// Decodes `count` chunks of HDF5's filter 32008, each an array of bytes. One chunk is the whole
/// shape, and several fill its leading axes.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_decode_bitshuffle(
    device: Option<&Device>,
    chunks: List<Tensor>,
    count: usize,
    dtype: Dtype,
    ndim: i32,
    shape: List<i64>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        let chunks = chunks.get(count, "chunks");
        let inputs: Vec<_> = chunks.iter().copied().flatten().map(Some).collect();
        produce(out, result, &inputs, |out| {
            let chunks = (chunks?.iter().map(Tensor::source)).collect::<Result<Vec<_>>>()?;
            let shape = shape_of(ndim, shape)?;
            on(device)?.decode_bitshuffle_any(&chunks, dtype.element()?, &shape, out)
        })
    })
}

/// Encodes a frame as a chunk that HDF5's filter 32008 reads: a new buffer of bytes on the host.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_encode_bitshuffle(
    device: Option<&Device>,
    frame: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        result.give("result", || {
            let chunk = on(device)?.encode_bitshuffle_any(input(frame, "frame")?)?;
            Buffer::copy_of(AnyView::from_bytes(
                ElementType::U8,
                &[chunk.len()],
                &chunk,
            )?)
        })
    })
}
