//! PNG and JPEG.

use std::io::{Cursor, ErrorKind, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use image::codecs::png::{PngDecoder, PngEncoder};
use image::metadata::Orientation;
use image::{ExtendedColorType, ImageDecoder, ImageEncoder, ImageError};
use isokern::{AnyArray, Conversion, ElementType};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};
use zune_jpeg::{JpegDecoder, SampleRatios};

use super::array::{Layout, Loaded, converted, with_bytes};
use super::pixels::{Colour, keep_channels, shown};

/// The decoders abort if they cannot allocate, so a header that asks for more than this is refused.
const MOST_BYTES: u128 = 4 << 30;

/// Reads `u8` or `u16`, turned as the Exif orientation says.
pub fn read_png(file: &[u8], colour: Colour) -> Result<Loaded> {
    let explain = |error: ImageError| match error {
        ImageError::IoError(io) if io.kind() == ErrorKind::UnexpectedEof => {
            anyhow!("the file is cut short")
        }
        other => other.into(),
    };
    let mut decoder = PngDecoder::new(Cursor::new(file)).map_err(explain)?;
    let (orientation, kind) = (decoder.orientation()?, decoder.color_type());
    let (width, height) = decoder.dimensions();
    let shape = [height, width, kind.channel_count().into()].map(|len| len as usize);
    let element = match kind.bytes_per_pixel() / kind.channel_count() {
        1 => ElementType::U8,
        _ => ElementType::U16,
    };
    let decode = |bytes: &mut [u8]| decoder.read_image(bytes).map_err(explain);
    shown(layout(element, shape)?.filled(decode)?, orientation, colour)
}

/// Calls the decoder behind `image` directly, because `image` has it make up the pixels of a
/// damaged file. Only the headers are read leniently: cameras bend their rules.
pub fn read_jpeg(file: &[u8], colour: Colour) -> Result<Loaded> {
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
    let mut decoder =
        JpegDecoder::new_with_options(ZCursor::new(file), options.set_strict_mode(false));
    decoder.decode_headers().map_err(explain)?;
    let (width, height) = decoder.dimensions().context("the JPEG has no size")?;
    let orientation = (decoder.exif())
        .and_then(|exif| Orientation::from_exif_chunk(exif))
        .unwrap_or(Orientation::NoTransforms);

    // The Y of YCbCr is already the grey. The decoder cannot give it alone if a block is taller
    // than it is wide, as with 4:4:0 sampling.
    let tall = decoder.info().is_some_and(|info| match info.sample_ratio {
        SampleRatios::Generic(across, down) => across < down,
        ratio => ratio == SampleRatios::V,
    });
    let colours = match (decoder.input_colorspace(), colour) {
        (Some(ColorSpace::YCbCr), Colour::ToGrey) if tall => ColorSpace::YCbCr,
        (Some(ColorSpace::Luma), _) | (Some(ColorSpace::YCbCr), Colour::ToGrey) => ColorSpace::Luma,
        _ => ColorSpace::RGB,
    };
    decoder.set_options(
        options
            .set_strict_mode(true)
            .jpeg_set_out_colorspace(colours),
    );
    let layout = layout(ElementType::U8, [height, width, colours.num_components()])?;
    let mut samples = layout.filled(|bytes| decoder.decode_into(bytes).map_err(explain))?;
    if colours == ColorSpace::YCbCr {
        keep_channels(&mut samples, 1);
    }
    shown(samples, orientation, colour)
}

/// The layout of rows, columns and channels, if they are few enough.
fn layout(element: ElementType, shape: [usize; 3]) -> Result<Layout> {
    let bytes = (shape.iter()).fold(element.size() as u128, |bytes, &len| bytes * len as u128);
    ensure!(
        bytes <= MOST_BYTES,
        "the image has {bytes} bytes of pixels, and the limit is {MOST_BYTES}"
    );
    Ok(Layout::row_major(element, &shape))
}

/// Writes a PNG, and returns its type. Other types than `u8` and `u16` get the narrower of the two
/// that holds their values. With `colour`, the last axis is RGB or RGBA.
pub fn write(file: &mut dyn Write, array: &AnyArray, colour: bool) -> Result<ElementType> {
    use ExtendedColorType::{L8, L16, Rgb8, Rgb16, Rgba8, Rgba16};
    const RULE: &str = "PNG holds whole numbers from 0 to 65535 (.npy and .tif hold any)";

    let (shape, [narrow, wide]) = match array.shape() {
        [shape @ .., 3] if colour => (shape, [Rgb8, Rgb16]),
        [shape @ .., 4] if colour => (shape, [Rgba8, Rgba16]),
        shape => (shape, [L8, L16]),
    };
    let kind = match array.element() {
        ElementType::U8 => narrow,
        ElementType::U16 => wide,
        _ => {
            let exactly = |element| converted(array.view(), element, Conversion::Exact);
            let narrowed = exactly(ElementType::U8).or_else(|_| exactly(ElementType::U16));
            let narrowed = narrowed.map_err(|error| anyhow!("{RULE}: {error}"))?;
            return write(file, &narrowed, colour);
        }
    };
    with_bytes(array.view(), |pixels| encode(file, shape, pixels, kind))?;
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
