//! Writing a file with one byte-offset array.

use std::path::Path;

use base64::{Engine, engine::general_purpose::STANDARD};
use isokern_core::byte_offset::{Dialect, EncodeOptions};
use isokern_core::{AnySource, AsInput, Device, Element, ElementType, Error, Result};

use crate::cif::{self, Item, is_line_end, starts_with};
use crate::disk::NewFile;
use crate::layout::MARKER;
use crate::mime::{BOUNDARY, CLOSING_BOUNDARY, DIMENSIONS, element_name};
use crate::{Header, md5};

const DATA: &str = "_array_data.data";

/// The zeros after the data, as CBFlib recommends: XDS reads whole blocks of 4096 bytes.
const PADDING: [u8; 4095] = [0; 4095];

/// The options of [`write()`] and [`to_bytes`].
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct WriteOptions {
    /// The text to keep. By default there is none.
    pub header: Header,
    /// How to spell a 32-bit delta of −2³¹. With `None`, the default, such a delta is an error that
    /// names its pixel, because either spelling is misread by some programs.
    pub dialect: Option<Dialect>,
}

impl WriteOptions {
    /// Sets the text to keep.
    pub fn header(self, header: Header) -> Self {
        Self { header, ..self }
    }

    /// Sets how to spell a 32-bit delta of −2³¹.
    pub fn dialect(self, dialect: impl Into<Option<Dialect>>) -> Self {
        let dialect = dialect.into();
        Self { dialect, ..self }
    }
}

/// Writes integer pixels of 1 to 3 dimensions, with byte-offset compression and an MD5.
///
/// The file appears whole or not at all. A name that ends in `.gz` or `.bz2` is compressed so. One
/// dimension is written as a single row.
pub fn write<A: AsInput<Item: Element> + ?Sized>(
    device: &Device,
    path: impl AsRef<Path>,
    pixels: &A,
    options: &WriteOptions,
) -> Result<()> {
    write_any(device, path.as_ref(), pixels.source().into(), options)
}

/// [`write()`] for any element type.
pub fn write_any(
    device: &Device,
    path: &Path,
    pixels: AnySource<'_>,
    options: &WriteOptions,
) -> Result<()> {
    let contents = to_bytes_any(device, pixels, options)?;
    NewFile::create(path)?.finish_with(&contents)
}

/// The bytes of the file that [`write()`] makes.
pub fn to_bytes<A: AsInput<Item: Element> + ?Sized>(
    device: &Device,
    pixels: &A,
    options: &WriteOptions,
) -> Result<Vec<u8>> {
    to_bytes_any(device, pixels.source().into(), options)
}

/// [`to_bytes`] for any element type.
pub fn to_bytes_any(
    device: &Device,
    pixels: AnySource<'_>,
    options: &WriteOptions,
) -> Result<Vec<u8>> {
    let (element, shape) = (
        pixels.element(),
        stored_shape(pixels.shape(), &options.header)?,
    );
    let encoding = EncodeOptions::default()
        .dialect(options.dialect.unwrap_or_default())
        .portable(options.dialect.is_none());
    let stream = device
        .encode_byte_offset_any(pixels, &encoding)?
        .into_host()?;
    let data = stream.view().and_then(|view| view.as_bytes());
    let mut file = text(&options.header, element)?;
    append_section(
        &mut file,
        element,
        &shape,
        data.expect("the stream is on the host"),
    )?;
    Ok(file)
}

/// The shape as a file holds it, if it can and the header agrees.
fn stored_shape(shape: &[usize], header: &Header) -> Result<Vec<usize>> {
    if !(1..=DIMENSIONS.len()).contains(&shape.len()) || shape.contains(&0) {
        return Err(Error::Invalid(format!(
            "a CBF file holds 1 to 3 dimensions and at least one pixel, not shape {shape:?}"
        )));
    }
    let long_axes =
        |shape: &[usize]| -> Vec<_> { shape.iter().copied().filter(|&len| len != 1).collect() };
    match (shape, header.listed_shape(0)) {
        (_, Some(listed)) if long_axes(&listed) != long_axes(shape) => {
            Err(Error::Invalid(format!(
                "the header describes an array of shape {listed:?}, but the pixels have shape {shape:?}"
            )))
        }
        (&[len], _) => Ok(vec![1, len]),
        _ => Ok(shape.to_vec()),
    }
}

/// All that comes before the section: the header, changed only where it describes the stored data.
fn text(header: &Header, element: ElementType) -> Result<Vec<u8>> {
    if header.text().to_ascii_uppercase().contains(BOUNDARY) {
        return Err(Error::Invalid(format!(
            "the header holds the text {BOUNDARY}, which other programs would take for a section"
        )));
    }
    let old = &with_opening(header);
    let mut text = Vec::new();
    let mut data_row = None;
    let mut copied = 0;
    let items: Vec<_> = cif::items(old).collect();
    for statement in items.chunk_by(|a, b| a.statement == b.statement) {
        // fabio finds no array inside a loop, so the array's row moves to the end, as plain items.
        if statement.iter().any(|item| item.is(DATA)) {
            text.extend(&old[copied..statement[0].statement]);
            copied = statement[statement.len() - 1].span.end;
            data_row.get_or_insert(first_row(statement));
            continue;
        }
        for item in statement {
            if let Some(value) = restated(item, element) {
                text.extend(&old[copied..item.span.start]);
                text.extend(value.as_bytes());
                copied = item.span.end;
            }
        }
    }
    text.extend(&old[copied..]);
    text.truncate(text.trim_ascii_end().len());
    text.extend(b"\r\n\r\n");
    for item in data_row.into_iter().flatten().filter(|item| !item.is(DATA)) {
        text.extend([item.tag, b"\r\n", &old[item.span.clone()], b"\r\n"].concat());
    }
    Ok(text)
}

/// The header's text, mended, and with a first line and the name of a data block if it lacks them.
fn with_opening(header: &Header) -> Vec<u8> {
    let mut text = cif::mended(header.as_bytes());
    let first_item = cif::items(&text)
        .next()
        .map_or(text.len(), |item| item.statement);
    let names_a_block = |line: &[u8]| starts_with(line.trim_ascii_start(), "data_");
    if !text[..first_item].split(is_line_end).any(names_a_block) {
        text.splice(first_item..first_item, *b"\r\ndata_image\r\n\r\n");
    }
    if !text.starts_with(b"###CBF") {
        text.splice(..0, *b"###CBF: VERSION 1.5, isokern\r\n");
    }
    text
}

fn first_row<'a>(statement: &'a [Item<'a>]) -> &'a [Item<'a>] {
    let second_row = (1..statement.len()).find(|&index| statement[index].tag == statement[0].tag);
    &statement[..second_row.unwrap_or(statement.len())]
}

/// The new value of an item that says how the old data was stored, unless it is still true.
fn restated(item: &Item<'_>, element: ElementType) -> Option<String> {
    let facts = [
        ("_array_structure.encoding_type", &*element_name(element)),
        ("_array_structure.compression_type", "byte_offset"),
        ("_array_structure.byte_order", "little_endian"),
    ];
    let (_, new) = facts.into_iter().find(|(tag, _)| item.is(tag))?;
    let old = String::from_utf8_lossy(item.value).to_ascii_lowercase();
    (old.trim_start_matches("cbf_") != new).then(|| format!("'{new}'"))
}

fn append_section(
    file: &mut Vec<u8>,
    element: ElementType,
    shape: &[usize],
    data: &[u8],
) -> Result<()> {
    let mut lines = vec![
        DATA.into(),
        ";".into(),
        BOUNDARY.into(),
        "Content-Type: application/octet-stream;".into(),
        "     conversions=\"x-CBF_BYTE_OFFSET\"".into(),
        "Content-Transfer-Encoding: BINARY".into(),
        format!("X-Binary-Size: {}", data.len()),
        "X-Binary-ID: 1".into(),
        format!("X-Binary-Element-Type: \"{}\"", element_name(element)),
        "X-Binary-Element-Byte-Order: LITTLE_ENDIAN".into(),
        format!("Content-MD5: {}", STANDARD.encode(md5::digest(data))),
        format!(
            "X-Binary-Number-of-Elements: {}",
            shape.iter().product::<usize>()
        ),
    ];
    // dxtbx insists on a third dimension.
    let dimensions = DIMENSIONS.iter().zip(shape.iter().rev().chain(&[1]));
    lines.extend(dimensions.map(|(name, len)| format!("{name}: {len}")));
    lines.push(format!("X-Binary-Size-Padding: {}", PADDING.len()));
    let fields = lines.join("\r\n") + "\r\n\r\n";
    let trailer = format!("\r\n{CLOSING_BOUNDARY}\r\n;\r\n");
    let parts = [
        fields.as_bytes(),
        MARKER,
        data,
        &PADDING,
        trailer.as_bytes(),
    ];
    let size: usize = parts.iter().map(|part| part.len()).sum();
    file.try_reserve_exact(size)
        .map_err(|_| Error::OutOfMemory(format!("cannot allocate {size} bytes of host memory")))?;
    parts.into_iter().for_each(|part| file.extend(part));
    Ok(())
}
