//! Buffers that an application shares with a device.
//!
//! A *handle* is the driver's own name for a buffer: a `cl_mem`, or a CUDA device pointer.
#![allow(unsafe_code)]

use std::any::Any;

use isokern_core::ndarray::{Dimension, IntoDimension};
use isokern_core::{Allocation, AnyBuffer, Buffer, Device, Element, Error, Result};

use crate::backend::GpuBackend;
use crate::driver::{ALIGNMENT, Block, Open};
use crate::strided::Strided;

impl<A: Open> GpuBackend<A> {
    /// Makes a [`Buffer`] of the application's own memory, with no copy. `owner` is dropped with
    /// it, and the memory is neither freed nor reused.
    ///
    /// # Safety
    ///
    /// `handle` must name memory that holds a row-major array of this shape until `owner` is
    /// dropped. What the application does with it must be ordered against isokern's calls: before a
    /// call, by having finished or by being on the device's queue, and never during one. An output
    /// must overlap no other operand of its call.
    pub unsafe fn wrap_buffer<T: Element, S: IntoDimension>(
        device: &Device,
        handle: usize,
        shape: S,
        owner: impl Any + Send + Sync,
    ) -> Result<Buffer<T, S::Dim>> {
        let (backend, dim) = (Self::of(device)?, shape.into_dimension());
        let bytes =
            (dim.slice().iter()).fold(size_of::<T>(), |bytes, &len| bytes.saturating_mul(len));
        if bytes > 0 {
            // SAFETY: the caller's promise.
            unsafe {
                backend
                    .gpu
                    .driver()
                    .check_foreign(handle, bytes, ALIGNMENT)?
            };
        }
        let allocation = Allocation::new(Block::new(handle, owner).with_len(bytes));
        // SAFETY: the block is this backend's kind, and is large enough and aligned.
        unsafe { AnyBuffer::from_allocation(device, allocation, T::TYPE, dim.slice()) }?
            .into_typed()
    }

    /// The handle of a buffer's memory, which is valid until the buffer is dropped.
    pub fn buffer_handle<T: Element, D: Dimension>(buffer: &Buffer<T, D>) -> Result<usize> {
        let allocation = buffer.as_any().allocation().ok_or_else(|| {
            Error::Invalid("the buffer is empty or in host memory, so it has no handle".into())
        })?;
        Self::of(buffer.device())?.handle(allocation)
    }

    /// Like [`wrap_buffer`](Self::wrap_buffer), for [`AnyBuffer::from_allocation`].
    ///
    /// # Safety
    ///
    /// As for [`wrap_buffer`](Self::wrap_buffer).
    pub unsafe fn wrap(&self, handle: usize, owner: impl Any + Send + Sync) -> Result<Allocation> {
        // SAFETY: the caller's promise.
        unsafe { self.gpu.driver().check_foreign(handle, 1, ALIGNMENT)? };
        Ok(Allocation::new(Block::new(handle, owner)))
    }

    /// Like [`buffer_handle`](Self::buffer_handle), for [`AnyBuffer::allocation`].
    pub fn handle(&self, allocation: &Allocation) -> Result<usize> {
        allocation.get().map(Block::handle)
    }

    /// Copies an array of any strides to new row-major memory, on the device. `first` is the handle
    /// of the element at index 0, and strides count elements.
    ///
    /// # Safety
    ///
    /// Every element must lie in the application's memory, which is ordered as for
    /// [`wrap_buffer`](Self::wrap_buffer).
    pub unsafe fn pack(
        &self,
        first: usize,
        item_size: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Allocation> {
        let array = Strided::new(first, item_size, shape, strides)?;
        let packed = self.gpu.scratch::<u8>(array.bytes())?;
        // SAFETY: the caller's promise.
        unsafe { self.copy(&array, first, item_size, &packed, true)? };
        Ok(Allocation::new(packed))
    }

    /// The reverse of [`pack`](Self::pack).
    ///
    /// # Safety
    ///
    /// As for [`pack`](Self::pack). `packed` must hold an array of this shape on this device.
    pub unsafe fn unpack(
        &self,
        packed: &Allocation,
        first: usize,
        item_size: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<()> {
        let array = Strided::new(first, item_size, shape, strides)?;
        // SAFETY: the caller's promise.
        unsafe { self.copy(&array, first, item_size, packed.get()?, false) }
    }

    /// # Safety
    ///
    /// As for [`unpack`](Self::unpack).
    unsafe fn copy(
        &self,
        array: &Strided,
        first: usize,
        item_size: usize,
        packed: &Block,
        packs: bool,
    ) -> Result<()> {
        if array.bytes() == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.gpu
                .driver()
                .check_foreign(first, item_size, item_size)?
        };
        self.gpu.run(Strided::copy, (array, packed, packs))
    }

    fn of(device: &Device) -> Result<&Self> {
        device.backend_as().ok_or_else(|| {
            let info = device.info();
            Error::Invalid(format!(
                "{} is open through another driver: {}",
                info.name, info.driver
            ))
        })
    }
}
