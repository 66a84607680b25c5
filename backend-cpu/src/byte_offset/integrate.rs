//! Sums deltas into pixels.

use std::array;

use isokern_core::byte_offset::Dialect;
use isokern_core::{Element, multiversioned};
use macro_rules_attribute::apply;
use wide::i16x8;

use super::parse::{BLOCK, Sink, parse};
use super::survey::Cursor;

/// An integer pixel.
pub(super) trait Integer: Element {
    /// The unsigned type of the same size, whose kernel gives the same bits.
    type Bits: Integer;

    /// The low bits of a running value.
    fn cut(value: i64) -> Self;

    fn to_f32(self) -> f32;
}

macro_rules! integers {
    ($($type:ty: $bits:ty),*) => {$(
        impl Integer for $type {
            type Bits = $bits;

            #[inline(always)]
            fn cut(value: i64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }
        }
    )*};
}

integers!(u8: u8, i8: u8, u16: u16, i16: u16, u32: u32, i32: u32, u64: u64, i64: u64);

/// Decodes from `from` until `pixels` are full or the tokens end, and returns where it stopped.
pub(super) fn to_integers<T: Integer>(
    bytes: &[u8],
    dialect: Dialect,
    from: Cursor,
    pixels: &mut [T],
) -> Cursor {
    integrate::<T::Bits>(bytes, dialect, from, bytemuck::cast_slice_mut(pixels))
}

/// Like [`to_integers`], converting each `T` to `f32` while it is in L1.
pub(super) fn to_floats<T: Integer>(
    bytes: &[u8],
    dialect: Dialect,
    from: Cursor,
    pixels: &mut [f32],
) -> Cursor {
    const TILE: usize = 2048;

    let mut tile = [T::default(); TILE];
    pixels.chunks_mut(TILE).fold(from, |from, floats| {
        let end = to_integers(bytes, dialect, from, &mut tile[..floats.len()]);
        for (float, integer) in floats.iter_mut().zip(&tile) {
            *float = integer.to_f32();
        }
        end
    })
}

#[apply(multiversioned!)]
fn integrate<T: Integer>(bytes: &[u8], dialect: Dialect, from: Cursor, pixels: &mut [T]) -> Cursor {
    let mut sink = Integrator {
        pixels,
        written: 0,
        value: from.value,
    };
    Cursor {
        byte: parse(bytes, from.byte, bytes.len(), dialect, &mut sink),
        pixel: from.pixel + sink.written,
        value: sink.value,
    }
}

struct Integrator<'a, T> {
    pixels: &'a mut [T],
    written: usize,
    value: i64,
}

impl<T: Integer> Sink for Integrator<'_, T> {
    #[inline(always)]
    fn room(&self) -> usize {
        self.pixels.len() - self.written
    }

    #[inline(always)]
    fn plain(&mut self, block: &[u8; BLOCK]) {
        let sums = prefix_sums(block);
        for (pixel, &sum) in self.pixels[self.written..][..BLOCK].iter_mut().zip(&sums) {
            *pixel = T::cut(self.value.wrapping_add(sum.into()));
        }
        self.value = self.value.wrapping_add(sums[BLOCK - 1].into());
        self.written += BLOCK;
    }

    #[inline(always)]
    fn mixed(&mut self, deltas: &[i16; BLOCK], mut starts: u64) {
        let count = starts.count_ones() as usize;
        for pixel in &mut self.pixels[self.written..][..count] {
            let delta = deltas[starts.trailing_zeros() as usize % BLOCK];
            starts &= starts.wrapping_sub(1);
            self.value = self.value.wrapping_add(delta.into());
            *pixel = T::cut(self.value);
        }
        self.written += count;
    }

    #[inline(always)]
    fn single(&mut self, delta: i64) {
        self.value = self.value.wrapping_add(delta);
        self.pixels[self.written] = T::cut(self.value);
        self.written += 1;
    }
}

/// The running sums of a block of 1-byte deltas, which fit 16 bits.
#[inline(always)]
fn prefix_sums(block: &[u8; BLOCK]) -> [i16; BLOCK] {
    let mut deltas = [0; BLOCK];
    for (delta, &byte) in deltas.iter_mut().zip(block) {
        *delta = i16::from(byte as i8);
    }
    let mut vectors: [i16x8; BLOCK / 8] = bytemuck::cast(deltas);
    let mut carry = i16x8::ZERO;
    for vector in &mut vectors {
        let sums = add_shifted::<4>(add_shifted::<2>(add_shifted::<1>(*vector)));
        *vector = sums + carry;
        carry += i16x8::splat(sums.to_array()[7]);
    }
    bytemuck::cast(vectors)
}

/// Adds to each lane the one `BY` lanes before it.
#[inline(always)]
fn add_shifted<const BY: usize>(vector: i16x8) -> i16x8 {
    let lanes = vector.to_array();
    vector + i16x8::from(array::from_fn(|i| if i < BY { 0 } else { lanes[i - BY] }))
}
