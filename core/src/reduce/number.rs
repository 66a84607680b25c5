//! Values whose element type is known only at run time, and the types of sums.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use half::f16;

use super::Merge;
use crate::error::ensure;
use crate::{Element, ElementType, Error, Result, with_element};

/// An element or a sum of any type, held exactly.
///
/// ```
/// use isokern_core::reduce::Number;
///
/// assert_eq!(Number::from(7u8), Number::Integer(7));
/// assert_eq!("0.5".parse::<Number>()?, Number::F64(0.5));
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Any integer.
    Integer(i128),
    /// An `f16` or an `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
}

impl Number {
    /// The nearest `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::F32(value) => value.into(),
            Self::F64(value) => value,
        }
    }

    /// The number as an element: exactly for an integer type, and the nearest for a float type.
    ///
    /// It is an error if the type has no such value, or would turn a finite number infinite.
    ///
    /// ```
    /// use isokern_core::reduce::Number;
    ///
    /// assert_eq!(Number::F64(1e2).to_element::<u8>()?, 100);
    /// assert!(Number::Integer(300).to_element::<u8>().is_err());
    /// assert!(Number::F64(0.5).to_element::<u8>().is_err());
    /// assert!(Number::F64(1e300).to_element::<f32>().is_err());
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn to_element<T: Numeric>(self) -> Result<T> {
        let element = T::from_number(self);
        let fits = match (self, element.into()) {
            (Self::Integer(wanted), Self::Integer(found)) => wanted == found,
            (_, Self::Integer(found)) => {
                self.to_f64().fract() == 0.0 && self.to_f64() as i128 == found
            }
            (_, found) => found.to_f64().is_finite() == self.to_f64().is_finite(),
        };
        ensure!(fits, "{self} is not a value of type {}", T::TYPE);
        Ok(element)
    }

    /// Like [`to_element`](Self::to_element), for a test of being above the number: an integer type
    /// takes a fraction too, rounded down.
    ///
    /// ```
    /// use isokern_core::reduce::Number;
    ///
    /// assert_eq!(Number::F64(-1.5).to_threshold::<i8>()?, -2);
    /// assert!(Number::F64(f64::NAN).to_threshold::<i8>().is_err());
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn to_threshold<T: Numeric>(self) -> Result<T> {
        let floors = !T::TYPE.is_float() && self.to_f64().is_finite();
        if floors { self.whole(f64::floor) } else { self }.to_element()
    }

    /// The place of the nearest element among all bit patterns of its type, in rising order.
    ///
    /// Ordinals compare as unsigned integers where their elements compare as numbers. That of −0 is
    /// just below that of +0, and those of NaN lie beyond the infinities'.
    ///
    /// ```
    /// use isokern_core::{ElementType, reduce::Number};
    ///
    /// assert_eq!(Number::from(-127).ordinal(ElementType::I8), 1);
    /// assert_eq!(Number::from_ordinal(1 << 31, ElementType::F32), Number::F32(0.0));
    /// ```
    pub fn ordinal(self, element: ElementType) -> u64 {
        let mut bytes = [0; 8];
        with_element!(element, T => {
            bytes[..size_of::<T>()].copy_from_slice(&T::from_number(self).to_le_bytes());
        });
        let (bits, sign) = (u64::from_le_bytes(bytes), 1 << (8 * element.size() - 1));
        bits ^ inverted_bits(element, bits & sign != 0)
    }

    /// The element that has an [`ordinal`](Self::ordinal).
    pub fn from_ordinal(ordinal: u64, element: ElementType) -> Self {
        let is_negative = ordinal >> (8 * element.size() - 1) == 0;
        let bytes = (ordinal ^ inverted_bits(element, is_negative)).to_le_bytes();
        with_element!(element, T => T::from_le_bytes(std::array::from_fn(|index| bytes[index])).into())
    }

    pub(super) fn is_nan(self) -> bool {
        !matches!(self, Self::Integer(_)) && self.to_f64().is_nan()
    }

    /// The number as an integer. One that is too large gives the nearest limit.
    pub(super) fn whole(self, round: fn(f64) -> f64) -> Self {
        match self {
            Self::Integer(_) => self,
            _ => Self::Integer(round(self.to_f64()) as i128),
        }
    }

    /// Whether this is less than `other`. Two integers compare exactly.
    #[inline]
    pub(super) fn is_below(self, other: Self) -> bool {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a < b,
            _ => self.to_f64() < other.to_f64(),
        }
    }
}

/// The bits in which an element and its ordinal differ.
fn inverted_bits(element: ElementType, is_negative: bool) -> u64 {
    let sign = u64::from(element.is_signed()) << (8 * element.size() - 1);
    if element.is_float() && is_negative {
        sign | (sign - 1)
    } else {
        sign
    }
}

/// Sums merge by adding in their own type.
impl Merge for Number {
    #[inline]
    fn merge(self, later: Self) -> Self {
        match (self, later) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(a + b),
            (Self::F32(a), Self::F32(b)) => Self::F32(a + b),
            _ => Self::F64(self.to_f64() + later.to_f64()),
        }
    }
}

impl Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Unlike `Display`, `Debug` writes 1e300 with an exponent.
        match self {
            Self::Integer(value) => Display::fmt(value, formatter),
            Self::F32(value) => Debug::fmt(value, formatter),
            Self::F64(value) => Debug::fmt(value, formatter),
        }
    }
}

/// Integers stay exact. JSON has no NaN or infinity, so those become the text that `Display` gives.
#[cfg(feature = "serde")]
impl serde::Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Integer(value) => serializer.serialize_i128(value),
            float if float.to_f64().is_finite() => serializer.serialize_f64(float.to_f64()),
            float => serializer.collect_str(&float),
        }
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        (text.parse().map(Self::Integer))
            .or_else(|_| text.parse().map(Self::F64))
            .map_err(|_| Error::Invalid(format!("{text:?} is not a number")))
    }
}

macro_rules! exact_conversions {
    ($($variant:ident: $($type:ty)*;)*) => {$($(
        impl From<$type> for Number {
            #[inline]
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

exact_conversions! {
    Integer: u8 i8 u16 i16 u32 i32 u64 i64 i128;
    F32: f16 f32;
    F64: f64;
}

/// Exact up to `i128::MAX`, which no sum reaches.
impl From<u128> for Number {
    fn from(value: u128) -> Self {
        i128::try_from(value).map_or(Self::F64(value as f64), Self::Integer)
    }
}

/// An [`Element`] with the types that its sums have. Every element type is one.
pub trait Numeric: Element + Into<Number> {
    /// A whole array's sum: 64 bits for integers and 128 for 64-bit ones, `f32` for `f16`.
    type Sum: Copy + Debug + Default + Display + PartialOrd + Send + Sync + Into<Number>;
    /// A sum along an axis: 64 bits for all integers, `f32` for `f16`.
    type AxisSum: Numeric;
    /// A sum in the statistics of a lane or a label: 64 bits for all types.
    type GroupSum: Numeric;

    /// The least and the greatest finite value.
    const LIMITS: [Self; 2];

    /// Converts as `as` does, except that an integer out of range gives the nearest limit.
    fn from_number(number: Number) -> Self;

    /// Converts a sum, if it fits.
    fn sum_from_number(number: Number) -> Option<Self::Sum>;
}

macro_rules! integers {
    ($($type:ty => $sum:ty, $axis_sum:ty;)*) => {$(
        impl Numeric for $type {
            type Sum = $sum;
            type AxisSum = $axis_sum;
            type GroupSum = $axis_sum;

            const LIMITS: [Self; 2] = [Self::MIN, Self::MAX];

            #[inline]
            fn from_number(number: Number) -> Self {
                match number {
                    Number::Integer(value) => value.clamp(Self::MIN.into(), Self::MAX.into()) as Self,
                    _ => number.to_f64() as Self,
                }
            }

            #[inline]
            fn sum_from_number(number: Number) -> Option<$sum> {
                match number {
                    Number::Integer(value) => value.try_into().ok(),
                    _ => None,
                }
            }
        }
    )*};
}

integers! {
    u8 => u64, u64;
    i8 => i64, i64;
    u16 => u64, u64;
    i16 => i64, i64;
    u32 => u64, u64;
    i32 => i64, i64;
    u64 => u128, u64;
    i64 => i128, i64;
}

macro_rules! floats {
    ($($type:ty => $sum:ty, $from_f64:expr;)*) => {$(
        impl Numeric for $type {
            type Sum = $sum;
            type AxisSum = $sum;
            type GroupSum = f64;

            const LIMITS: [Self; 2] = [Self::MIN, Self::MAX];

            #[inline]
            fn from_number(number: Number) -> Self {
                $from_f64(number.to_f64())
            }

            #[inline]
            fn sum_from_number(number: Number) -> Option<$sum> {
                Some(<$sum>::from_number(number))
            }
        }
    )*};
}

floats! {
    f16 => f32, f16::from_f64_const;
    f32 => f32, |value| value as f32;
    f64 => f64, |value| value;
}
