//! The text of a file.

use std::borrow::Cow;
use std::fmt;

use isokern_core::reduce::Number;
use isokern_core::valid::{Detector, Valid};
use isokern_core::{ElementType, Error, Result};
use isokern_host::in_standard_float_mode;

use crate::mime::BOUNDARY;
use crate::{Pilatus, cif};

const CONTENTS: &str = "_array_data.header_contents";
const UNDEFINED_VALUE: &str = "_array_intensities.undefined_value";

/// The CIF text of a file: everything but its binary sections.
///
/// It keeps the file's own bytes, so writing it again loses nothing. Bytes that are not UTF-8 show
/// as U+FFFD. One that was read from a file also knows the type of the first array, on which the
/// [`valid`](Self::valid) pixels depend. Headers are equal if their texts are.
///
/// ```
/// let header = isokern_cbf::Header::from_contents("# Detector: EIGER 16M\n# Flux 2.5e11")?;
/// assert_eq!(header.pilatus().flux, Some(2.5e11));
/// assert_eq!(header.min_valid(), Some(0));
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Clone, Default, Eq)]
pub struct Header {
    text: Vec<u8>,
    element: Option<ElementType>,
}

impl Header {
    /// Makes a header whose [`contents`](Self::contents) are free text, such as a Pilatus writes.
    ///
    /// CIF cannot escape anything in such text, so a line that starts with `;`, holds a section
    /// boundary or holds a control character is an [`Error::Invalid`].
    pub fn from_contents(contents: &str) -> Result<Self> {
        let mut text = String::new();
        if Pilatus::parse(contents).detector.is_some() {
            text += "_array_data.header_convention \"PILATUS_1.2\"\r\n";
        }
        text += CONTENTS;
        text += "\r\n;\r\n";
        for (number, line) in (1..).zip(contents.lines()) {
            if let Some(fault) = fault(line) {
                return Err(Error::Invalid(format!(
                    "line {number} of the header text {fault}: {line:?}"
                )));
            }
            text.extend([line, "\r\n"]);
        }
        text += ";\r\n";
        Ok(Self::from_bytes(text))
    }

    /// Takes a whole CIF text, such as [`as_bytes`](Self::as_bytes) gave.
    ///
    /// It cannot forge a section: writing refuses a header that holds a section boundary.
    pub fn from_bytes(text: impl Into<Vec<u8>>) -> Self {
        Self {
            text: text.into(),
            element: None,
        }
    }

    /// Says which type of pixels the header describes.
    #[must_use]
    pub fn with_element(self, element: impl Into<Option<ElementType>>) -> Self {
        let element = element.into();
        Self { element, ..self }
    }

    /// Declares the value of pixels that have no data, unless the header already has one.
    #[must_use]
    pub fn with_undefined_value(mut self, value: Number) -> Self {
        if self.get(UNDEFINED_VALUE).is_none() {
            self.text = cif::mended(&self.text);
            (self.text).extend(format!("\r\n{UNDEFINED_VALUE} {value}\r\n").bytes());
        }
        self
    }

    /// The type of the pixels, if it is known.
    pub fn element(&self) -> Option<ElementType> {
        self.element
    }

    /// The bytes of the [`text`](Self::text), as the file has them.
    pub fn as_bytes(&self) -> &[u8] {
        &self.text
    }

    /// The whole text, with a `?` where each binary section was.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.text)
    }

    /// Every tag and value, in the file's order. A loop repeats its tags for each row.
    pub fn items(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        let text = String::from_utf8_lossy;
        cif::items(&self.text).map(move |item| (text(item.tag), text(item.value)))
    }

    /// The values of a tag such as `_axis.id`, in any letter case: one for each row of its loop.
    pub fn values<'a>(&'a self, tag: &str) -> impl Iterator<Item = Cow<'a, str>> {
        (cif::items(&self.text).filter(|item| item.is(tag)))
            .map(|item| String::from_utf8_lossy(item.value))
    }

    /// The first of a tag's [`values`](Self::values).
    pub fn get(&self, tag: &str) -> Option<Cow<'_, str>> {
        self.values(tag).next()
    }

    /// The detector's free text, `_array_data.header_contents`.
    pub fn contents(&self) -> Option<Cow<'_, str>> {
        self.get(CONTENTS)
    }

    /// The values of the Pilatus keys.
    pub fn pilatus(&self) -> Pilatus {
        // Not only the contents, which a stray semicolon would end early.
        Pilatus::parse(&self.text())
    }

    /// The detector's name, from the Pilatus keys or else from `_diffrn_detector.type`.
    pub fn detector(&self) -> Option<String> {
        let known = |name: &Cow<str>| !matches!(&**name, "?" | ".");
        let described = || self.values("_diffrn_detector.type").find(known);
        (self.pilatus().detector).or_else(|| described().map(Cow::into_owned))
    }

    /// The value that `_array_intensities.undefined_value` declares for the first array.
    pub fn undefined_value(&self) -> Option<Number> {
        let id = self.get("_array_data.array_id");
        let mut ids = self.values("_array_intensities.array_id");
        let row = ids.position(|each| Some(each) == id).unwrap_or(0);
        let text = self.values(UNDEFINED_VALUE).nth(row)?;
        in_standard_float_mode(|| text.parse().ok())
    }

    /// Which pixels are measurements. If their type is not known, it is taken to be `i64`.
    pub fn valid(&self) -> Valid {
        self.valid_for(self.element.unwrap_or(ElementType::I64))
    }

    /// Which pixels of this type are measurements.
    pub fn valid_for(&self, element: ElementType) -> Valid {
        let first_line = || Some(self.text().split(['\r', '\n']).next()?.to_owned());
        let name = self.detector().or_else(first_line).unwrap_or_default();
        Valid::of(Detector::named(&name), self.undefined_value(), element)
    }

    /// The lowest value that is a measurement: 0 on a Pilatus or an Eiger, which mark gaps and bad
    /// pixels with negative values, and `None` on other detectors, where those are data.
    pub fn min_valid(&self) -> Option<i64> {
        self.valid().min?.to_element().ok()
    }

    /// The highest value that is a measurement. An unsigned Eiger marks gaps and bad pixels with
    /// the largest value of its type, so this is one less.
    pub fn max_valid(&self) -> Option<u64> {
        self.valid().max?.to_element().ok()
    }

    /// The [`undefined_value`](Self::undefined_value), if [`min_valid`](Self::min_valid) and
    /// [`max_valid`](Self::max_valid) do not already leave it out.
    pub fn no_data(&self) -> Option<Number> {
        self.valid().no_data
    }

    /// The shape that `_array_structure_list` gives the array at `index`, slowest axis first.
    pub(crate) fn listed_shape(&self, index: usize) -> Option<Vec<usize>> {
        let column = |name| -> Vec<_> {
            self.values(&format!("_array_structure_list.{name}"))
                .collect()
        };
        let [ids, lengths, precedences] = ["array_id", "dimension", "precedence"].map(column);
        let id = self.values("_array_data.array_id").nth(index);
        let id = id.as_ref().or(ids.first());
        let mut axes = Vec::new();
        for row in (0..lengths.len()).filter(|&row| ids.is_empty() || ids.get(row) == id) {
            let precedence = precedences.get(row).and_then(|text| text.parse().ok());
            axes.push((precedence.unwrap_or(row + 1), lengths[row].parse().ok()?));
        }
        axes.sort_unstable();
        (!axes.is_empty()).then(|| axes.iter().rev().map(|&(_, len)| len).collect())
    }
}

/// Why a line cannot be part of a text field.
fn fault(line: &str) -> Option<&'static str> {
    if line.starts_with(';') {
        Some("starts with a semicolon, which would end it")
    } else if line.to_ascii_uppercase().contains(BOUNDARY) {
        Some("holds the boundary of a binary section")
    } else if line.contains(|char: char| char.is_control() && char != '\t') {
        Some("holds a control character")
    } else {
        None
    }
}

impl PartialEq for Header {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Header").field(&self.text()).finish()
    }
}
