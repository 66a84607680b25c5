//! Checks or expands one LZ4 block, whose form `isokern_core::bitshuffle` describes.
//!
//! Bit planes give many short sequences and a few very long runs, which general decoders in safe
//! Rust copy a byte at a time. Here every copy moves whole vectors, and the next sequence overwrites
//! what it wrote past its end.

use bytemuck::cast;
use isokern_host::multiversioned;

/// The bytes of one copy, and so the room that an output needs after its end.
pub(super) const STEP: usize = 32;

/// Some literals, and then a match unless the block ends.
struct Sequence<'a> {
    /// Where the literals go.
    start: usize,
    /// The rest of the block, from the first literal on.
    bytes: &'a [u8],
    literals: usize,
    offset: usize,
    matched: usize,
}

/// Whether this is the LZ4 of `size` bytes.
pub(super) fn is_valid(block: &[u8], size: usize) -> bool {
    walk(block, size, |_| ()).is_some()
}

/// Expands a block to all of `output` but the last [`STEP`] bytes, if it [`is_valid`].
#[multiversioned]
pub(super) fn expand(block: &[u8], output: &mut [u8]) -> bool {
    let size = output.len() - STEP;
    walk(
        block,
        size,
        #[inline(always)]
        |sequence| write(sequence, output),
    )
    .is_some()
}

/// Gives `take` each sequence, once it is known to fit both the block and `size` bytes.
#[inline(always)]
fn walk<'a>(mut rest: &'a [u8], size: usize, mut take: impl FnMut(Sequence<'a>)) -> Option<()> {
    let mut start = 0;
    loop {
        let token = *rest.split_off_first()?;
        let literals = length(&mut rest, token >> 4)?;
        let bytes = rest;
        rest = rest.get(literals..)?;
        let (is_last, mut offset, mut matched) = (rest.is_empty(), 0, 0);
        if !is_last {
            let field;
            (field, rest) = rest.split_first_chunk()?;
            offset = u16::from_le_bytes(*field).into();
            matched = length(&mut rest, token & 15)?.checked_add(4)?;
            (1..=start + literals).contains(&offset).then_some(())?;
        }
        let room = (size - start).checked_sub(literals)?.checked_sub(matched)?;
        take(Sequence {
            start,
            bytes,
            literals,
            offset,
            matched,
        });
        if is_last {
            return (room == 0).then_some(());
        }
        start = size - room;
    }
}

/// Half of a token, with the bytes that extend it.
#[inline(always)]
fn length(rest: &mut &[u8], half: u8) -> Option<usize> {
    if half < 15 {
        return Some(half.into());
    }
    let mut length = 15_usize;
    while let Some(later) = rest.strip_prefix(&[255; 8]) {
        (*rest, length) = (later, length.saturating_add(8 * 255));
    }
    loop {
        let more = *rest.split_off_first()?;
        length = length.saturating_add(more.into());
        if more < 255 {
            return Some(length);
        }
    }
}

#[inline(always)]
fn write(sequence: Sequence<'_>, output: &mut [u8]) {
    let Sequence {
        start,
        bytes,
        literals,
        offset,
        matched,
    } = sequence;
    match bytes.first_chunk::<STEP>() {
        Some(step) if literals <= STEP => output[start..][..STEP].copy_from_slice(step),
        _ => output[start..][..literals].copy_from_slice(&bytes[..literals]),
    }
    if matched == 0 {
        return;
    }
    let (mut to, end) = (start + literals, start + literals + matched);
    let from = to - offset;
    if offset <= 2 {
        let pairs: [u8; STEP] = cast([[output[from], output[to - 1]]; STEP / 2]);
        return output[to..end + STEP].as_chunks_mut().0.fill(pairs);
    }
    // A match that overlaps itself repeats, so each copy doubles what the next may take.
    while to < end {
        let len = (to - from).min(end - to);
        match len {
            ..=STEP => output.copy_within(from..from + STEP, to),
            _ => output.copy_within(from..from + len, to),
        }
        to += len;
    }
}
