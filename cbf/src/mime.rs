//! The MIME fields that describe a binary section.

use isokern_core::{ElementType, Error, Result};

/// The lines that open and close a section.
pub(crate) const BOUNDARY: &str = "--CIF-BINARY-FORMAT-SECTION--";
pub(crate) const CLOSING_BOUNDARY: &str = "--CIF-BINARY-FORMAT-SECTION----";

/// The fields that give the shape, fastest axis first.
pub(crate) const DIMENSIONS: [&str; 3] = [
    "X-Binary-Size-Fastest-Dimension",
    "X-Binary-Size-Second-Dimension",
    "X-Binary-Size-Third-Dimension",
];

/// A section's fields, and their parameters such as `conversions`, by name.
#[derive(Debug)]
pub(crate) struct Fields(Vec<(String, String)>);

impl Fields {
    pub(crate) fn parse(text: &[u8]) -> Self {
        let unfolded = String::from_utf8_lossy(text)
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .replace('\t', " ")
            .replace("\n ", " ");
        let clean = |text: &str| {
            let words: Vec<_> = text
                .split([' ', '"', '\''])
                .filter(|word| !word.is_empty())
                .collect();
            words.join(" ")
        };
        let fields = (unfolded.split(['\n', ';']))
            .filter_map(|field| field.split_once([':', '=']))
            .map(|(name, value)| (clean(name), clean(value)))
            .filter(|(_, value)| !value.is_empty());
        Self(fields.collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self
            .0
            .iter()
            .find(|field| field.0.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    pub(crate) fn number(&self, name: &str) -> Result<Option<usize>> {
        let parse = |value: &str| {
            (value.parse())
                .map_err(|_| Error::Corrupt(format!("{name} is {value:?}, which is not a size")))
        };
        self.get(name).map(parse).transpose()
    }

    /// The number of data bytes, before any transfer encoding.
    pub(crate) fn size(&self) -> Result<usize> {
        (self.number("X-Binary-Size")?)
            .ok_or_else(|| Error::Corrupt("a binary section has no X-Binary-Size".into()))
    }

    /// The digest of the data, in base64.
    pub(crate) fn md5(&self) -> Option<&str> {
        self.get("Content-MD5")
    }

    /// The encoding in which the data is written as text, unless it is binary.
    pub(crate) fn text_encoding(&self) -> Option<&str> {
        (self.get("Content-Transfer-Encoding")).filter(|name| !name.eq_ignore_ascii_case("binary"))
    }
}

/// The imgCIF dictionary's name for an element type.
pub(crate) fn element_name(element: ElementType) -> String {
    let sign = if element.is_signed() {
        "signed"
    } else {
        "unsigned"
    };
    let kind = if element.is_float() {
        "real IEEE"
    } else {
        "integer"
    };
    format!("{sign} {}-bit {kind}", 8 * element.size())
}
