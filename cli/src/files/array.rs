//! An array that came from a file.
#![allow(unsafe_code)]

use std::any::Any;
use std::fs::File;

use anyhow::Result;
use isokern::ndarray::{ArrayD, ArrayViewD, IxDyn, ShapeBuilder};
use isokern::{AnyArray, Element, ElementType, with_array, with_element};
use memmap2::{Mmap, MmapOptions};

use crate::convert;

/// Elements of any type and strides.
pub enum Array {
    Owned(AnyArray),
    /// Still in the file. Copying them into new memory would take longer than most operations do.
    Mapped(Mmap, Layout),
}

/// How elements lie one after another.
#[derive(Clone)]
pub struct Layout {
    pub element: ElementType,
    pub shape: Vec<usize>,
    pub column_major: bool,
}

impl Layout {
    /// The size of all the elements, unless it overflows.
    pub fn bytes(&self) -> Option<usize> {
        (self.shape.iter()).try_fold(self.element.size(), |bytes, &len| bytes.checked_mul(len))
    }
}

impl Array {
    /// Maps the elements that start at `offset`, if there are any, aligned and all in the file.
    pub fn map(file: &File, offset: u64, layout: &Layout) -> Option<Self> {
        let bytes = layout.bytes().filter(|&bytes| bytes > 0)?;
        let whole = offset.checked_add(bytes as u64)? <= file.metadata().ok()?.len();
        if !whole || !offset.is_multiple_of(layout.element.size() as u64) {
            return None;
        }
        // SAFETY: this program never writes to an input, and the manual asks the same of others.
        let map = unsafe { MmapOptions::new().offset(offset).len(bytes).map(file) };
        Some(Self::Mapped(map.ok()?, layout.clone()))
    }

    pub fn element(&self) -> ElementType {
        match self {
            Self::Owned(array) => array.element(),
            Self::Mapped(_, layout) => layout.element,
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Owned(array) => array.shape(),
            Self::Mapped(_, layout) => &layout.shape,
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
            Self::Mapped(map, layout) => {
                let shape = IxDyn(&layout.shape).set_f(layout.column_major);
                ArrayViewD::from_shape(shape, bytemuck::cast_slice(map)).expect("the map is whole")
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
