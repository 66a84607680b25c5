//! The handle through which every operation is called. Each operation's module adds its methods.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use ndarray::{Dimension, IntoDimension};

use crate::element::size_in_bytes;
use crate::error::ensure;
use crate::{
    AnyBuffer, AnySource, AsInput, Backend, Buffer, ElementType, Error, Feature, Info, Item,
    PinnedBytes, Pool, Result, Threads, zeroed,
};

/// The most host memory kept from dropped results and packed operands: a few large frames.
const HOST_POOL_BYTES: usize = 256 << 20;

/// A backend with the typed, checked API on top.
///
/// A device is cheap to clone and can be shared between threads. A call returns when its work is
/// done. Inputs are any [`AsInput`]. A call that makes an array returns a [`Buffer`], which stays on
/// the device; its `*_into` form fills any [`AsOutput`](crate::AsOutput) instead.
///
/// Two devices are equal if one is a clone of the other, or was [`paired`](Self::paired) from it.
#[derive(Clone)]
pub struct Device {
    shared: Arc<Shared<dyn Backend>>,
    /// The second backend of a [`paired`](Device::paired) device.
    host: Option<Arc<dyn Backend>>,
    side: Side,
}

/// Which backend a handle to a device stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    /// The one that each call chooses. Outside a call, the main one.
    Unchosen,
    Main,
    Host,
}

struct Shared<B: ?Sized> {
    pool: Pool,
    backend: B,
}

impl Device {
    /// Gives a backend, from any crate, the whole API.
    pub fn new(backend: impl Backend) -> Self {
        let pool = Pool::new(HOST_POOL_BYTES);
        Self {
            shared: Arc::new(Shared { pool, backend }),
            host: None,
            side: Side::Unchosen,
        }
    }

    /// This accelerator together with a backend that computes on host memory. Each call computes
    /// where it is fastest, and no error causes a switch. Both handles take each other's buffers.
    ///
    /// | A call with | Computes on |
    /// | --- | --- |
    /// | An operand in the accelerator's memory, from [`upload`](Self::upload), [`zeros`](Self::zeros) or a call on one | The accelerator |
    /// | Only host operands, that looks for corners in at least 2¹⁸ pixels for each host thread, if there are at most 16 and it fits | The accelerator |
    /// | Any other host operands | The host, where its result stays |
    pub fn paired(&self, host: impl Backend) -> Result<Self> {
        ensure!(
            host.memory().is_none(),
            "{} does not compute on host memory",
            host.info()
        );
        Ok(Self {
            host: Some(Arc::new(host)),
            ..self.owner()
        })
    }

    /// The backend, if it is a `B`. Of a paired device, the accelerator.
    pub fn backend_as<B: Backend>(&self) -> Option<&B> {
        (&self.shared.backend as &dyn Any).downcast_ref()
    }

    /// Whether the device computes on host memory, so that it needs no transfers.
    pub fn is_host(&self) -> bool {
        self.backend().memory().is_none()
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
        const { assert!(size_of::<A::Item>() > 0, "an item has at least one element") };
        self.upload_any(array.source().into())?.into_typed()
    }

    /// [`upload`](Self::upload) for any element type.
    pub fn upload_any(&self, array: AnySource<'_>) -> Result<AnyBuffer> {
        self.read_on_host(array, |view| {
            let item = (view.element(), view.item_size());
            let (mut buffer, _) = AnyBuffer::new(self, item, view.shape(), false)?;
            buffer.write(&view)?;
            Ok(buffer)
        })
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
        const { assert!(size_of::<T>() > 0, "an item has at least one element") };
        self.zeroed_buffer((T::TYPE, size_of::<T>()), shape.into_dimension().slice())?
            .into_typed()
    }

    /// [`zeros`](Self::zeros) for any element type.
    pub fn zeros_any(&self, element: ElementType, shape: &[usize]) -> Result<AnyBuffer> {
        self.zeroed_buffer((element, element.size()), shape)
    }

    fn zeroed_buffer(&self, item: (ElementType, usize), shape: &[usize]) -> Result<AnyBuffer> {
        let (mut buffer, is_zeros) = AnyBuffer::new(self, item, shape, true)?;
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
    pub fn threads(&self) -> &Threads {
        self.backend().threads()
    }

    /// Frees the memory kept for later calls, on the host and on the device.
    pub fn release_scratch(&self) {
        self.pool().release();
        self.shared.backend.release_scratch();
        if let Some(host) = &self.host {
            host.release_scratch();
        }
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        match &self.host {
            Some(host) if self.side == Side::Host => &**host,
            _ => &self.shared.backend,
        }
    }

    /// The host backend of a paired device, unless a call has chosen a side already.
    pub(crate) fn unchosen_host(&self) -> Option<&dyn Backend> {
        (self.host.as_deref()).filter(|_| self.side == Side::Unchosen)
    }

    pub(crate) fn on(&self, side: Side) -> Self {
        Self {
            side,
            ..self.clone()
        }
    }

    /// The handle that a buffer keeps, which belongs to no call.
    pub(crate) fn owner(&self) -> Self {
        self.on(Side::Unchosen)
    }

    /// Host memory for results and for core's own steps.
    pub(crate) fn pool(&self) -> &Pool {
        &self.shared.pool
    }

    /// Makes a buffer with arbitrary contents, which the caller must fill.
    pub(crate) fn allocate(&self, element: ElementType, shape: &[usize]) -> Result<AnyBuffer> {
        AnyBuffer::new(self, (element, element.size()), shape, false).map(|(buffer, _)| buffer)
    }

    /// The size of an array in bytes, if this device can hold it.
    pub(crate) fn checked_size(&self, shape: &[usize], item_size: usize) -> Result<usize> {
        let bytes = size_in_bytes(shape, item_size)?;
        match self.info().max_allocation {
            Some(limit) if bytes as u64 > limit => Err(Error::OutOfMemory(format!(
                "an array of shape {shape:?} needs {bytes} bytes, but the largest allocation on {} is {limit} bytes",
                self.info().name
            ))),
            _ => Ok(bytes),
        }
    }

    /// Declines a call that needs a feature which the backend lacks. `what` names it in the error.
    pub(crate) fn require_if(
        &self,
        needed: bool,
        feature: Feature,
        what: impl fmt::Display,
    ) -> Result<()> {
        match needed && !self.backend().supports(feature) {
            true => Err(Error::unsupported(self.info(), what)),
            false => Ok(()),
        }
    }

    pub(crate) fn check_owns(&self, buffer: &AnyBuffer) -> Result<()> {
        ensure!(
            buffer.device() == self,
            "the buffer belongs to another device ({}), not to this one ({}): download it and upload it again",
            buffer.device().info().name,
            self.info().name
        );
        Ok(())
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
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
