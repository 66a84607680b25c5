//! The eleven element types, as Rust types and as a run-time tag.

use std::fmt::{self, Debug, Display};

use bytemuck::Pod;
use half::f16;

use crate::error::ensure;
use crate::{Error, Result};

/// What an array may hold: an [`Element`], or a fixed-size array of items such as `[i32; 3]`.
pub trait Item: Pod + Debug + Send + Sync + sealed::Sealed {
    /// The type of the numbers in the item.
    const TYPE: ElementType;
}

/// A number that isokern computes with: an integer of 8 to 64 bits, `f16`, `f32` or `f64`.
pub trait Element: Item + Default + Display + PartialOrd + sealed::Number {}

mod sealed {
    pub trait Sealed {}
    pub trait Number {}
}

impl<I: Item, const N: usize> sealed::Sealed for [I; N] {}

impl<I: Item, const N: usize> Item for [I; N] {
    const TYPE: ElementType = I::TYPE;
}

macro_rules! elements {
    ($($tag:ident $type:ident),*) => {
        /// An element type, known at run time. [`with_element!`](crate::with_element) turns it
        /// back into a Rust type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum ElementType {
            $(#[doc = concat!("`", stringify!($type), "`")] $tag),*
        }

        impl ElementType {
            /// Every element type.
            pub const ALL: [Self; 11] = [$(Self::$tag),*];

            /// The type's name in Rust, such as `"u16"`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$tag => stringify!($type)),*
                }
            }

            /// The size of one element in bytes.
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$tag => size_of::<$type>()),*
                }
            }
        }

        $(
            impl sealed::Sealed for $type {}

            impl Item for $type {
                const TYPE: ElementType = ElementType::$tag;
            }

            impl sealed::Number for $type {}

            impl Element for $type {}
        )*
    };
}

elements!(U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64, F16 f16, F32 f32, F64 f64);

impl ElementType {
    /// Whether this is `f16`, `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The unsigned type of the same size, in which one kernel can move or wrap any of them.
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// Whether the type has negative values.
    pub const fn is_signed(self) -> bool {
        !matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }
}

impl Display for ElementType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// Checks that items of a run-time type and size are `T`s.
pub(crate) fn check_type<T: Item>(element: ElementType, item_size: usize) -> Result<()> {
    ensure!(
        (element, item_size) == (T::TYPE, size_of::<T>()),
        "the array holds {element}, but {} is needed",
        std::any::type_name::<T>()
    );
    Ok(())
}

/// The size of an array in bytes, if the address space can hold it.
pub(crate) fn size_in_bytes(shape: &[usize], item_size: usize) -> Result<usize> {
    // ndarray limits the product of the non-zero lengths, even in an empty array.
    let extent = (shape.iter())
        .try_fold(item_size, |bytes, &len| bytes.checked_mul(len.max(1)))
        .filter(|&bytes| isize::try_from(bytes).is_ok())
        .ok_or_else(|| {
            Error::OutOfMemory(format!(
                "an array of shape {shape:?} with {item_size}-byte elements overflows the address space"
            ))
        })?;
    Ok(if shape.contains(&0) { 0 } else { extent })
}

/// Evaluates an expression with `T` naming the Rust type of an [`ElementType`].
///
/// Give a list of tags and an `else` arm to cover only some types.
///
/// ```
/// use isokern_core::{ElementType, with_element};
///
/// assert_eq!(with_element!(ElementType::I16, T => size_of::<T>()), 2);
/// let bits = |tag| with_element!(tag, T in [U8, U16] => Some(T::BITS), else None);
/// assert_eq!((bits(ElementType::U16), bits(ElementType::F32)), (Some(16), None));
/// ```
#[macro_export]
macro_rules! with_element {
    (@type U8) => { u8 };
    (@type I8) => { i8 };
    (@type U16) => { u16 };
    (@type I16) => { i16 };
    (@type U32) => { u32 };
    (@type I32) => { i32 };
    (@type U64) => { u64 };
    (@type I64) => { i64 };
    (@type F16) => { $crate::f16 };
    (@type F32) => { f32 };
    (@type F64) => { f64 };
    ($tag:expr, $T:ident in [$($each:ident),+] => $body:expr $(, else $other:expr)? $(,)?) => {
        match $tag {
            $($crate::ElementType::$each => {
                type $T = $crate::with_element!(@type $each);
                $body
            })+
            $(_ => $other)?
        }
    };
    ($tag:expr, $T:ident in integers => $body:expr, else $other:expr $(,)?) => {
        $crate::with_element!($tag, $T in [U8, I8, U16, I16, U32, I32, U64, I64] => $body, else $other)
    };
    ($tag:expr, $T:ident => $body:expr $(,)?) => {
        $crate::with_element!($tag, $T in [U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64] => $body)
    };
}
