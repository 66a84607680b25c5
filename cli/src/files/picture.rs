//! PNG and JPEG.

use std::fs::File;
use std::io::{BufReader, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use image::codecs::png::{PngDecoder, PngEncoder};
use image::metadata::Orientation;
use image::{ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};
use isokern::ndarray::Array3;
use isokern::{AnyArray, Element, ElementType, with_array};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::{colorspace::ColorSpace, options::DecoderOptions};

use super::pixels::{to_grey, turn};
use crate::convert;

/// The decoders abort if they cannot allocate, so a header that asks for more than this is refused.
const MOST_BYTES: u128 = 4 << 30;

/// Reads an image as grey `u8` or `u16`, turned as its Exif orientation says.
pub fn read(file: BufReader<File>) -> Result<AnyArray> {
    let reader = ImageReader::new(file).with_guessed_format()?;
    let (samples, orientation) = match reader.format() {
        Some(ImageFormat::Png) => decode_png(reader.into_inner())?,
        Some(ImageFormat::Jpeg) => decode_jpeg(reader.into_inner())?,
        _ => bail!("not a PNG or JPEG file"),
    };
    Ok(turn(to_grey(samples)?, orientation))
}

fn decode_png(file: BufReader<File>) -> Result<(AnyArray, Orientation)> {
    let mut decoder = PngDecoder::new(file)?;
    let (orientation, colour) = (decoder.orientation()?, decoder.color_type());
    let (width, height) = decoder.dimensions();
    let shape = [height, width, colour.channel_count().into()].map(|len| len as usize);
    let decode = |bytes: &mut [u8]| Ok(decoder.read_image(bytes)?);
    let samples = match colour.bytes_per_pixel() / colour.channel_count() {
        1 => samples::<u8>(shape, decode),
        _ => samples::<u16>(shape, decode),
    };
    Ok((samples?, orientation))
}

/// Calls the decoder behind `image` directly, because `image` has it make up the pixels of a
/// damaged file. Only the headers are read leniently: cameras bend their rules.
fn decode_jpeg(file: BufReader<File>) -> Result<(AnyArray, Orientation)> {
    let explain = |error: DecodeErrors| {
        if error.is_recoverable_eof() {
            anyhow!("the file is cut short")
        } else {
            anyhow!("the JPEG is damaged: {error}")
        }
    };
    let options = DecoderOptions::default()
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(file, options.set_strict_mode(false));
    decoder.decode_headers().map_err(explain)?;
    let (width, height) = decoder.dimensions().context("the JPEG has no size")?;
    let orientation = decoder
        .exif()
        .and_then(|exif| Orientation::from_exif_chunk(exif));

    // The Y of YCbCr is already the grey.
    let colours = match decoder.input_colorspace() {
        Some(ColorSpace::Luma | ColorSpace::YCbCr) => ColorSpace::Luma,
        _ => ColorSpace::RGB,
    };
    decoder.set_options(
        options
            .set_strict_mode(true)
            .jpeg_set_out_colorspace(colours),
    );
    let shape = [height, width, colours.num_components()];
    let samples = samples::<u8>(shape, |bytes| decoder.decode_into(bytes).map_err(explain))?;
    Ok((samples, orientation.unwrap_or(Orientation::NoTransforms)))
}

/// Has `decode` fill the bytes of a new array of rows, columns and channels.
fn samples<T: Element>(
    shape: [usize; 3],
    decode: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<AnyArray> {
    let bytes = (shape.iter()).fold(size_of::<T>() as u128, |bytes, &len| bytes * len as u128);
    ensure!(
        bytes <= MOST_BYTES,
        "the image has {bytes} bytes of pixels, and the limit is {MOST_BYTES}"
    );
    let mut samples = isokern::zeroed::<T>(usize::try_from(bytes)? / size_of::<T>())?;
    decode(cast_slice_mut(&mut samples))?;
    Ok(Array3::from_shape_vec(shape, samples)?.into())
}

/// Writes a grey PNG, and returns its type. Other types than `u8` and `u16` get the narrower of
/// the two that holds their values.
pub fn write(file: &mut dyn Write, array: &AnyArray) -> Result<ElementType> {
    const RULE: &str = "PNG holds whole numbers from 0 to 65535 (.npy and .tif hold any)";

    match array {
        AnyArray::U8(bytes) => {
            let pixels = convert::row_major(bytes)?;
            encode(file, array.shape(), &pixels, ExtendedColorType::L8)?;
        }
        AnyArray::U16(words) => {
            let pixels = convert::row_major(words)?;
            encode(
                file,
                array.shape(),
                cast_slice(&pixels),
                ExtendedColorType::L16,
            )?;
        }
        _ => {
            let narrow = with_array!(array, array => match convert::exactly::<_, u8>(array, RULE) {
                Ok(bytes) => bytes.into(),
                Err(_) => convert::exactly::<_, u16>(array, RULE)?.into(),
            });
            return write(file, &narrow);
        }
    }
    Ok(array.element())
}

/// Writes the row-major pixels of an array of this shape as a PNG.
pub fn encode(
    file: &mut dyn Write,
    shape: &[usize],
    pixels: &[u8],
    colour: ExtendedColorType,
) -> Result<()> {
    let &[height @ (1..), width @ (1..)] = shape else {
        bail!("PNG cannot hold an array of shape {shape:?}: write .npy");
    };
    let size = |len| u32::try_from(len).context("the array is too large for PNG: write .npy");
    Ok(PngEncoder::new(file).write_image(pixels, size(width)?, size(height)?, colour)?)
}
