//! PNG and JPEG.

use std::fs::File;
use std::io::{BufReader, Write};

use anyhow::{Context, Result, bail, ensure};
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageReader};
use isokern::ndarray::{Array3, ArrayD};
use isokern::{AnyArray, Element, ElementType};

use super::colour::to_grey;
use super::row_major;

/// The decoder aborts if it cannot allocate, so a header that asks for more than this is refused.
const MOST_BYTES: u64 = 4 << 30;

/// Reads an image as grey `u8` or `u16`, turned as its Exif orientation says.
pub fn read(file: BufReader<File>) -> Result<AnyArray> {
    let reader = ImageReader::new(file).with_guessed_format()?;
    ensure!(reader.format().is_some(), "not a PNG or JPEG file");
    let mut decoder = reader.into_decoder()?;
    let bytes = decoder.total_bytes();
    ensure!(
        bytes <= MOST_BYTES,
        "the image has {bytes} bytes of pixels, and the limit is {MOST_BYTES}"
    );
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);

    let channels = usize::from(image.color().channel_count());
    let shape = (image.height() as usize, image.width() as usize, channels);
    to_grey(match image.as_flat_samples_u16() {
        Some(flat) => Array3::from_shape_vec(shape, flat.samples.to_vec())?.into(),
        None => Array3::from_shape_vec(shape, image.into_bytes())?.into(),
    })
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
