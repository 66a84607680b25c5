//! TIFF, of any element type. Several pages are a 3-D array.

use std::fs::File;
use std::io::{BufReader, BufWriter};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use isokern::ndarray::{Array2, Array3, ArrayD, Axis};
use isokern::{AnyArray, Element, ElementType, with_array, with_element};
use tiff::ColorType;
use tiff::decoder::{DecodingSampleType, Limits};
use tiff::encoder::{TiffEncoder, TiffValue, colortype};
use tiff::tags::Tag;

use super::colour::to_grey;
use super::row_major;

type Decoder = tiff::decoder::Decoder<BufReader<File>>;

/// The bit of `NewSubfileType` that marks a thumbnail.
const REDUCED: u32 = 1;

pub fn read(file: BufReader<File>) -> Result<AnyArray> {
    let mut limits = Limits::default();
    // One strip may hold a whole image, which is read into memory that `read_page` has reserved.
    limits.intermediate_buffer_size = usize::MAX;
    let mut decoder = Decoder::new(file)?.with_limits(limits);
    let mut pages = vec![read_page(&mut decoder)?];
    while decoder.more_images() {
        decoder.next_image()?;
        if decoder.find_tag_unsigned(Tag::NewSubfileType)?.unwrap_or(0) & REDUCED == 0 {
            pages.push(read_page(&mut decoder)?);
        }
    }
    match <[_; 1]>::try_from(pages) {
        Ok([page]) => Ok(page),
        Err(pages) => stack(pages),
    }
}

fn read_page(decoder: &mut Decoder) -> Result<AnyArray> {
    let (width, height) = decoder.dimensions()?;
    let (width, height) = (width as usize, height as usize);
    let layout = decoder.image_buffer_layout()?;
    let element = layout
        .sample_type
        .and_then(element_type)
        .context("unsupported sample format")?;
    let (bits, channels) = match decoder.colortype()? {
        ColorType::Gray(1) => return read_bilevel(decoder, height, width),
        ColorType::Gray(bits) => (bits, 1),
        ColorType::Multiband {
            bit_depth,
            num_samples: 2,
        } if has_alpha(decoder) => (bit_depth, 2),
        ColorType::RGB(bits) => (bits, 3),
        ColorType::RGBA(bits) => (bits, 4),
        other => bail!("the colour type {other:?} is not supported: save as grey or RGB"),
    };
    ensure!(
        usize::from(bits) == 8 * element.size(),
        "{bits}-bit samples are not supported"
    );
    to_grey(with_element!(element, T => {
        let mut samples = isokern::zeroed::<T>(layout.complete_len / size_of::<T>())?;
        decoder.read_image_bytes(cast_slice_mut(&mut samples))?;
        arrange(samples, (height, width, channels), layout.planes > 1)?
    }))
}

fn has_alpha(decoder: &mut Decoder) -> bool {
    matches!(
        decoder.get_tag_u16_vec(Tag::ExtraSamples).as_deref(),
        Ok([1 | 2])
    )
}

fn arrange<T: Element>(
    samples: Vec<T>,
    (height, width, channels): (usize, usize, usize),
    planar: bool,
) -> Result<AnyArray> {
    Ok(if planar {
        Array3::from_shape_vec((channels, height, width), samples)?
            .permuted_axes([1, 2, 0])
            .into()
    } else {
        Array3::from_shape_vec((height, width, channels), samples)?.into()
    })
}

/// Reads one bit a pixel as 0 or 255, as for PNG.
fn read_bilevel(decoder: &mut Decoder, height: usize, width: usize) -> Result<AnyArray> {
    let stride = width.div_ceil(8);
    let mut packed = isokern::zeroed::<u8>(height.saturating_mul(stride))?;
    decoder.read_image_bytes(&mut packed)?;
    let pixel = |(y, x)| u8::MAX * (packed[y * stride + x / 8usize] >> (7 - x % 8) & 1);
    Ok(Array2::from_shape_fn((height, width), pixel).into())
}

fn element_type(sample: DecodingSampleType) -> Option<ElementType> {
    use DecodingSampleType::*;
    let samples = [U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64];
    samples
        .into_iter()
        .zip(ElementType::ALL)
        .find_map(|(each, element)| (each == sample).then_some(element))
}

fn stack(pages: Vec<AnyArray>) -> Result<AnyArray> {
    let (element, size) = (pages[0].element(), pages[0].shape().to_vec());
    if let Some(odd) = pages
        .iter()
        .position(|page| (page.element(), page.shape()) != (element, &size))
    {
        let page = &pages[odd];
        bail!(
            "page {odd} is {} {:?}, but page 0 is {element} {size:?}",
            page.element(),
            page.shape()
        );
    }
    let shape = (pages.len(), size[0], size[1]);
    with_element!(element, T => {
        let mut stack = isokern::zeroed::<T>(shape.0 * shape.1 * shape.2)?;
        join(pages, cast_slice_mut(&mut stack));
        Ok(Array3::from_shape_vec(shape, stack)?.into())
    })
}

/// Copies pages one after the other, freeing each.
fn join(pages: Vec<AnyArray>, bytes: &mut [u8]) {
    for (to, page) in bytes
        .chunks_mut((bytes.len() / pages.len()).max(1))
        .zip(pages)
    {
        with_array!(&page, page => to.copy_from_slice(cast_slice(&row_major(page))));
    }
}

/// Writes uncompressed grey pages, and returns their type: the encoder has no `f16`, so that widens.
pub fn write(file: &mut BufWriter<&mut File>, array: &AnyArray) -> Result<ElementType> {
    let shape = array.shape();
    let fits = matches!(shape.len(), 2 | 3) && !shape.contains(&0);
    ensure!(
        fits,
        "TIFF cannot hold an array of shape {shape:?}: write .npy"
    );
    let bytes = shape.iter().product::<usize>() * array.element().size();
    ensure!(
        u32::try_from(bytes).is_ok(),
        "TIFF holds 4 GiB, but the array has {bytes} bytes: write .npy"
    );
    match array {
        AnyArray::U8(array) => write_pages::<colortype::Gray8>(file, array),
        AnyArray::I8(array) => write_pages::<colortype::GrayI8>(file, array),
        AnyArray::U16(array) => write_pages::<colortype::Gray16>(file, array),
        AnyArray::I16(array) => write_pages::<colortype::GrayI16>(file, array),
        AnyArray::U32(array) => write_pages::<colortype::Gray32>(file, array),
        AnyArray::I32(array) => write_pages::<colortype::GrayI32>(file, array),
        AnyArray::U64(array) => write_pages::<colortype::Gray64>(file, array),
        AnyArray::I64(array) => write_pages::<colortype::GrayI64>(file, array),
        AnyArray::F16(array) => return write(file, &array.mapv(f32::from).into()),
        AnyArray::F32(array) => write_pages::<colortype::Gray32Float>(file, array),
        AnyArray::F64(array) => write_pages::<colortype::Gray64Float>(file, array),
    }?;
    Ok(array.element())
}

fn write_pages<C: colortype::ColorType<Inner: Element>>(
    file: &mut BufWriter<&mut File>,
    array: &ArrayD<C::Inner>,
) -> Result<()>
where
    [C::Inner]: TiffValue,
{
    let [height, width] = [2, 1].map(|back| array.len_of(Axis(array.ndim() - back)));
    let mut encoder = TiffEncoder::new(file)?;
    for page in row_major(array).chunks(height * width) {
        encoder.write_image::<C>(width.try_into()?, height.try_into()?, page)?;
    }
    Ok(())
}
