//! PNG and JPEG.

use std::fs::File;
use std::io::{BufReader, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use image::codecs::png::{PngDecoder, PngEncoder};
use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, RgbImage,
};
use isokern::ndarray::{Array3, ArrayD};
use isokern::{AnyArray, Element, ElementType};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::{colorspace::ColorSpace, options::DecoderOptions};

use super::colour::to_grey;
use super::row_major;

/// The decoders abort if they cannot allocate, so a header that asks for more than this is refused.
const MOST_BYTES: u64 = 4 << 30;

/// Reads an image as grey `u8` or `u16`, turned as its Exif orientation says.
pub fn read(file: BufReader<File>) -> Result<AnyArray> {
    let reader = ImageReader::new(file).with_guessed_format()?;
    let (mut image, orientation) = match reader.format() {
        Some(ImageFormat::Png) => decode_png(reader.into_inner())?,
        Some(ImageFormat::Jpeg) => decode_jpeg(reader.into_inner())?,
        _ => bail!("not a PNG or JPEG file"),
    };
    image.apply_orientation(orientation);

    let channels = usize::from(image.color().channel_count());
    let shape = (image.height() as usize, image.width() as usize, channels);
    to_grey(match image.as_flat_samples_u16() {
        Some(flat) => Array3::from_shape_vec(shape, flat.samples.to_vec())?.into(),
        None => Array3::from_shape_vec(shape, image.into_bytes())?.into(),
    })
}

fn decode_png(file: BufReader<File>) -> Result<(DynamicImage, Orientation)> {
    let mut decoder = PngDecoder::new(file)?;
    check_size(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// Calls the decoder behind `image` directly, because `image` has it make up the pixels of a
/// damaged file. Only the headers are read leniently: cameras bend their rules.
fn decode_jpeg(file: BufReader<File>) -> Result<(DynamicImage, Orientation)> {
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
    check_size(3 * width as u64 * height as u64)?;
    let orientation = decoder
        .exif()
        .and_then(|exif| Orientation::from_exif_chunk(exif));

    decoder.set_options(
        options
            .set_strict_mode(true)
            .jpeg_set_out_colorspace(ColorSpace::RGB),
    );
    let image = RgbImage::from_raw(
        width as u32,
        height as u32,
        decoder.decode().map_err(explain)?,
    );
    let image = image.context("the JPEG has fewer pixels than its size says")?;
    Ok((
        image.into(),
        orientation.unwrap_or(Orientation::NoTransforms),
    ))
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MOST_BYTES,
        "the image has {bytes} bytes of pixels, and the limit is {MOST_BYTES}"
    );
    Ok(())
}

/// Writes a grey PNG, and returns its type. Other types than `u8` and `u16` get the narrower of
/// the two that holds their values.
pub fn write(file: &mut dyn Write, array: &AnyArray) -> Result<ElementType> {
    let &[height @ (1..), width @ (1..)] = array.shape() else {
        bail!(
            "PNG cannot hold an array of shape {:?}: write .npy",
            array.shape()
        );
    };
    let size = |len| u32::try_from(len).context("the array is too large for PNG: write .npy");
    let (width, height) = (size(width)?, size(height)?);
    let words = to_words(array)?;
    let encoder = PngEncoder::new(file);
    if array.element() == ElementType::U16 || words.iter().any(|&word| word > u8::MAX.into()) {
        encoder.write_image(
            bytemuck::cast_slice(&words),
            width,
            height,
            ExtendedColorType::L16,
        )?;
        return Ok(ElementType::U16);
    }
    let bytes: Vec<u8> = words.iter().map(|&word| word as u8).collect();
    encoder.write_image(&bytes, width, height, ExtendedColorType::L8)?;
    Ok(ElementType::U8)
}

/// The values of a 2-D array in row-major order, if each is exactly a `u16`.
fn to_words(array: &AnyArray) -> Result<Vec<u16>> {
    fn narrow<T: Element>(array: &ArrayD<T>, exact: impl Fn(T) -> Option<u16>) -> Result<Vec<u16>> {
        let values = row_major(array);
        if let Some(index) = values.iter().position(|&value| exact(value).is_none()) {
            let (y, x, value) = (
                index / array.shape()[1],
                index % array.shape()[1],
                values[index],
            );
            bail!(
                "PNG holds whole numbers from 0 to 65535, but row {y}, column {x} is {value}: \
                 write .npy or .tif"
            );
        }
        Ok(values
            .iter()
            .map(|&value| exact(value).unwrap_or(0))
            .collect())
    }
    fn integers<T: Element + TryInto<u16>>(array: &ArrayD<T>) -> Result<Vec<u16>> {
        narrow(array, |value| value.try_into().ok())
    }
    fn floats<T: Element + Into<f64>>(array: &ArrayD<T>) -> Result<Vec<u16>> {
        narrow(array, |value| {
            Some(value.into() as u16).filter(|&word| f64::from(word) == value.into())
        })
    }
    match array {
        AnyArray::U8(array) => integers(array),
        AnyArray::I8(array) => integers(array),
        AnyArray::U16(array) => integers(array),
        AnyArray::I16(array) => integers(array),
        AnyArray::U32(array) => integers(array),
        AnyArray::I32(array) => integers(array),
        AnyArray::U64(array) => integers(array),
        AnyArray::I64(array) => integers(array),
        AnyArray::F16(array) => floats(array),
        AnyArray::F32(array) => floats(array),
        AnyArray::F64(array) => floats(array),
    }
}
