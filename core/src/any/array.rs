//! An array whose element type is known only at run time.

use std::any::Any;

use half::f16;
use ndarray::{Array, ArrayD, Dimension};

use super::AnyView;
use crate::{Element, ElementType, Item};

/// An owned array of any element type, for data whose type a file decides.
///
/// ```
/// use isokern_core::{AnyArray, ElementType, ndarray::array, with_array};
///
/// let any = AnyArray::from(array![[1u16, 2, 3]]);
/// assert_eq!((any.element(), any.shape()), (ElementType::U16, &[1, 3][..]));
/// assert_eq!(with_array!(&any, array => array[[0, 2]].to_string()), "3");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant is named after its type")]
pub enum AnyArray {
    U8(ArrayD<u8>),
    I8(ArrayD<i8>),
    U16(ArrayD<u16>),
    I16(ArrayD<i16>),
    U32(ArrayD<u32>),
    I32(ArrayD<i32>),
    U64(ArrayD<u64>),
    I64(ArrayD<i64>),
    F16(ArrayD<f16>),
    F32(ArrayD<f32>),
    F64(ArrayD<f64>),
}

impl AnyArray {
    /// The type of the elements.
    pub fn element(&self) -> ElementType {
        fn tag<T: Item>(_: &ArrayD<T>) -> ElementType {
            T::TYPE
        }
        crate::with_array!(self, array => tag(array))
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        crate::with_array!(self, array => array.shape())
    }

    /// Borrows the elements.
    pub fn view(&self) -> AnyView<'_> {
        crate::with_array!(self, array => array.view().into())
    }
}

impl<T: Element, D: Dimension> From<Array<T, D>> for AnyArray {
    fn from(array: Array<T, D>) -> Self {
        let array: &mut dyn Any = &mut Some(array.into_dyn());
        macro_rules! wrap {
            ($($tag:ident)*) => {
                match T::TYPE {
                    $(ElementType::$tag => array.downcast_mut().and_then(Option::take).map(Self::$tag)),*
                }
            };
        }
        wrap!(U8 I8 U16 I16 U32 I32 U64 I64 F16 F32 F64).expect("each tag names its type")
    }
}

/// Evaluates an expression on the typed array inside an [`AnyArray`], or a reference to one.
#[macro_export]
macro_rules! with_array {
    (@each $any:expr, $array:pat, $body:expr, $($tag:ident)*) => {
        match $any {
            $($crate::AnyArray::$tag($array) => $body),*
        }
    };
    ($any:expr, $array:pat => $body:expr $(,)?) => {
        $crate::with_array!(@each $any, $array, $body, U8 I8 U16 I16 U32 I32 U64 I64 F16 F32 F64)
    };
}
