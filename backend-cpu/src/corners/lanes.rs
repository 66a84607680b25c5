//! Arithmetic on several columns at once, in whichever type keeps the sums right.

use std::num::Wrapping;
use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;

/// The columns that a kernel works on at once: one AVX-512 register, or two of AVX2.
pub(super) const LANES: usize = 16;

/// The type of gradients, products and sums: see [`Filter::sums`](isokern_core::corners::Filter).
///
/// Integers wrap because kernels run past the end of a row, into lanes that hold anything.
pub(super) trait Sum: Pod + Send + Sync + Add<Output = Self> + Sub<Output = Self> {
    fn from_i16(value: i16) -> Self;
    /// The product of two numbers that are no larger than a gradient.
    fn times(self, other: Self) -> Self;
    fn to_f32(self) -> f32;
}

impl Sum for f32 {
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

/// The values of neighbouring columns. An array of them stays in registers across a loop whose
/// length is known only at run time, such as the one over a block.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S>(pub(super) [S; LANES]);

impl<S: Sum> Lanes<S> {
    #[inline(always)]
    pub(super) fn splat(value: S) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub(super) fn load(from: &[S], at: usize) -> Self {
        Self(
            from[at..at + LANES]
                .try_into()
                .expect("the range is a lane each"),
        )
    }

    #[inline(always)]
    pub(super) fn store(self, to: &mut [S], at: usize) {
        to[at..at + LANES].copy_from_slice(&self.0);
    }

    #[inline(always)]
    pub(super) fn to_f32(self) -> Lanes<f32> {
        Lanes(self.0.map(S::to_f32))
    }
}

impl Lanes<f32> {
    #[inline(always)]
    pub(super) fn sqrt(self) -> Self {
        Self(self.0.map(f32::sqrt))
    }
}

macro_rules! lane_wise {
    ($($trait:ident::$method:ident as $each:ident),*) => {$(
        impl<S: Sum> $trait for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for lane in 0..LANES {
                    self.0[lane] = self.0[lane].$each(other.0[lane]);
                }
                self
            }
        }
    )*};
}

lane_wise!(Add::add as add, Sub::sub as sub, Mul::mul as times);
