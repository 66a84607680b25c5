//! How an array is stored, as its section's fields say, or else the header.

use std::borrow::Cow;

use isokern_core::{ElementType, Error, Result};

use crate::Header;
use crate::mime::{DIMENSIONS, Fields, element_name};

pub(crate) struct Format {
    pub(crate) compression: Compression,
    pub(crate) element: ElementType,
    pub(crate) shape: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Compression {
    ByteOffset,
    None { big_endian: bool },
}

impl Format {
    /// The format of a file's array at `index`.
    pub(crate) fn new(fields: &Fields, header: &Header, index: usize) -> Result<Self> {
        Ok(Self {
            compression: compression(fields, header)?,
            element: element(fields, header)?,
            shape: shape(fields, header, index)?,
        })
    }

    /// Checks that the bytes could be the pixels, so that a false shape allocates nothing.
    pub(crate) fn check_sizes(&self, bytes: usize, stated_pixels: Option<usize>) -> Result<()> {
        let Self { element, shape, .. } = self;
        let pixels = (shape.iter()).fold(1u128, |pixels, &len| pixels.saturating_mul(len as u128));
        let bytes = bytes as u128;
        let fault = match (self.compression, stated_pixels) {
            (_, Some(stated)) if stated as u128 != pixels => {
                format!("X-Binary-Number-of-Elements is {stated}")
            }
            _ if pixels == 0 => "an image needs at least one".into(),
            (Compression::ByteOffset, _) if pixels > bytes => {
                format!("{bytes} compressed bytes cannot hold that many")
            }
            (Compression::None { .. }, _)
                if pixels.saturating_mul(element.size() as u128) != bytes =>
            {
                format!("the uncompressed {element} data has {bytes} bytes")
            }
            _ => return Ok(()),
        };
        Err(Error::Corrupt(format!(
            "the shape {shape:?} has {pixels} pixels, but {fault}"
        )))
    }
}

fn compression(fields: &Fields, header: &Header) -> Result<Compression> {
    let name = fields.get("conversions").unwrap_or("none");
    match name
        .to_ascii_lowercase()
        .trim_start_matches("x-")
        .trim_start_matches("cbf_")
    {
        "byte_offset" => Ok(Compression::ByteOffset),
        "none" => {
            let order = fields.get("X-Binary-Element-Byte-Order").map(Cow::from);
            let order = order.or_else(|| header.get("_array_structure.byte_order"));
            let big_endian = order.is_some_and(|order| order.eq_ignore_ascii_case("big_endian"));
            Ok(Compression::None { big_endian })
        }
        _ => Err(Error::UnsupportedCompression(name.into())),
    }
}

pub(crate) fn element(fields: &Fields, header: &Header) -> Result<ElementType> {
    let name = fields.get("X-Binary-Element-Type").map(Cow::from);
    let Some(name) = name.or_else(|| header.get("_array_structure.encoding_type")) else {
        // The imgCIF dictionary's default.
        return Ok(ElementType::U32);
    };
    (ElementType::ALL.into_iter())
        .find(|&element| element_name(element).eq_ignore_ascii_case(&name))
        .ok_or_else(|| Error::Invalid(format!("cannot read elements of type {name:?}")))
}

fn shape(fields: &Fields, header: &Header, index: usize) -> Result<Vec<usize>> {
    let [fastest, second, third] = DIMENSIONS.map(|name| fields.number(name));
    let count = fields.number("X-Binary-Number-of-Elements")?;
    let shape = match (third?, second?, fastest?) {
        (Some(third @ 1..), Some(second), Some(fastest)) => Some(vec![third, second, fastest]),
        (_, Some(second), Some(fastest)) => Some(vec![second, fastest]),
        (.., fastest) => header
            .listed_shape(index)
            .or(fastest.or(count).map(|len| vec![len])),
    };
    match shape.as_deref() {
        Some(&[1, rows, columns]) => Ok(vec![rows, columns]),
        _ => shape.ok_or_else(|| Error::Corrupt("the file does not give the array's shape".into())),
    }
}
