//! The types in which products of gradients are added.

use std::num::Wrapping;
use std::ops::{Add, Sub};

use bytemuck::Pod;

/// The type of products and box sums: see [`Filter::sums`](isokern_core::corners::Filter).
///
/// Integers wrap because kernels run past the end of a row, into lanes that hold anything.
pub(super) trait Sum: Pod + Send + Sync + Add<Output = Self> + Sub<Output = Self> {
    /// The start of a sum, which the compiler need not add. For floats that is −0.
    const NOTHING: Self;
    /// Whether the order of additions never matters, so that a running sum has the right bits.
    const IS_EXACT: bool;

    /// The product of two gradients. Those of a `u8` image are whole numbers below 2¹⁸.
    fn product(a: f32, b: f32) -> Self;
    fn to_f32(self) -> f32;
}

impl Sum for f32 {
    const NOTHING: Self = -0.0;
    const IS_EXACT: bool = false;

    #[inline(always)]
    fn product(a: f32, b: f32) -> Self {
        a * b
    }

    #[inline(always)]
    fn to_f32(self) -> f32 {
        self
    }
}

/// Converts a whole number below 2²², which `as` would do with slow checks of the range.
#[inline(always)]
fn to_integer(whole: f32) -> i32 {
    /// Between 2²³ and 2²⁴, floats are the whole numbers, and their bits count up by one.
    const BIAS: f32 = (3 << 22) as f32;
    ((whole + BIAS).to_bits().wrapping_sub(BIAS.to_bits())).cast_signed()
}

macro_rules! integer_sums {
    ($($integer:ident)*) => {$(
        impl Sum for Wrapping<$integer> {
            const NOTHING: Self = Self(0);
            const IS_EXACT: bool = true;

            #[inline(always)]
            fn product(a: f32, b: f32) -> Self {
                Self($integer::from(to_integer(a))) * Self($integer::from(to_integer(b)))
            }

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self.0 as f32
            }
        }
    )*};
}

integer_sums!(i32 i64);
