//! Elements as core's ordinals: unsigned integers in the same order, of 32 or 64 bits.

use std::ops::{BitXor, Not};

use bytemuck::{Pod, cast};
use isokern_core::{Item, f16};

use super::block::Real;
use super::key::Keyed;

/// The type of an ordinal.
pub(super) trait Word:
    Pod + Ord + Default + Send + Sync + Into<u64> + Not<Output = Self> + BitXor<Output = Self>
{
    type Signed: Pod + Ord + Send;

    const MAX: Self;

    /// A signed integer in the same order. AVX2 compares only those in one instruction.
    fn signed(self) -> Self::Signed;
    fn from_signed(signed: Self::Signed) -> Self;

    /// The low bits of a number.
    fn of(number: u64) -> Self;
    fn wrapping_sub(self, other: Self) -> Self;
    fn shifted_down(self, bits: u32) -> Self;

    /// Whether the ordinal is between two others, ends included.
    #[inline(always)]
    fn is_within(self, [low, high]: [Self; 2]) -> bool {
        self.wrapping_sub(low) <= high.wrapping_sub(low)
    }
}

macro_rules! words {
    ($($type:ty => $signed:ty),*) => {$(
        impl Word for $type {
            type Signed = $signed;

            const MAX: Self = Self::MAX;

            #[inline(always)]
            fn signed(self) -> $signed {
                self as $signed ^ <$signed>::MIN
            }

            #[inline(always)]
            fn from_signed(signed: $signed) -> Self {
                (signed ^ <$signed>::MIN) as Self
            }

            #[inline(always)]
            fn of(number: u64) -> Self {
                number as Self
            }

            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn shifted_down(self, bits: u32) -> Self {
                self.wrapping_shr(bits)
            }
        }
    )*};
}

words!(u32 => i32, u64 => i64);

/// An element with the [ordinal](isokern_core::reduce::Number::ordinal) that core gives it.
pub(super) trait Ordered: Keyed {
    type Ordinal: Word;

    fn ordinal(self) -> Self::Ordinal;
    fn from_ordinal(ordinal: Self::Ordinal) -> Self;
    fn to_f64(self) -> f64;

    /// The ordinal and `true` if the element counts. Otherwise the greatest ordinal, which sorts last.
    #[inline(always)]
    fn ordinal_or_greatest(
        self,
        valid: [Self::Ordinal; 2],
        is_included: bool,
    ) -> (Self::Ordinal, bool) {
        let counts = self.ordinal().is_within(valid) & is_included;
        (if counts { self.ordinal() } else { Word::MAX }, counts)
    }
}

macro_rules! ordered {
    (|$item:ident| $to_f64:expr; $($type:ty => $bits:ty, $ordinal:ty;)*) => {$(
        impl Ordered for $type {
            type Ordinal = $ordinal;

            #[inline(always)]
            fn ordinal(self) -> $ordinal {
                let sign = (const { Self::TYPE.is_signed() } as $bits) << (<$bits>::BITS - 1);
                (self.key().0 ^ sign).into()
            }

            #[inline(always)]
            fn from_ordinal(ordinal: $ordinal) -> Self {
                let sign = (const { Self::TYPE.is_signed() } as $bits) << (<$bits>::BITS - 1);
                Self::from_key(cast(ordinal as $bits ^ sign))
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                let $item = self;
                $to_f64
            }
        }
    )*};
}

ordered! {
    |item| item as f64;
    u8 => u8, u32;
    i8 => u8, u32;
    u16 => u16, u32;
    i16 => u16, u32;
    u32 => u32, u32;
    i32 => u32, u32;
    u64 => u64, u64;
    i64 => u64, u64;
}

ordered! {
    |item| Into::<f64>::into(Real::widen(item));
    f16 => u16, u32;
    f32 => u32, u32;
    f64 => u64, u64;
}

/// An integer of up to 32 bits.
pub(super) trait SmallInteger: Ordered<Ordinal = u32> + Into<i64> {}

impl<T: Ordered<Ordinal = u32> + Into<i64>> SmallInteger for T {}
