//! Every element as an integer of its own width that sorts as it does.
//!
//! The compiler vectorises the least of many integers, but not of many floats. With keys, one kernel
//! serves all types, and `f16` needs no conversion.

use std::ops::{BitXor, RangeInclusive};

use bytemuck::{Pod, cast};
use isokern_core::f16;
use isokern_core::reduce::{Number, Numeric};

/// An element with a key. For floats, −0 sorts just below +0, and NaNs beyond the infinities.
pub(super) trait Keyed: Numeric {
    type Key: Pod + Ord + Send + Sync + BitXor<Output = Self::Key>;

    /// The least and the greatest key. For floats, both are NaNs.
    const KEYS: [Self::Key; 2];
    /// The least and the greatest key of a number.
    const NUMBERS: [Self::Key; 2];

    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Keyed for $type {
            type Key = Self;

            const KEYS: [Self; 2] = Self::LIMITS;
            const NUMBERS: [Self; 2] = Self::LIMITS;

            #[inline(always)]
            fn key(self) -> Self {
                self
            }

            #[inline(always)]
            fn from_key(key: Self) -> Self {
                key
            }
        }
    )*};
}

integers!(u8 i8 u16 i16 u32 i32 u64 i64);

macro_rules! floats {
    ($($type:ty => $key:ty),*) => {$(
        impl Keyed for $type {
            type Key = $key;

            const KEYS: [$key; 2] = <$key>::LIMITS;
            const NUMBERS: [$key; 2] = {
                let infinity = Self::INFINITY.to_bits() as $key;
                [!infinity, infinity]
            };

            /// Inverts the magnitude of a negative number.
            #[inline(always)]
            fn key(self) -> $key {
                let bits: $key = cast(self);
                bits ^ ((bits >> (<$key>::BITS - 1)) & <$key>::MAX)
            }

            #[inline(always)]
            fn from_key(key: $key) -> Self {
                cast(cast::<_, Self>(key).key())
            }
        }
    )*};
}

floats!(f16 => i16, f32 => i32, f64 => i64);

/// A range of elements, as keys. It holds both zeros or neither.
#[derive(Clone, Copy)]
pub(super) struct Bounds<T: Keyed>([T::Key; 2]);

impl<T: Keyed> Bounds<T> {
    /// Everything but NaN.
    pub(super) const NUMBERS: Self = Self(T::NUMBERS);

    pub(super) fn of(range: &RangeInclusive<Number>) -> Self {
        Self::between(T::from_number(*range.start()), T::from_number(*range.end()))
    }

    pub(super) fn between(low: T, high: T) -> Self {
        let key = |end: T, zero: f32| {
            let is_zero = T::TYPE.is_float() && end == T::default();
            if is_zero {
                T::from_number(zero.into())
            } else {
                end
            }
            .key()
        };
        Self([key(low, -0.0), key(high, 0.0)])
    }

    #[inline(always)]
    pub(super) fn hold(self, item: T) -> bool {
        (self.0[0] <= item.key()) & (item.key() <= self.0[1])
    }
}

/// The least and the greatest of some keys.
#[derive(Clone, Copy)]
pub(super) struct Span<T: Keyed> {
    min: T::Key,
    max: T::Key,
}

impl<T: Keyed> Span<T> {
    pub(super) const EMPTY: Self = Self {
        min: T::KEYS[1],
        max: T::KEYS[0],
    };

    /// Widens the span to an item, if that counts.
    #[inline(always)]
    pub(super) fn with(self, item: T, counts: bool) -> Self {
        Self {
            min: self
                .min
                .min(if counts { item.key() } else { Self::EMPTY.min }),
            max: self
                .max
                .max(if counts { item.key() } else { Self::EMPTY.max }),
        }
    }

    /// The least and the greatest item, if there are any.
    #[inline(always)]
    pub(super) fn ends(self) -> Option<[T; 2]> {
        (self.min <= self.max).then(|| [T::from_key(self.min), T::from_key(self.max)])
    }
}
