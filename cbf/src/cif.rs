//! The syntax of CIF text: tags, values and loops. Any bytes parse, and what makes no sense is skipped.

use std::ops::Range;

/// One value with its tag. A loop gives its items row by row.
#[derive(Clone, Debug)]
pub(crate) struct Item<'a> {
    pub(crate) tag: &'a [u8],
    /// The value without its quotes or semicolons.
    pub(crate) value: &'a [u8],
    /// Where the value is, with them.
    pub(crate) span: Range<usize>,
    /// Where the item's loop starts, or else its tag.
    pub(crate) statement: usize,
}

impl Item<'_> {
    pub(crate) fn is(&self, tag: &str) -> bool {
        self.tag.eq_ignore_ascii_case(tag.as_bytes())
    }
}

pub(crate) fn items(text: &[u8]) -> impl Iterator<Item = Item<'_>> {
    Parser {
        text,
        at: 0,
        statement: Statement::default(),
    }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    statement: Statement<'a>,
}

/// A loop, or a single tag, that is taking values.
#[derive(Default)]
struct Statement<'a> {
    start: usize,
    is_loop: bool,
    tags: Vec<&'a [u8]>,
    values: usize,
}

impl<'a> Statement<'a> {
    fn new(start: usize, is_loop: bool) -> Self {
        Self {
            start,
            is_loop,
            ..Self::default()
        }
    }

    /// The tag of the next value, if one is due.
    fn next_tag(&self) -> Option<&'a [u8]> {
        let column = match self.is_loop {
            true => self.values.checked_rem(self.tags.len())?,
            false => self.values,
        };
        self.tags.get(column).copied()
    }
}

impl<'a> Iterator for Parser<'a> {
    type Item = Item<'a>;

    fn next(&mut self) -> Option<Item<'a>> {
        loop {
            let rest = self.text[self.at..].trim_ascii_start();
            let start = self.text.len() - rest.len();
            let starts_line = self.text[..start].last().is_none_or(is_line_end);
            let tag = self.statement.next_tag();
            let (token, len) = match rest.first()? {
                // A semicolon where no value is due is a stray one, and opens nothing.
                b';' if starts_line && tag.is_some() => text_field(rest),
                b'\'' | b'"' => quoted(rest),
                b'#' => until(rest, is_line_end),
                _ => until(rest, u8::is_ascii_whitespace),
            };
            self.at = start + len;

            if rest[0] == b'_' {
                if !self.statement.is_loop || self.statement.values > 0 {
                    self.statement = Statement::new(start, false);
                }
                self.statement.tags.push(token);
            } else if starts_with(rest, "loop_") || starts_with(rest, "data_") {
                self.statement = Statement::new(start, starts_with(rest, "loop_"));
            } else if let Some(tag) = tag.filter(|_| rest[0] != b'#') {
                self.statement.values += 1;
                return Some(Item {
                    tag,
                    value: token,
                    span: start..self.at,
                    statement: self.statement.start,
                });
            }
        }
    }
}

/// The token that ends before the first `end` byte, and its length.
fn until(text: &[u8], end: fn(&u8) -> bool) -> (&[u8], usize) {
    let len = text.iter().position(end).unwrap_or(text.len());
    (&text[..len], len)
}

/// A text field ends at the next line that starts with a semicolon.
fn text_field(text: &[u8]) -> (&[u8], usize) {
    match text
        .windows(2)
        .position(|pair| is_line_end(&pair[0]) && pair[1] == b';')
    {
        Some(end) => (text[1..end].trim_ascii(), end + 2),
        None => (text[1..].trim_ascii(), text.len()),
    }
}

/// A quote closes its string only before white space. An unclosed string ends with its line.
fn quoted(text: &[u8]) -> (&[u8], usize) {
    for (end, byte) in text.iter().enumerate().skip(1) {
        if is_line_end(byte) {
            return (&text[1..end], end);
        }
        if *byte == text[0] && text.get(end + 1).is_none_or(u8::is_ascii_whitespace) {
            return (&text[1..end], end + 1);
        }
    }
    (&text[1..], text.len())
}

pub(crate) fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Whether `text` starts with `prefix`, in any letter case.
pub(crate) fn starts_with(text: &[u8], prefix: &str) -> bool {
    (text.get(..prefix.len())).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}
