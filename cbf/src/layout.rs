//! Finds the binary sections of a file, and the text around them.
//!
//! A section is a CIF text field:
//!
//! ```text
//! ;
//! --CIF-BINARY-FORMAT-SECTION--
//! MIME fields, then an empty line
//! the marker and the data, or the data as text; then any padding
//! --CIF-BINARY-FORMAT-SECTION----
//! ;
//! ```
//!
//! Sections are found by their boundary lines and not by parsing the CIF, so that no oddity of the
//! metadata can hide one.

use std::ops::Range;

use isokern_core::{Error, Result};

use crate::Header;
use crate::cif::{is_line_end, starts_with};
use crate::mime::{BOUNDARY, CLOSING_BOUNDARY, Fields};

pub(crate) const MARKER: &[u8] = &[0x0c, 0x1a, 0x04, 0xd5];

/// A section's fields, and where its data is in the file.
#[derive(Debug)]
pub(crate) struct Extent {
    pub(crate) fields: Fields,
    pub(crate) data: Range<usize>,
}

/// Splits a file into its text and its sections.
pub(crate) fn split(file: &[u8]) -> Result<(Header, Vec<Extent>)> {
    let mut cursor = Cursor::new(file);
    let (mut text, mut sections) = (Vec::new(), Vec::new());
    while cursor.copy_text(&mut text) {
        sections.push(cursor.section()?);
    }
    if sections.is_empty() {
        check_lone_header(&text)?;
    } else if ends_in_a_boundary(&text) {
        return Err(cut(file, "where a binary section starts"));
    }
    Ok((Header::from_bytes(text), sections))
}

/// The text before the first section, if the start of a file reaches that far, and the section's
/// fields, if it has all of those too.
pub(crate) fn leading_text(start: &[u8]) -> Option<(Header, Option<Fields>)> {
    let (mut cursor, mut text) = (Cursor::new(start), Vec::new());
    (cursor.copy_text(&mut text)).then(|| (Header::from_bytes(text), cursor.fields().ok()))
}

/// As much of the first section's data as the start of a file has, if that is binary and has an MD5.
pub(crate) fn leading_data(start: &[u8]) -> Option<&[u8]> {
    let mut cursor = Cursor::new(start);
    cursor.copy_text(&mut Vec::new());
    let fields = cursor.fields().ok()?;
    let len = fields.size().ok()?;
    cursor.binary_data(0).ok()?;
    let is_hashed = fields.text_encoding().is_none() && fields.md5().is_some();
    is_hashed.then(|| &cursor.rest()[..len.min(cursor.rest().len())])
}

struct Cursor<'a> {
    file: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn new(file: &'a [u8]) -> Self {
        let mut cursor = Self { file, at: 0 };
        cursor.skip("\u{feff}".as_bytes());
        cursor
    }

    fn rest(&self) -> &'a [u8] {
        &self.file[self.at..]
    }

    fn skip(&mut self, prefix: &[u8]) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    /// Takes the next line, ended by CR, LF or both, and gives its start and its trimmed text.
    fn line(&mut self) -> Option<(usize, &'a [u8])> {
        let (start, rest) = (self.at, self.rest());
        let len = memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len());
        self.at += len;
        self.skip(b"\r");
        self.skip(b"\n");
        (!rest.is_empty()).then(|| (start, rest[..len].trim_ascii()))
    }

    /// Copies text up to the end of the file, or through the next boundary, for which it puts a `?`.
    /// Returns whether it found one.
    fn copy_text(&mut self, text: &mut Vec<u8>) -> bool {
        let rest = self.rest();
        let first = self.at;
        while let Some((start, line)) = self.line() {
            if is_boundary(line) {
                let before = self.file[first..start].trim_ascii_end();
                text.extend(before.strip_suffix(b";").unwrap_or(before));
                text.extend(b" ?");
                return true;
            }
        }
        // XDS fills its files up with zeros.
        let len = rest
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1);
        text.extend(&rest[..len]);
        false
    }

    /// Takes the section whose boundary was just passed.
    fn section(&mut self) -> Result<Extent> {
        let fields = self.fields()?;
        let size = fields.size()?;
        let data = if fields.text_encoding().is_some() {
            self.at..self.trailer()
        } else {
            let data = self.binary_data(size)?;
            self.trailer();
            data
        };
        Ok(Extent { fields, data })
    }

    fn fields(&mut self) -> Result<Fields> {
        let first = self.at;
        let end = loop {
            if self.rest().starts_with(MARKER) {
                break self.at;
            }
            match self.line() {
                Some((start, [])) if !self.rest().is_empty() => break start,
                Some(_) => {}
                None => return Err(cut(self.file, "in the fields of a binary section")),
            }
        };
        Ok(Fields::parse(&self.file[first..end]))
    }

    fn binary_data(&mut self, size: usize) -> Result<Range<usize>> {
        self.at += self
            .rest()
            .iter()
            .take_while(|byte| is_line_end(byte))
            .count();
        if !self.skip(MARKER) {
            return Err(match MARKER.starts_with(self.rest()) {
                true => cut(self.file, "before the data of a binary section"),
                false => Error::Corrupt(format!(
                    "the marker 0C 1A 04 D5 that starts binary data is missing at byte {}: was the file saved as text?",
                    self.at
                )),
            });
        }
        check_data_size(self.rest().len(), size)?;
        self.at += size;
        Ok(self.at - size..self.at)
    }

    /// Passes the padding, closing boundary and semicolon, any of which may be missing. Returns where
    /// the line with the boundary starts.
    fn trailer(&mut self) -> usize {
        while let Some((start, line)) = self.line() {
            let ending = &line[line.len().saturating_sub(CLOSING_BOUNDARY.len())..];
            if starts_with(ending, CLOSING_BOUNDARY) {
                self.at = self.file.len() - self.rest().trim_ascii_start().len();
                self.skip(b";");
                return start;
            }
            // At the end of the file, this is a closing boundary that lost its last dashes.
            if is_boundary(line) && !self.rest().is_empty() {
                self.at = start;
                break;
            }
        }
        self.at
    }
}

fn is_boundary(line: &[u8]) -> bool {
    line.eq_ignore_ascii_case(BOUNDARY.as_bytes())
}

/// Whether the last line is the first part of a boundary.
fn ends_in_a_boundary(text: &[u8]) -> bool {
    let last = text.rsplit(is_line_end).next().unwrap_or_default();
    !last.is_empty() && BOUNDARY.as_bytes().starts_with(last)
}

/// Tells a header without an image from a cut file, and from a file of another kind.
fn check_lone_header(text: &[u8]) -> Result<()> {
    if text.starts_with(b"\x89HDF") {
        return Err(Error::Corrupt(
            "not a CBF file but HDF5, which isokern does not parse: read it with h5py".into(),
        ));
    }
    let start = text.trim_ascii_start();
    let openings = ["#", "_", "data_", "loop_"];
    if !start.is_empty() && !openings.iter().any(|word| starts_with(start, word)) {
        return Err(Error::Corrupt(
            "not a CBF file: it has no CIF text and no binary section".into(),
        ));
    }
    let semicolons = text
        .split(is_line_end)
        .filter(|line| line.starts_with(b";"));
    if semicolons.count() % 2 == 1 || !text.last().is_some_and(is_line_end) {
        return Err(cut(text, "in its header"));
    }
    Ok(())
}

pub(crate) fn check_data_size(present: usize, size: usize) -> Result<()> {
    if present < size {
        return Err(Error::Truncated(format!(
            "the file is cut short: it has {present} of its {size} data bytes"
        )));
    }
    Ok(())
}

fn cut(file: &[u8], place: &str) -> Error {
    Error::Truncated(format!(
        "the file is cut short: it ends after {} bytes, {place}",
        file.len()
    ))
}
