//! What a caller can choose, and a stream does not say about itself.

use std::str::FromStr;

use crate::error::ensure;
use crate::{ElementType, Error, Result};

/// How a stream spells the delta −2³¹, which is also the escape to 64 bits.
///
/// The dialects agree on every other delta of an element of up to 32 bits. 64-bit elements need
/// the escape, so they always follow the specification.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::byte_offset::{Dialect, EncodeOptions};
///
/// let spell = |dialect| {
///     device.encode_byte_offset_with(&[i32::MIN], &EncodeOptions::default().dialect(dialect))
/// };
/// assert_eq!(spell(Dialect::Specification)?.len(), 15);
/// assert_eq!(spell(Dialect::Cbflib)?.len(), 7);
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// As a 15-byte token.
    #[default]
    Specification,
    /// As the bare `80 00 80 00 00 00 80`, which CBFlib and dxtbx write.
    Cbflib,
}

impl Dialect {
    /// The dialect that is in force for an element type.
    pub(super) fn of(self, element: ElementType) -> Self {
        match element.size() {
            8 => Self::Specification,
            _ => self,
        }
    }
}

/// Reads `specification` or `cbflib`, in any letter case.
impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "specification" => Ok(Self::Specification),
            "cbflib" => Ok(Self::Cbflib),
            _ => Err(Error::Invalid(format!(
                "unknown dialect {name:?}: choose specification or cbflib"
            ))),
        }
    }
}

/// The options of [`Device::decode_byte_offset_with`](crate::Device::decode_byte_offset_with).
///
/// ```
/// use isokern_core::ElementType;
/// use isokern_core::byte_offset::{DecodeOptions, Dialect};
///
/// let options = DecodeOptions::default().dialect(Dialect::Cbflib).element(ElementType::U16);
/// assert_eq!(options.element, Some(ElementType::U16));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct DecodeOptions {
    /// The stream's dialect.
    pub dialect: Dialect,
    /// The integer type that was encoded. By default it is the output's own type, or `i32` for an
    /// `f32` output. Only an `f32` output may differ from it.
    pub element: Option<ElementType>,
}

impl DecodeOptions {
    /// Sets the stream's dialect.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Sets the integer type that was encoded.
    pub fn element(self, element: ElementType) -> Self {
        let element = Some(element);
        Self { element, ..self }
    }

    /// The integer type that was encoded, if it can be decoded to `output`.
    pub(super) fn element_for(self, output: ElementType) -> Result<ElementType> {
        let to_float = output == ElementType::F32;
        let usual = if to_float { ElementType::I32 } else { output };
        let element = self.element.unwrap_or(usual);
        check_integer(element)?;
        ensure!(
            to_float || element == output,
            "a byte-offset stream of {element} decodes to {element} or f32, not to {output}"
        );
        Ok(element)
    }
}

/// Decodes a whole stream in the dialect that makes its counts of bytes and pixels come out exact.
/// If neither does, it is an [`Error::Corrupt`].
pub fn in_either_dialect<R>(mut decode: impl FnMut(&DecodeOptions) -> Result<R>) -> Result<R> {
    let mut attempt = |dialect| decode(&DecodeOptions::default().dialect(dialect));
    match attempt(Dialect::Specification) {
        Err(Error::Truncated(why) | Error::Corrupt(why)) => match attempt(Dialect::Cbflib) {
            // All the bytes are there, so it is not cut but corrupt.
            Err(Error::Truncated(_) | Error::Corrupt(_)) => {
                Err(Error::Corrupt(format!("the data is corrupt: {why}")))
            }
            other => other,
        },
        other => other,
    }
}

/// The options of [`Device::encode_byte_offset_with`](crate::Device::encode_byte_offset_with).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct EncodeOptions {
    /// How to spell the delta on which programs disagree.
    pub dialect: Dialect,
    /// Whether to refuse that delta instead, naming its pixel, so that a stream reads the same in
    /// both dialects.
    pub portable: bool,
}

impl EncodeOptions {
    /// Sets [`dialect`](field@Self::dialect).
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Sets [`portable`](field@Self::portable).
    pub fn portable(self, portable: bool) -> Self {
        Self { portable, ..self }
    }
}

pub(crate) fn check_integer(element: ElementType) -> Result<()> {
    ensure!(
        !element.is_float(),
        "a byte-offset stream holds integers, not {element}"
    );
    Ok(())
}
