//! Elements compared as unsigned integers of their own width.
//!
//! The compiler vectorises the least of many integers, but not of many floats, nor of only those
//! that pass a test. So each element is measured by its wrapping distance from either end of a
//! range. Whatever is outside, NaN included, is then further away than anything inside, and one
//! branchless kernel serves all types.

use std::num::Wrapping;
use std::ops::{Add, BitOr, BitXor, Not, RangeInclusive, Sub};

use bytemuck::{Pod, Zeroable, cast};
use isokern_core::reduce::{Number, Numeric};
use isokern_core::{Item, f16};

/// An element with a key that rises as it does, but for wrapping. −0 is just below +0.
pub(super) trait Keyed: Numeric {
    type Key: Pod
        + Ord
        + Add<Output = Self::Key>
        + Sub<Output = Self::Key>
        + Not<Output = Self::Key>
        + BitOr<Output = Self::Key>
        + BitXor<Output = Self::Key>;

    /// The least and the greatest element, which for floats are the infinities.
    const ENDS: [Self; 2];

    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;

    /// The items whose bits are the least and the greatest unsigned, and the greatest signed. The
    /// extrema of floats are among them, and so is a NaN if there is any.
    fn outermost(items: &[Self]) -> [Self; 3];
}

macro_rules! keyed {
    ($($type:ty => $key:ty, $signed:ty, $ends:expr;)*) => {$(
        impl Keyed for $type {
            type Key = Wrapping<$key>;

            const ENDS: [Self; 2] = $ends;

            /// Inverts the magnitude of a negative float.
            #[inline(always)]
            fn key(self) -> Self::Key {
                let bits: $signed = cast(self);
                let magnitude = if const { Self::TYPE.is_float() } { <$signed>::MAX } else { 0 };
                cast(bits ^ ((bits >> (<$signed>::BITS - 1)) & magnitude))
            }

            #[inline(always)]
            fn from_key(key: Self::Key) -> Self {
                cast(cast::<_, Self>(key).key())
            }

            #[inline(always)]
            fn outermost(items: &[Self]) -> [Self; 3] {
                let (mut least, mut greatest, mut signed) = (<$key>::MAX, 0, <$signed>::MIN);
                for &item in items {
                    least = least.min(cast(item));
                    greatest = <$key>::max(greatest, cast(item));
                    signed = signed.max(cast(item));
                }
                [cast(least), cast(greatest), cast(signed)]
            }
        }
    )*};
}

keyed! {
    u8 => u8, i8, Self::LIMITS;
    i8 => u8, i8, Self::LIMITS;
    u16 => u16, i16, Self::LIMITS;
    i16 => u16, i16, Self::LIMITS;
    u32 => u32, i32, Self::LIMITS;
    i32 => u32, i32, Self::LIMITS;
    u64 => u64, i64, Self::LIMITS;
    i64 => u64, i64, Self::LIMITS;
    f16 => u16, i16, [Self::NEG_INFINITY, Self::INFINITY];
    f32 => u32, i32, [Self::NEG_INFINITY, Self::INFINITY];
    f64 => u64, i64, [Self::NEG_INFINITY, Self::INFINITY];
}

/// No bits, or all of them.
#[inline(always)]
pub(super) fn all_bits_if<T: Keyed>(condition: bool) -> T::Key {
    if condition {
        !T::Key::zeroed()
    } else {
        T::Key::zeroed()
    }
}

/// A range of elements, as keys. It holds both zeros or neither.
#[derive(Clone, Copy)]
pub(super) struct Bounds<T: Keyed> {
    low: T::Key,
    high: T::Key,
}

impl<T: Keyed> Bounds<T> {
    /// Everything but NaN.
    #[inline(always)]
    pub(super) fn numbers() -> Self {
        Self {
            low: T::ENDS[0].key(),
            high: T::ENDS[1].key(),
        }
    }

    pub(super) fn of(range: &RangeInclusive<Number>) -> Self {
        let key = |end: Number, zero: f32| {
            T::from_number(if end.to_f64() == 0.0 {
                zero.into()
            } else {
                end
            })
            .key()
        };
        Self {
            low: key(*range.start(), -0.0),
            high: key(*range.end(), 0.0),
        }
    }

    #[inline(always)]
    pub(super) fn hold(self, item: T) -> bool {
        item.key() - self.low <= self.high - self.low
    }
}

/// How close some items come to each end of a range.
#[derive(Clone, Copy)]
pub(super) struct Span<T: Keyed> {
    bounds: Bounds<T>,
    above_low: T::Key,
    below_high: T::Key,
}

impl<T: Keyed> Span<T> {
    #[inline(always)]
    pub(super) fn new(bounds: Bounds<T>) -> Self {
        let far = all_bits_if::<T>(true);
        Self {
            bounds,
            above_low: far,
            below_high: far,
        }
    }

    #[inline(always)]
    pub(super) fn of(items: &[T], bounds: Bounds<T>) -> Self {
        let mut span = Self::new(bounds);
        for &item in items {
            span.add(item, true);
        }
        span
    }

    #[inline(always)]
    pub(super) fn add(&mut self, item: T, included: bool) {
        let far = all_bits_if::<T>(!included);
        self.above_low = self.above_low.min((item.key() - self.bounds.low) | far);
        self.below_high = self.below_high.min((self.bounds.high - item.key()) | far);
    }

    /// The least and the greatest item within the bounds, given that some item was included.
    #[inline(always)]
    pub(super) fn ends(self) -> Option<[T; 2]> {
        let Bounds { low, high } = self.bounds;
        let ends = [
            T::from_key(low + self.above_low),
            T::from_key(high - self.below_high),
        ];
        (self.above_low <= high - low).then_some(ends)
    }
}
