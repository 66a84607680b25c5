//! NumPy's `.npy`. `npyz` handles the header, and the data moves as one block.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read, Seek, Write};

use anyhow::{Context, Result, bail};
use bytemuck::{cast_slice, cast_slice_mut};
use isokern::ndarray::{ArrayD, IxDyn, ShapeBuilder};
use isokern::{AnyArray, Element, ElementType, with_array, with_element};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::array::{Array, Layout};
use crate::convert::row_major;

/// Like [`read`], but leaves the elements in the file if they can be used as they are.
pub fn open(mut file: BufReader<File>) -> Result<Array> {
    let (layout, swapped) = read_header(&mut file)?;
    if !swapped
        && let Ok(offset) = file.stream_position()
        && let Some(array) = Array::map(file.get_ref(), offset, &layout)
    {
        return Ok(array);
    }
    with_element!(layout.element, T => read_data::<T>(&mut file, &layout, swapped))
        .map(Array::Owned)
}

/// Reads an array of either order and either endianness. Booleans become `u8`.
pub fn read(file: &mut dyn Read) -> Result<AnyArray> {
    let (layout, swapped) = read_header(file)?;
    with_element!(layout.element, T => read_data::<T>(file, &layout, swapped))
}

/// Returns the layout of the data, and whether its byte order is the opposite of this machine's.
fn read_header(file: &mut dyn Read) -> Result<(Layout, bool)> {
    let header = NpyHeader::from_reader(file).context("not a valid .npy file")?;
    let Some((element, endianness)) = element_type(&header.dtype()) else {
        let dtype = header.dtype().descr();
        bail!("the dtype {dtype} is not supported: only booleans, integers and real floats are");
    };
    let shape = header.shape().iter().map(|&len| usize::try_from(len));
    let layout = Layout {
        element,
        shape: shape.collect::<Result<_, _>>()?,
        column_major: header.order() == Order::Fortran,
    };
    let swapped = element.size() > 1 && endianness != Endianness::of_machine();
    Ok((layout, swapped))
}

fn read_data<T: Element>(file: &mut dyn Read, layout: &Layout, swapped: bool) -> Result<AnyArray> {
    let shape = &layout.shape;
    let size = (layout.bytes())
        .with_context(|| format!("the shape {shape:?} overflows the address space"))?;
    let mut data = isokern::zeroed::<T>(size / size_of::<T>())?;
    let bytes = cast_slice_mut(&mut data);
    match file.read_exact(bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => bail!(
            "the file is cut short: {} of shape {shape:?} needs {size} bytes of data",
            T::TYPE
        ),
        outcome => outcome?,
    }
    if swapped {
        bytes
            .chunks_exact_mut(size_of::<T>())
            .for_each(<[u8]>::reverse);
    }
    Ok(ArrayD::from_shape_vec(IxDyn(shape).set_f(layout.column_major), data)?.into())
}

fn element_type(dtype: &DType) -> Option<(ElementType, Endianness)> {
    let DType::Plain(plain) = dtype else {
        return None;
    };
    let kind = match plain.type_char() {
        TypeChar::Bool => TypeChar::Uint,
        kind => kind,
    };
    let matches =
        |&element: &_| type_char(element) == kind && Some(element.size()) == plain.num_bytes();
    Some((
        ElementType::ALL.into_iter().find(matches)?,
        plain.endianness(),
    ))
}

fn type_char(element: ElementType) -> TypeChar {
    match (element.is_float(), element.is_signed()) {
        (true, _) => TypeChar::Float,
        (_, true) => TypeChar::Int,
        _ => TypeChar::Uint,
    }
}

/// Writes an array in row-major order.
pub fn write(file: &mut dyn Write, array: &AnyArray) -> Result<()> {
    let element = array.element();
    let dtype = format!(
        "{}{}{}",
        Endianness::of_machine(),
        type_char(element),
        element.size()
    );
    with_array!(array, array => write_raw(file, &dtype, array.shape(), cast_slice(&row_major(array)?)))
}

/// Writes the bytes of an array whose dtype is given in NumPy's notation.
pub fn write_raw(file: &mut dyn Write, dtype: &str, shape: &[usize], data: &[u8]) -> Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&len| len as u64).collect();
    let header = WriteOptions::new_header_only()
        .dtype(DType::Plain(dtype.parse()?))
        .shape(&shape);
    Ok(header.writer(file).write_header_only()?.write_all(data)?)
}
