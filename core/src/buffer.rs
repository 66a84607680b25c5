//! An array that lives on a device.

use std::fmt;

use bytemuck::{cast_slice, cast_slice_mut};
use isokern_host::strided::copy;
use isokern_host::zeroed_on;
use ndarray::{Array, ArrayRef, ArrayView, ArrayViewMut, Dimension, IntoDimension};

use crate::error::ensure;
use crate::stage::{check_shape, rows_and_columns};
use crate::{Allocation, Device, Input, Item, Lease, Memory, Output, Result, zeroed};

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
pub struct Buffer<T: Item, D: Dimension> {
    storage: Storage<T>,
    dim: D,
    device: Device,
}

/// An empty buffer is on the host whatever its device, since devices have no empty allocation.
pub(crate) enum Storage<T: Item> {
    Host(Lease<Vec<T>>),
    Device(Allocation),
}

const SIZED: &str = "a buffer's storage has the size of its shape";

impl<T: Item, D: Dimension> Buffer<T, D> {
    pub(crate) fn new(device: Device, dim: D, storage: Storage<T>) -> Self {
        Self {
            storage,
            dim,
            device,
        }
    }

    /// The device that holds the buffer.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.dim.slice()
    }

    /// The shape, as ndarray's constructors take it.
    pub fn raw_dim(&self) -> D {
        self.dim.clone()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.dim.size()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Gives the same elements another shape, without a copy.
    pub fn into_shape<S: IntoDimension>(self, shape: S) -> Result<Buffer<T, S::Dim>> {
        let dim = shape.into_dimension();
        ensure!(
            self.device.checked_len::<T>(dim.slice()).ok() == Some(self.len()),
            "cannot give a buffer of shape {:?} the shape {:?}",
            self.shape(),
            dim.slice()
        );
        Ok(Buffer::new(self.device, dim, self.storage))
    }

    /// Borrows the elements, if the device keeps them in host memory.
    pub fn view(&self) -> Option<ArrayView<'_, T, D>> {
        match &self.storage {
            Storage::Host(vec) => Some(ArrayView::from_shape(self.raw_dim(), vec).expect(SIZED)),
            Storage::Device(_) => None,
        }
    }

    /// Borrows the elements mutably, if the device keeps them in host memory.
    pub fn view_mut(&mut self) -> Option<ArrayViewMut<'_, T, D>> {
        match &mut self.storage {
            Storage::Host(vec) => {
                Some(ArrayViewMut::from_shape(self.dim.clone(), vec).expect(SIZED))
            }
            Storage::Device(_) => None,
        }
    }

    /// Moves the elements to a host array. This is free on the CPU backend.
    pub fn into_array(self) -> Result<Array<T, D>> {
        match self.storage {
            Storage::Host(vec) => {
                Ok(Array::from_shape_vec(self.dim, vec.into_inner()).expect(SIZED))
            }
            Storage::Device(_) => self.to_array(),
        }
    }

    /// Copies the elements to a new host array.
    pub fn to_array(&self) -> Result<Array<T, D>> {
        Ok(Array::from_shape_vec(self.raw_dim(), self.to_vec()?).expect(SIZED))
    }

    /// Copies the elements to a new vector, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut vec = zeroed_on(self.device.threads(), self.len())?;
        self.read_at(0, &mut vec)?;
        Ok(vec)
    }

    /// Copies the elements into a host array of the same shape and any strides.
    pub fn read(&self, to: &mut ArrayRef<T, D>) -> Result<()> {
        check_shape("output", to.shape(), self.shape())?;
        if let Some(slice) = to.as_slice_mut() {
            return self.read_at(0, slice);
        }
        let downloaded;
        let packed: &[T] = match &self.storage {
            Storage::Host(vec) => vec,
            Storage::Device(_) => {
                let mut vec = self.device.pool().vec(self.len())?;
                self.read_at(0, &mut vec)?;
                downloaded = vec;
                &downloaded
            }
        };
        let from = ArrayView::from_shape(self.shape(), packed).expect(SIZED);
        copy(self.device.threads(), to.view_mut().into_dyn(), from);
        Ok(())
    }

    /// Replaces the elements with those of a host array of the same shape and any strides.
    pub fn write(&mut self, from: &ArrayRef<T, D>) -> Result<()> {
        check_shape("input", from.shape(), self.shape())?;
        if let Some(slice) = from.as_slice() {
            return self.write_at(0, slice);
        }
        let pack = |packed: &mut [T]| {
            let to = ArrayViewMut::from_shape(from.shape(), packed).expect(SIZED);
            copy(self.device.threads(), to, from.view().into_dyn());
        };
        if let Storage::Host(vec) = &mut self.storage {
            pack(vec);
            return Ok(());
        }
        let mut packed = self.device.pool().vec(self.len())?;
        pack(&mut packed);
        self.write_at(0, &packed)
    }

    /// Fills `to` from the elements at `start` and after, in row-major order.
    pub(crate) fn read_at(&self, start: usize, to: &mut [T]) -> Result<()> {
        match &self.storage {
            Storage::Host(vec) => to.copy_from_slice(&vec[start..][..to.len()]),
            Storage::Device(from) => {
                memory(&self.device).read(from, start * size_of::<T>(), cast_slice_mut(to))?;
            }
        }
        Ok(())
    }

    /// Replaces the elements at `start` and after, in row-major order.
    pub(crate) fn write_at(&mut self, start: usize, from: &[T]) -> Result<()> {
        match &mut self.storage {
            Storage::Host(vec) => vec[start..][..from.len()].copy_from_slice(from),
            Storage::Device(to) => {
                memory(&self.device).write(to, start * size_of::<T>(), cast_slice(from))?;
            }
        }
        Ok(())
    }

    pub(crate) fn clear(&mut self) -> Result<()> {
        /// Large enough to hide the cost of starting a transfer.
        const PIECE_BYTES: usize = 16 << 20;

        if let Storage::Host(vec) = &mut self.storage {
            bytemuck::fill_zeroes(vec);
            return Ok(());
        }
        let len = self.len();
        let zeros = zeroed::<T>(len.min(PIECE_BYTES.div_ceil(size_of::<T>())))?;
        (0..len)
            .step_by(zeros.len().max(1))
            .try_for_each(|start| self.write_at(start, &zeros[..zeros.len().min(len - start)]))
    }

    /// The buffer as a job's input.
    pub(crate) fn input(&self) -> Input<'_> {
        let shape = rows_and_columns(self.shape());
        match &self.storage {
            Storage::Host(vec) => Input::from_slice(vec, shape),
            Storage::Device(allocation) => Input::from_allocation::<T>(allocation, shape),
        }
    }

    /// The buffer as a job's output.
    pub(crate) fn output(&mut self) -> Output<'_> {
        let shape = rows_and_columns(self.shape());
        match &mut self.storage {
            Storage::Host(vec) => Output::from_slice(vec, shape),
            Storage::Device(allocation) => Output::from_allocation::<T>(allocation, shape),
        }
    }
}

fn memory(device: &Device) -> &dyn Memory {
    device
        .backend()
        .memory()
        .expect("a backend that made an allocation has memory")
}

impl<T: Item, D: Dimension> fmt::Debug for Buffer<T, D> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Buffer<{}>{:?} on {}",
            T::TYPE,
            self.shape(),
            self.device.info().name
        )
    }
}
