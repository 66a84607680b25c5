//! An array that came from a file.

use std::any::Any;

use anyhow::{Context, Result};
use bytemuck::cast_slice_mut;
use isokern::ndarray::{ArrayD, ArrayViewD, IxDyn, ShapeBuilder};
use isokern::{AnyArray, Element, ElementType, with_array, with_element};

use super::bytes::Bytes;
use crate::convert;

/// Elements of any type and strides.
pub enum Array {
    Owned(AnyArray),
    /// Still among the bytes of their file, from an offset on.
    InFile(Bytes, usize, Layout),
}

/// How elements lie one after another.
pub struct Layout {
    pub element: ElementType,
    pub shape: Vec<usize>,
    pub column_major: bool,
}

impl Layout {
    pub fn row_major(element: ElementType, shape: &[usize]) -> Self {
        Self {
            element,
            shape: shape.to_vec(),
            column_major: false,
        }
    }

    /// The size of all the elements.
    pub fn bytes(&self) -> Result<usize> {
        (self.shape.iter())
            .try_fold(self.element.size(), |bytes, &len| bytes.checked_mul(len))
            .with_context(|| format!("the shape {:?} overflows the address space", self.shape))
    }

    /// Has `fill` write the bytes of a new array.
    pub fn filled(&self, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<AnyArray> {
        let (len, shape) = (self.bytes()? / self.element.size(), IxDyn(&self.shape));
        let shape = shape.set_f(self.column_major);
        let mut array: AnyArray = with_element!(self.element, T => {
            ArrayD::from_shape_vec(shape, isokern::zeroed::<T>(len)?)?.into()
        });
        fill(with_array!(&mut array, array => {
            cast_slice_mut(array.as_slice_memory_order_mut().unwrap_or_default())
        }))?;
        Ok(array)
    }
}

impl Array {
    pub fn element(&self) -> ElementType {
        match self {
            Self::Owned(array) => array.element(),
            Self::InFile(.., layout) => layout.element,
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Owned(array) => array.shape(),
            Self::InFile(.., layout) => &layout.shape,
        }
    }

    /// The elements. `T` must be their type.
    pub fn view<T: Element>(&self) -> ArrayViewD<'_, T> {
        assert_eq!(T::TYPE, self.element());
        match self {
            Self::Owned(array) => with_array!(array, array => array as &dyn Any)
                .downcast_ref::<ArrayD<T>>()
                .expect("the types are equal")
                .view(),
            Self::InFile(bytes, offset, layout) => {
                let shape = IxDyn(&layout.shape).set_f(layout.column_major);
                let (_, elements, _) = bytemuck::pod_align_to(&bytes[*offset..]);
                ArrayViewD::from_shape(shape, elements).expect("the file is whole")
            }
        }
    }

    pub fn into_owned(self) -> Result<AnyArray> {
        match self {
            Self::Owned(array) => Ok(array),
            _ => with_element!(self.element(), T => Ok(convert::copy(&self.view::<T>())?.into())),
        }
    }
}
