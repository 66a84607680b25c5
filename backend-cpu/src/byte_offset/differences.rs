//! Measures and writes the tokens for the differences between neighbours.
//!
//! Each function takes a run of pixels, and encodes all but the first. Measuring leaves the first
//! byte of each token in a list of heads. A block of heads with no escape is already its own
//! encoding, so writing reads the pixels again only for the others.

use isokern_core::byte_offset::Dialect;
use isokern_core::{Element, multiversioned};
use macro_rules_attribute::apply;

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

/// What [`measure`] finds in a run.
pub(super) struct Measure {
    pub(super) bytes: usize,
    /// Which delta is the first to be −2³¹.
    pub(super) ambiguous: Option<usize>,
}

/// Measures the tokens of a run of under 2²⁸ pixels, and fills their `heads`.
#[apply(multiversioned!)]
pub(super) fn measure<T: Pixel>(run: &[T], dialect: Dialect, heads: &mut [u8]) -> Measure {
    let (mut bytes, mut any_bits) = (0, 0);
    for (stretch, heads) in heads.chunks_mut(STRETCH).enumerate() {
        let pixels = &run[stretch * STRETCH..][..heads.len() + 1];
        let mut escaped = false;
        for (head, delta) in heads.iter_mut().zip(deltas(pixels)) {
            // Both ends of this range have the escape for their low byte.
            *head = delta.clamp(-128, 128) as u8;
            escaped |= *head == ESCAPE;
        }
        if !escaped {
            bytes += heads.len() as u32;
            continue;
        }
        for magnitude in deltas(pixels).map(token::magnitude) {
            bytes += token::length(magnitude, dialect);
            any_bits |= magnitude;
        }
    }
    let find = || deltas(run).position(|delta| delta == i32::MIN.into());
    Measure {
        bytes: bytes as usize,
        ambiguous: (any_bits > i32::MAX as u32).then(find).flatten(),
    }
}

/// Writes the tokens of a run to exactly as many bytes as [`measure`] found.
#[apply(multiversioned!)]
pub(super) fn write<T: Pixel>(mut run: &[T], dialect: Dialect, heads: &[u8], mut bytes: &mut [u8]) {
    for heads in heads.as_chunks().0 {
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
