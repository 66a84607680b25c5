//! An array that lives on a device, with its element type and its dimensions in its Rust type.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{Array, ArrayRef, ArrayView, ArrayViewMut, Dimension, IntoDimension};

use crate::element::check_type;
use crate::error::ensure;
use crate::{AnyBuffer, Device, Item, Result};

/// A row-major array that stays on its [`Device`] between calls.
///
/// Calls that make an array return one, and every call accepts one, so that a chain of operations
/// moves no intermediate result. On the CPU backend it is ordinary memory, which
/// [`view`](Self::view) and [`into_array`](Self::into_array) reach without a copy. The device reuses
/// the memory of a dropped buffer. Passing a buffer to another device is an error.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::ndarray::array;
///
/// let buffer = device.upload(&[1, 2, 3, 4])?.into_shape((2, 2))?;
/// assert_eq!(buffer.into_array()?, array![[1, 2], [3, 4]]);
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[repr(transparent)]
pub struct Buffer<T: Item, D: Dimension> {
    any: AnyBuffer,
    types: PhantomData<(T, D)>,
}

const SIZED: &str = "a buffer's storage has the size of its shape";

impl<T: Item, D: Dimension> Buffer<T, D> {
    /// The new buffer that a run-time typed call returns when it is given no output.
    pub(crate) fn made(made: Option<AnyBuffer>) -> Result<Self> {
        made.expect("a call with no output makes one").into_typed()
    }

    /// The device that holds the buffer.
    pub fn device(&self) -> &Device {
        self.any.device()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.any.shape()
    }

    /// The shape, as ndarray's constructors take it.
    pub fn raw_dim(&self) -> D {
        let mut dim = D::zeros(self.shape().len());
        dim.slice_mut().copy_from_slice(self.shape());
        dim
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.any.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.any.is_empty()
    }

    /// Gives the same elements another shape, without a copy.
    pub fn into_shape<S: IntoDimension>(self, shape: S) -> Result<Buffer<T, S::Dim>> {
        self.any
            .into_shape(shape.into_dimension().slice())?
            .into_typed()
    }

    /// Borrows the elements, if the device keeps them in host memory.
    pub fn view(&self) -> Option<ArrayView<'_, T, D>> {
        let items = cast_slice(self.any.host_bytes()?);
        Some(ArrayView::from_shape(self.raw_dim(), items).expect(SIZED))
    }

    /// Borrows the elements mutably, if the device keeps them in host memory.
    pub fn view_mut(&mut self) -> Option<ArrayViewMut<'_, T, D>> {
        let dim = self.raw_dim();
        let items = cast_slice_mut(self.any.host_bytes_mut()?);
        Some(ArrayViewMut::from_shape(dim, items).expect(SIZED))
    }

    /// Moves the elements to a host array. This is free on the CPU backend.
    pub fn into_array(self) -> Result<Array<T, D>> {
        Ok(Array::from_shape_vec(self.raw_dim(), self.any.into_vec()?).expect(SIZED))
    }

    /// Copies the elements to a new host array.
    pub fn to_array(&self) -> Result<Array<T, D>> {
        Ok(Array::from_shape_vec(self.raw_dim(), self.to_vec()?).expect(SIZED))
    }

    /// Copies the elements to a new vector, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.any.download()?.into_vec()
    }

    /// Copies the elements into a host array of the same shape and any strides.
    pub fn read(&self, to: &mut ArrayRef<T, D>) -> Result<()> {
        self.any.read(to.view_mut().into())
    }

    /// Replaces the elements with those of a host array of the same shape and any strides.
    pub fn write(&mut self, from: &ArrayRef<T, D>) -> Result<()> {
        self.any.write(&from.view().into())
    }

    /// The buffer with its element type as a tag.
    pub fn as_any(&self) -> &AnyBuffer {
        &self.any
    }

    pub(crate) fn as_any_mut(&mut self) -> &mut AnyBuffer {
        &mut self.any
    }
}

impl AnyBuffer {
    /// The buffer as a typed one, or an error if it has another type or number of dimensions.
    pub fn into_typed<T: Item, D: Dimension>(self) -> Result<Buffer<T, D>> {
        self.check_typed::<T>(D::NDIM)?;
        Ok(Buffer {
            any: self,
            types: PhantomData,
        })
    }

    /// Like [`into_typed`](Self::into_typed), borrowed.
    pub fn as_typed<T: Item, D: Dimension>(&self) -> Result<&Buffer<T, D>> {
        self.check_typed::<T>(D::NDIM)?;
        // SAFETY: `Buffer` is a transparent wrapper.
        Ok(unsafe { &*std::ptr::from_ref(self).cast() })
    }

    fn check_typed<T: Item>(&self, ndim: Option<usize>) -> Result<()> {
        let (shape, ndim) = (self.shape(), ndim.unwrap_or(self.shape().len()));
        ensure!(
            shape.len() == ndim,
            "the buffer has shape {shape:?}, but must have {ndim} dimensions"
        );
        check_type::<T>(self.element(), self.item_size())
    }
}

impl<T: Item, D: Dimension> From<Buffer<T, D>> for AnyBuffer {
    fn from(buffer: Buffer<T, D>) -> Self {
        buffer.any
    }
}

impl<T: Item, D: Dimension> fmt::Debug for Buffer<T, D> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(formatter)
    }
}
