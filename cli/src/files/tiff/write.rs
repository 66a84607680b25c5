//! Writes uncompressed grey pages.

use std::fs::File;
use std::io::BufWriter;

use anyhow::{Result, ensure};
use isokern::ndarray::{ArrayD, Axis};
use isokern::{AnyArray, Element, ElementType};
use tiff::encoder::{TiffEncoder, TiffValue, colortype};

use crate::convert;

/// Returns the type of the pages: the encoder has no `f16`, so that widens.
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
    for page in convert::row_major(array)?.chunks(height * width) {
        encoder.write_image::<C>(width.try_into()?, height.try_into()?, page)?;
    }
    Ok(())
}
