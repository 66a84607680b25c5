//! The types that the kernels are compiled for.

use std::num::Wrapping;
use std::ops::{Add, Sub};

use bytemuck::Pod;

/// The type of gradients, products and sums: see [`Filter::sums`](isokern_core::corners::Filter).
///
/// Integers wrap because kernels run past the end of a row, into lanes that hold anything.
pub(super) trait Sum: Pod + Send + Sync + Add<Output = Self> + Sub<Output = Self> {
    /// The start of a sum, which the compiler need not add. For floats that is −0.
    const NOTHING: Self;

    fn from_i16(value: i16) -> Self;
    /// The product of two numbers that are no larger than a gradient.
    fn times(self, other: Self) -> Self;
    fn to_f32(self) -> f32;
}

impl Sum for f32 {
    const NOTHING: Self = -0.0;

    #[inline(always)]
    fn from_i16(value: i16) -> Self {
        value.into()
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn to_f32(self) -> f32 {
        self
    }
}

macro_rules! integer_sums {
    ($($integer:ident)*) => {$(
        impl Sum for Wrapping<$integer> {
            const NOTHING: Self = Self(0);

            #[inline(always)]
            fn from_i16(value: i16) -> Self {
                Self(value.into())
            }

            /// Gradients fit 32 bits, and saying so spares a slow 64-bit multiply.
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                Self($integer::from(self.0 as i32)) * Self($integer::from(other.0 as i32))
            }

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self.0 as f32
            }
        }
    )*};
}

integer_sums!(i32 i64);

/// A pixel whose image can be worked in `S`.
pub(super) trait Pixel<S>: Pod + Sync {
    fn widen(self, scale: f32) -> S;
}

impl<S: Sum> Pixel<S> for u8 {
    #[inline(always)]
    fn widen(self, _: f32) -> S {
        S::from_i16(self.into())
    }
}

impl Pixel<f32> for u16 {
    #[inline(always)]
    fn widen(self, scale: f32) -> f32 {
        f32::from(self) * scale
    }
}

impl Pixel<f32> for f32 {
    #[inline(always)]
    fn widen(self, _: f32) -> f32 {
        self
    }
}
