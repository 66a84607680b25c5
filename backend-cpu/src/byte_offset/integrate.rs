//! Sums deltas into pixels.

use isokern_core::Element;
use isokern_core::byte_offset::Dialect;
use isokern_host::multiversioned;

use super::block::BLOCK;
use super::parse::{Deltas, LONGEST_RUN, Sink, parse};
use super::shorts::running_sums;
use super::survey::Cursor;

/// An integer pixel.
pub(crate) trait Integer: Element {
    /// The unsigned type of the same size, whose kernel gives the same bits.
    type Bits: Integer;

    /// The low bits of a running value.
    fn cut(value: i64) -> Self;

    /// Adds a delta, wrapping.
    fn plus(self, delta: i16) -> Self;

    /// A running value with these low bits.
    fn to_value(self) -> i64;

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
            fn plus(self, delta: i16) -> Self {
                self.wrapping_add(delta as Self)
            }

            #[inline(always)]
            fn to_value(self) -> i64 {
                self as i64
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
pub(crate) fn to_integers<T: Integer>(
    bytes: &[u8],
    dialect: Dialect,
    from: Cursor,
    pixels: &mut [T],
) -> Cursor {
    integrate::<T::Bits>(bytes, dialect, from, bytemuck::cast_slice_mut(pixels)).0
}

/// Decodes the low 16 bits of pixels, unless a delta has more. If each of them is within 2¹⁴ of
/// zero, like the running `value` before them, then they are the whole pixels.
pub(crate) fn to_low_bits(
    bytes: &[u8],
    mut from: Cursor,
    value: i16,
    pixels: &mut [i16],
) -> Option<Cursor> {
    from.value = value.into();
    let pixels = bytemuck::cast_slice_mut(pixels);
    let (end, has_long_delta) = integrate::<u16>(bytes, Dialect::Specification, from, pixels);
    let value = (end.value as i16).into();
    (!has_long_delta).then_some(Cursor { value, ..end })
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

/// Also tells whether a delta had more than 16 bits.
#[multiversioned]
fn integrate<T: Integer>(
    bytes: &[u8],
    dialect: Dialect,
    from: Cursor,
    pixels: &mut [T],
) -> (Cursor, bool) {
    let mut sink = Integrator {
        pixels,
        written: 0,
        value: from.value,
        has_long_delta: false,
        deltas: [0; LANES + LONGEST_RUN],
        fours: [0; LANES + LONGEST_RUN],
    };
    let end = Cursor {
        byte: parse(bytes, from.byte, bytes.len(), dialect, &mut sink),
        pixel: from.pixel + sink.written,
        value: sink.value,
    };
    (end, sink.has_long_delta)
}

/// The running values that advance side by side through a plain run.
const LANES: usize = 16;

struct Integrator<'a, T> {
    pixels: &'a mut [T],
    written: usize,
    value: i64,
    has_long_delta: bool,
    /// A plain run after `LANES` zeros, and the sums of its last four deltas at each place.
    deltas: [i8; LANES + LONGEST_RUN],
    fours: [i16; LANES + LONGEST_RUN],
}

impl<T: Integer> Integrator<'_, T> {
    /// Each pixel is the one 16 places before it plus the last 16 deltas, which are four sums of
    /// four. Unlike a prefix sum within a vector, this needs no shuffles and so suits any width.
    #[inline(always)]
    fn slide(&mut self, deltas: &[u8]) {
        let len = deltas.len();
        self.deltas[LANES..][..len].copy_from_slice(bytemuck::cast_slice(deltas));
        let back = |by: usize| &self.deltas[LANES - by..][..len];
        let (a, b, c, d) = (back(0), back(1), back(2), back(3));
        for (i, four) in self.fours[LANES..][..len].iter_mut().enumerate() {
            *four = i16::from(a[i]) + i16::from(b[i]) + i16::from(c[i]) + i16::from(d[i]);
        }
        let mut values = [T::cut(self.value); LANES];
        let (groups, _) = self.pixels[self.written..][..len].as_chunks_mut::<LANES>();
        for (group, pixels) in groups.iter_mut().enumerate() {
            let fours = &self.fours[group * LANES..][..2 * LANES];
            for (i, value) in values.iter_mut().enumerate() {
                *value = value.plus(fours[i + 4] + fours[i + 8] + fours[i + 12] + fours[i + 16]);
            }
            *pixels = values;
        }
    }
}

impl<T: Integer> Sink for Integrator<'_, T> {
    #[inline(always)]
    fn room(&self) -> usize {
        self.pixels.len() - self.written
    }

    #[inline(always)]
    fn plain(&mut self, run: &[[u8; BLOCK]]) {
        let deltas = run.as_flattened();
        if size_of::<T>() == 2 {
            let pixels = bytemuck::cast_slice_mut(&mut self.pixels[self.written..][..deltas.len()]);
            running_sums(deltas, self.value as i16, pixels);
        } else {
            self.slide(deltas);
        }
        self.written += deltas.len();
        self.value = self.pixels[self.written - 1].to_value();
    }

    /// Whole groups make the loop's end predictable. The surplus adds the zero after the deltas,
    /// and the next tokens overwrite it.
    #[inline(always)]
    fn mixed(&mut self, deltas: &Deltas, mut starts: u64) {
        let (groups, _) = self.pixels[self.written..][..BLOCK].as_chunks_mut::<8>();
        self.written += starts.count_ones() as usize;
        for group in groups {
            for pixel in group {
                let delta = deltas[starts.trailing_zeros() as usize];
                starts &= starts.wrapping_sub(1);
                self.value = self.value.wrapping_add(delta.into());
                *pixel = T::cut(self.value);
            }
            if starts == 0 {
                break;
            }
        }
    }

    #[inline(always)]
    fn single(&mut self, delta: i64) {
        self.has_long_delta |= i16::try_from(delta).is_err();
        self.value = self.value.wrapping_add(delta);
        self.pixels[self.written] = T::cut(self.value);
        self.written += 1;
    }
}
