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
    /// The closing delimiter, if the value lacks it.
    missing_end: &'a [u8],
}

impl Item<'_> {
    pub(crate) fn is(&self, tag: &str) -> bool {
        self.tag.eq_ignore_ascii_case(tag.as_bytes())
    }
}

pub(crate) fn items(text: &[u8]) -> impl Iterator<Item = Item<'_>> {
    Parser::new(text).flatten()
}

/// The text in a form that stricter parsers accept: stray values become comments, and an unclosed
/// string or text field is closed. Its items stay the same.
pub(crate) fn mended(text: &[u8]) -> Vec<u8> {
    let (mut mended, mut copied) = (Vec::new(), 0);
    for token in Parser::new(text) {
        let (span, before, after): (_, &[u8], &[u8]) = match token {
            Err(stray) => (stray, b"# ", b"\r\n"),
            Ok(item) => (item.span, b"", item.missing_end),
        };
        mended.extend(
            [
                &text[copied..span.start],
                before,
                &text[span.clone()],
                after,
            ]
            .concat(),
        );
        copied = span.end;
    }
    mended.extend(&text[copied..]);
    mended
}

/// Gives each value as an item, or as the place of a stray one that has no tag.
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

impl<'a> Parser<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: 0,
            statement: Statement::default(),
        }
    }
}

impl<'a> Iterator for Parser<'a> {
    type Item = Result<Item<'a>, Range<usize>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let rest = self.text[self.at..].trim_ascii_start();
            let start = self.text.len() - rest.len();
            let starts_line = self.text[..start].last().is_none_or(is_line_end);
            let tag = self.statement.next_tag();
            let token = match rest.first()? {
                // A semicolon where no value is due is a stray one, and opens nothing.
                b';' if starts_line && tag.is_some() => Token::text_field(rest),
                b'\'' | b'"' => Token::quoted(rest),
                b'#' => Token::until(rest, is_line_end),
                _ => Token::until(rest, u8::is_ascii_whitespace),
            };
            self.at = start + token.len;

            if rest[0] == b'_' {
                if !self.statement.is_loop || self.statement.values > 0 {
                    self.statement = Statement::new(start, false);
                }
                self.statement.tags.push(token.text);
            } else if starts_with(rest, "loop_") || starts_with(rest, "data_") {
                self.statement = Statement::new(start, starts_with(rest, "loop_"));
            } else if rest[0] != b'#' {
                let Some(tag) = tag else {
                    return Some(Err(start..self.at));
                };
                self.statement.values += 1;
                return Some(Ok(Item {
                    tag,
                    value: token.text,
                    span: start..self.at,
                    statement: self.statement.start,
                    missing_end: token.missing_end,
                }));
            }
        }
    }
}

/// The first word, comment, string or text field of some text.
struct Token<'a> {
    text: &'a [u8],
    /// The length, with any delimiters.
    len: usize,
    missing_end: &'a [u8],
}

impl<'a> Token<'a> {
    fn new(text: &'a [u8], len: usize, missing_end: &'a [u8]) -> Self {
        Self {
            text,
            len,
            missing_end,
        }
    }

    fn until(text: &'a [u8], end: fn(&u8) -> bool) -> Self {
        let len = text.iter().position(end).unwrap_or(text.len());
        Self::new(&text[..len], len, b"")
    }

    /// A text field ends at the next line that starts with a semicolon.
    fn text_field(text: &'a [u8]) -> Self {
        match text
            .windows(2)
            .position(|pair| is_line_end(&pair[0]) && pair[1] == b';')
        {
            Some(end) => Self::new(text[1..end].trim_ascii(), end + 2, b""),
            None => Self::new(text[1..].trim_ascii(), text.len(), b"\r\n;"),
        }
    }

    /// A quote closes its string only before white space. An unclosed string ends with its line.
    fn quoted(text: &'a [u8]) -> Self {
        let closes = |end: usize| {
            text[end] == text[0] && text.get(end + 1).is_none_or(u8::is_ascii_whitespace)
        };
        let end = (1..text.len()).find(|&end| is_line_end(&text[end]) || closes(end));
        match end.unwrap_or(text.len()) {
            end if text.get(end) == text.first() => Self::new(&text[1..end], end + 1, b""),
            end => Self::new(&text[1..end], end, &text[..1]),
        }
    }
}

pub(crate) fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Whether `text` starts with `prefix`, in any letter case.
pub(crate) fn starts_with(text: &[u8], prefix: &str) -> bool {
    (text.get(..prefix.len())).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}
