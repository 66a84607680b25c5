//! NumPy's `.npy`. `npyz` handles the header, and the data moves as one block.

use std::io::{ErrorKind, Read, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use isokern::{AnyArray, ElementType};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::array::{Array, Layout, with_bytes};
use super::bytes::Bytes;

/// As in NumPy, which refuses a longer header as unsafe to parse.
const MOST_HEADER_BYTES: u32 = 10_000;

/// Like [`read`], but leaves the elements in the file if they can be used as they are.
pub fn open(file: Bytes) -> Result<Array> {
    let mut data = &file[..];
    let (layout, swapped) = read_layout(&mut data)?;
    if data.len() < layout.bytes()? {
        return Err(cut_short(&layout));
    }
    let aligned = data.as_ptr().addr().is_multiple_of(layout.element.size());
    if swapped || !aligned || layout.shape.contains(&0) {
        return read_data(&mut data, &layout, swapped).map(Array::Owned);
    }
    let offset = file.len() - data.len();
    Ok(Array::InFile(file, offset, layout))
}

/// Reads an array of either order and either endianness. Booleans become `u8`.
pub fn read(file: &mut dyn Read) -> Result<AnyArray> {
    let (layout, swapped) = read_layout(file)?;
    read_data(file, &layout, swapped)
}

/// Reads a header. `npyz` takes exponential time over nested brackets and allocates whatever length
/// a file claims, so it is given only short, flat ones.
pub fn read_header(file: &mut dyn Read) -> Result<NpyHeader> {
    let mut take = |len: usize| {
        let mut bytes = Vec::new();
        (&mut *file).take(len as u64).read_to_end(&mut bytes)?;
        ensure!(bytes.len() == len, "the file is cut short");
        Ok(bytes)
    };
    let start = take(8)?;
    ensure!(start.starts_with(b"\x93NUMPY"), "not a valid .npy file");
    let length = take(if start[6] == 1 { 2 } else { 4 })?;
    let len = (length.iter().rev()).fold(0, |len, &byte| len << 8 | u32::from(byte));
    ensure!(
        len <= MOST_HEADER_BYTES,
        "the header has {len} bytes, and the limit is {MOST_HEADER_BYTES}"
    );
    let mut text = take(len as usize)?;
    ensure!(
        text.iter().filter(|byte| b"{([".contains(byte)).count() <= 3,
        "records and nested shapes are not supported: only booleans, integers and real floats are"
    );
    // Python 2 wrote lengths such as `3L`.
    for index in 1..text.len() {
        if text[index] == b'L' && text[index - 1].is_ascii_digit() {
            text[index] = b' ';
        }
    }
    NpyHeader::from_reader(&[start, length, text].concat()[..]).context("not a valid .npy file")
}

/// Returns the layout of the data, and whether its byte order is the opposite of this machine's.
fn read_layout(file: &mut dyn Read) -> Result<(Layout, bool)> {
    let header = read_header(file)?;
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

fn read_data(file: &mut dyn Read, layout: &Layout, swapped: bool) -> Result<AnyArray> {
    layout.filled(|bytes| {
        match file.read_exact(bytes) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                return Err(cut_short(layout));
            }
            outcome => outcome?,
        }
        if swapped {
            (bytes.chunks_exact_mut(layout.element.size())).for_each(<[u8]>::reverse);
        }
        Ok(())
    })
}

fn cut_short(layout: &Layout) -> anyhow::Error {
    let Layout { element, shape, .. } = layout;
    let size = layout.bytes().unwrap_or(usize::MAX);
    anyhow!("the file is cut short: {element} of shape {shape:?} needs {size} bytes of data")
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
    with_bytes(array.view(), |bytes| {
        write_raw(file, &dtype, array.shape(), bytes)
    })
}

/// Writes the bytes of an array whose dtype is given in NumPy's notation.
pub fn write_raw(file: &mut dyn Write, dtype: &str, shape: &[usize], data: &[u8]) -> Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&len| len as u64).collect();
    let header = WriteOptions::new_header_only()
        .dtype(DType::Plain(dtype.parse()?))
        .shape(&shape);
    Ok(header.writer(file).write_header_only()?.write_all(data)?)
}
