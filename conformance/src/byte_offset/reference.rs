//! `byte_offset` in plain scalar code.

use isokern_core::byte_offset::{DecodeJob, Decoded, Dialect, EncodeJob};
use isokern_core::{ElementType, Error, Result, with_element};

pub(crate) fn decode_byte_offset(mut job: DecodeJob<'_>) -> Result<Decoded> {
    let bytes = Vec::from_iter(job.bytes().host::<u8>()?.iter().copied());
    let (element, dialect) = (job.element(), job.dialect());
    let (mut value, mut end) = (0_i128, 0);
    let (range, output) = (job.range(), job.output());

    let mut pixels = Vec::new();
    while pixels.len() < range.len()
        && let Some((delta, len)) = read_token(&bytes[end..], dialect)
    {
        value = wrap(value + delta, element.size(), element.is_signed());
        pixels.push(value);
        end += len;
    }
    with_element!(output.element(), T in [U8, I8, U16, I16, U32, I32, U64, I64, F32] => {
        let mut output = output.host::<T>()?;
        output.iter_mut().skip(range.start).zip(&pixels).for_each(|(to, &pixel)| *to = pixel as T);
    }, else return Err(Error::Unsupported("decoding to this type".into())));
    Ok(Decoded {
        pixels: pixels.len(),
        bytes: end,
    })
}

pub(crate) fn encode_byte_offset(mut job: EncodeJob<'_>) -> Result<()> {
    let input = job.pixels();
    let pixels: Vec<i128> = with_element!(input.element(), T in integers => {
        input.host::<T>()?.iter().map(|&pixel| pixel.into()).collect()
    }, else return Err(Error::Unsupported("encoding floats".into())));

    let (mut bytes, mut previous) = (Vec::new(), 0);
    for (index, pixel) in pixels.into_iter().enumerate() {
        let delta = delta(pixel - previous, input.element());
        if delta == lowest(4) {
            job.report_ambiguous(index);
        }
        write_token(delta, shortest(delta, job.dialect()), &mut bytes);
        previous = pixel;
    }
    let mut output = job.reserve(bytes.len())?.host::<u8>()?;
    output
        .iter_mut()
        .zip(bytes)
        .for_each(|(to, byte)| *to = byte);
    Ok(())
}

/// The widths in bytes that a delta may have. Each but the last has an escape to the next.
pub(super) fn widths(dialect: Dialect) -> &'static [usize] {
    match dialect {
        Dialect::Specification => &[1, 2, 4, 8],
        Dialect::Cbflib => &[1, 2, 4],
    }
}

/// The most negative number of a width, which is its escape.
pub(super) fn lowest(width: usize) -> i128 {
    -(1 << (8 * width - 1))
}

/// The number with the same low `width` bytes that fits that width.
fn wrap(value: i128, width: usize, signed: bool) -> i128 {
    let least = if signed { lowest(width) } else { 0 };
    ((value - least) & ((1 << (8 * width)) - 1)) + least
}

fn delta(difference: i128, element: ElementType) -> i128 {
    match element.size() {
        1 | 2 => difference,
        width => wrap(difference, width, true),
    }
}

/// The first token's delta and length, if it is whole.
fn read_token(bytes: &[u8], dialect: Dialect) -> Option<(i128, usize)> {
    let (mut delta, mut len) = (0, 0);
    for &width in widths(dialect) {
        let field = bytes.get(len..len + width)?;
        let unsigned = (field.iter().rev()).fold(0, |value, &byte| value * 256 + i128::from(byte));
        (delta, len) = (wrap(unsigned, width, true), len + width);
        if delta != lowest(width) {
            break;
        }
    }
    Some((delta, len))
}

/// The narrowest width that holds a delta as something other than an escape.
fn shortest(delta: i128, dialect: Dialect) -> usize {
    let widths = widths(dialect);
    let fitting = widths.iter().find(|&&width| delta.abs() < -lowest(width));
    *fitting.unwrap_or(&widths[widths.len() - 1])
}

/// Appends the token that gives a delta `width` bytes.
pub(super) fn write_token(delta: i128, width: usize, bytes: &mut Vec<u8>) {
    for narrower in [1, 2, 4].into_iter().filter(|&narrower| narrower < width) {
        bytes.extend(&lowest(narrower).to_le_bytes()[..narrower]);
    }
    bytes.extend(&delta.to_le_bytes()[..width]);
}
