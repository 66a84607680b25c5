//! The handle through which every operation is called. Each operation's module adds its methods.

use std::fmt;
use std::sync::Arc;

use isokern_host::zeroed_on;
use ndarray::{Dimension, IntoDimension};

use crate::buffer::Storage;
use crate::error::ensure;
use crate::{
    AsInput, Backend, Buffer, Error, Info, Item, PinnedBytes, Pool, Result, Source, Threads, zeroed,
};

/// The most host memory kept from dropped results and packed operands: a few large frames.
const HOST_POOL_BYTES: usize = 256 << 20;

/// A backend with the typed, checked API on top.
///
/// A device is cheap to clone and can be shared between threads. A call returns when its work is
/// done. Inputs are any [`AsInput`]. A call that makes an array returns a [`Buffer`], which stays on
/// the device; its `*_into` form fills any [`AsOutput`](crate::AsOutput) instead.
///
/// Two devices are equal if one is a clone of the other.
#[derive(Clone)]
pub struct Device(Arc<Shared<dyn Backend>>);

struct Shared<B: ?Sized> {
    pool: Pool,
    backend: B,
}

impl Device {
    /// Gives a backend, from any crate, the whole API.
    pub fn new(backend: impl Backend) -> Self {
        Self(Arc::new(Shared {
            pool: Pool::new(HOST_POOL_BYTES),
            backend,
        }))
    }

    /// The device's name, limits and float guarantees.
    pub fn info(&self) -> &Info {
        self.backend().info()
    }

    /// Copies an array to the device, so that later calls need not.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::ndarray::array;
    ///
    /// let resident = device.upload(&array![[1, 2], [3, 4]].t())?;
    /// assert_eq!(resident.to_array()?, array![[1, 3], [2, 4]]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn upload<A: AsInput + ?Sized>(&self, array: &A) -> Result<Buffer<A::Item, A::Dim>> {
        match array.source() {
            Source::Host(view) => {
                let mut buffer = self.allocate(view.raw_dim())?;
                buffer.write(&view)?;
                Ok(buffer)
            }
            Source::Resident(buffer) => {
                self.check_owns(buffer)?;
                match buffer.view() {
                    Some(view) => self.upload(&view),
                    None => self.upload(&buffer.to_array()?),
                }
            }
        }
    }

    /// Makes a buffer of zeros, for `*_into` calls to fill again and again.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let frame = device.zeros::<i32, _>((480, 640))?;
    /// assert_eq!(frame.shape(), [480, 640]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn zeros<T: Item, S: IntoDimension>(&self, shape: S) -> Result<Buffer<T, S::Dim>> {
        let (mut buffer, is_zeros) = self.allocate_lazily(shape.into_dimension())?;
        if !is_zeros {
            buffer.clear()?;
        }
        Ok(buffer)
    }

    /// Reserves `bytes` zeroed bytes of the host memory that this device uploads fastest.
    pub fn pinned(&self, bytes: usize) -> Result<PinnedBytes> {
        match self.backend().memory() {
            Some(memory) if bytes > 0 => memory.allocate_pinned(bytes),
            _ => zeroed(bytes).map(PinnedBytes::new),
        }
    }

    /// The host threads that work on this device's calls.
    pub(crate) fn threads(&self) -> &Threads {
        self.backend().threads()
    }

    /// Frees the memory kept for later calls, on the host and on the device.
    pub fn release_scratch(&self) {
        self.pool().release();
        self.backend().release_scratch();
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &self.0.backend
    }

    /// Host memory for results and for core's own steps.
    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Makes a buffer with arbitrary contents, which the caller must fill.
    pub(crate) fn allocate<T: Item, D: Dimension>(&self, dim: D) -> Result<Buffer<T, D>> {
        self.allocate_with(dim, &mut |len| zeroed_on(self.threads(), len))
    }

    /// Like [`allocate`](Self::allocate), and tells whether the buffer is new host memory. That is
    /// zeros, and its pages cost nothing until they are touched.
    pub(crate) fn allocate_lazily<T: Item, D: Dimension>(
        &self,
        dim: D,
    ) -> Result<(Buffer<T, D>, bool)> {
        let mut is_new = false;
        let buffer = self.allocate_with(dim, &mut |len| {
            is_new = true;
            zeroed(len)
        })?;
        Ok((buffer, is_new))
    }

    /// Gets host memory from `make`, if the pool has none that fits.
    fn allocate_with<T: Item, D: Dimension>(
        &self,
        dim: D,
        make: &mut dyn FnMut(usize) -> Result<Vec<T>>,
    ) -> Result<Buffer<T, D>> {
        let len = self.checked_len::<T>(dim.slice())?;
        let storage = match self.backend().memory() {
            Some(memory) if len > 0 => Storage::Device(memory.allocate(len * size_of::<T>())?),
            _ => Storage::Host(self.pool().vec_or(len, make)?),
        };
        Ok(Buffer::new(self.clone(), dim, storage))
    }

    /// The number of elements in an array, if this device can hold it.
    pub(crate) fn checked_len<T: Item>(&self, shape: &[usize]) -> Result<usize> {
        let item_size = const {
            assert!(size_of::<T>() > 0, "an item has at least one element");
            size_of::<T>()
        };
        // ndarray limits the product of the non-zero lengths, even in an empty array.
        let extent = (shape.iter())
            .try_fold(item_size, |bytes, &len| bytes.checked_mul(len.max(1)))
            .filter(|&bytes| isize::try_from(bytes).is_ok())
            .ok_or_else(|| {
                Error::OutOfMemory(format!(
                    "an array of shape {shape:?} with {item_size}-byte elements overflows the address space"
                ))
            })?;
        let bytes = if shape.contains(&0) { 0 } else { extent };
        match self.info().max_allocation {
            Some(limit) if bytes as u64 > limit => Err(Error::OutOfMemory(format!(
                "an array of shape {shape:?} needs {bytes} bytes, but the largest allocation on {} is {limit} bytes",
                self.info().name
            ))),
            _ => Ok(bytes / item_size),
        }
    }

    pub(crate) fn check_owns<T: Item, D: Dimension>(&self, buffer: &Buffer<T, D>) -> Result<()> {
        ensure!(
            buffer.device() == self,
            "the buffer belongs to another device ({}), not to this one ({}): move it with `to_array` and `upload`",
            buffer.device().info().name,
            self.info().name
        );
        Ok(())
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Device")
            .field(&self.info().name)
            .finish()
    }
}
