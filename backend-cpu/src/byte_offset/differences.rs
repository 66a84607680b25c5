//! Measures and writes the tokens for the differences between neighbours.
//!
//! Measuring keeps the first byte of each token, its head. A block of heads with no escape is its
//! own encoding, so writing reads the pixels again only for the other blocks.

use isokern_core::Element;
use isokern_core::byte_offset::Dialect;
use isokern_host::multiversioned;

use super::block::{BLOCK, has_escape};
use super::token::{self, ESCAPE};

/// The pixels that are measured again if one has an escape. They are then still in L1.
const STRETCH: usize = 8 * BLOCK;

/// A block of pixels, after the one before it.
type Window<T> = [T; BLOCK + 1];

/// A pixel type with its own rule for deltas. `u32` and `u64` follow their signed twins.
pub(super) trait Pixel: Element {
    fn minus(self, previous: Self) -> i64;
}

macro_rules! pixels {
    ($($type:ty: $delta:ty),*) => {$(
        impl Pixel for $type {
            #[inline(always)]
            fn minus(self, previous: Self) -> i64 {
                <$delta>::from(self).wrapping_sub(previous.into()).into()
            }
        }
    )*};
}

pixels!(u8: i16, i8: i16, u16: i32, i16: i32, i32: i32, i64: i64);

#[inline(always)]
fn deltas<T: Pixel>(run: &[T]) -> impl Iterator<Item = i64> {
    (run[1..].iter().zip(run)).map(|(pixel, &previous)| pixel.minus(previous))
}

/// The tokens of some consecutive pixels, once measured.
pub(super) struct Tokens<'a, T> {
    /// The pixel before them, and then the pixels.
    run: &'a [T],
    heads: &'a [u8],
    pub(super) bytes: usize,
    /// Which token is the first whose delta is −2³¹.
    pub(super) ambiguous: Option<usize>,
}

/// Measures the tokens of all the pixels of `run` but the first, and fills their `heads`.
#[multiversioned]
pub(super) fn measure<'a, T: Pixel>(
    run: &'a [T],
    dialect: Dialect,
    heads: &'a mut [u8],
) -> Tokens<'a, T> {
    let (mut bytes, mut ambiguous) = (0, None);
    for (first, heads) in (0..).step_by(STRETCH).zip(heads.chunks_mut(STRETCH)) {
        let stretch = &run[first..][..heads.len() + 1];
        if !fill_heads(stretch, heads) {
            bytes += heads.len();
            continue;
        }
        let (mut length, mut largest) = (0, 0);
        for magnitude in deltas(stretch).map(token::magnitude) {
            length += token::length(magnitude, dialect);
            largest = magnitude.max(largest);
        }
        bytes += length as usize;
        if largest > i32::MAX as u32 && ambiguous.is_none() {
            let found = deltas(stretch).position(|delta| delta == i32::MIN.into());
            ambiguous = found.map(|offset| first + offset);
        }
    }
    Tokens {
        run,
        heads,
        bytes,
        ambiguous,
    }
}

/// Stores the first byte of each token, and tells whether any is an escape.
#[inline(always)]
fn fill_heads<T: Pixel>(run: &[T], heads: &mut [u8]) -> bool {
    let mut escaped = false;
    for (head, delta) in heads.iter_mut().zip(deltas(run)) {
        // Both ends of this range have the escape for their low byte.
        *head = delta.clamp(-128, 128) as u8;
        escaped |= *head == ESCAPE;
    }
    escaped
}

/// Writes tokens to exactly as many bytes as they measure.
#[multiversioned]
pub(super) fn write<T: Pixel>(tokens: &Tokens<'_, T>, dialect: Dialect, mut bytes: &mut [u8]) {
    let mut run = tokens.run;
    for heads in tokens.heads.as_chunks().0 {
        let window: &Window<T> = run.first_chunk().expect("each head has a pixel");
        let len = if !has_escape(heads) {
            bytes[..BLOCK].copy_from_slice(heads);
            BLOCK
        } else if deltas(window).map(token::magnitude).fold(0, u32::max) <= i16::MAX as u32
            && let Some(room) = bytes.first_chunk_mut()
        {
            write_mixed(window, room)
        } else {
            write_each(window, dialect, bytes)
        };
        (run, bytes) = (&run[BLOCK..], &mut bytes[len..]);
    }
    write_each(run, dialect, bytes);
}

/// Writes a block of 1- and 3-byte tokens without a branch: each is stored as four bytes, and the
/// next overwrites the excess. `room` is so large that a `u8` offset needs no check.
#[inline(always)]
fn write_mixed<T: Pixel>(window: &Window<T>, room: &mut [u8; u8::MAX as usize + 4]) -> usize {
    let (mut words, mut lengths) = ([0u32; BLOCK], [0u8; BLOCK]);
    for ((word, length), delta) in words.iter_mut().zip(&mut lengths).zip(deltas(window)) {
        (*word, *length) = if token::magnitude(delta) <= i8::MAX as u32 {
            (delta as u32, 1)
        } else {
            ((delta as u32) << 8 | u32::from(ESCAPE), 3)
        };
    }
    let mut at = 0u8;
    for (word, &length) in words.iter().zip(&lengths) {
        room[at.into()..][..4].copy_from_slice(&word.to_le_bytes());
        at += length;
    }
    at.into()
}

#[inline(always)]
fn write_each<T: Pixel>(run: &[T], dialect: Dialect, bytes: &mut [u8]) -> usize {
    let mut at = 0;
    for delta in deltas(run) {
        at += token::write(delta, dialect, &mut bytes[at..]);
    }
    at
}
