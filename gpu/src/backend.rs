//! The backend on one GPU, and how it is opened.

use std::any::Any;
use std::marker::PhantomData;

use isokern_core::Result;
use isokern_host::in_standard_float_mode;

use crate::adapters::Adapters;
use crate::driver::{Driver, Open};
use crate::gpu::Gpu;

/// The backend on one GPU, opened from an `A`. Wrap it in a [`Device`](isokern_core::Device).
#[derive(Debug)]
pub struct GpuBackend<A> {
    pub(crate) gpu: Gpu,
    adapter: PhantomData<A>,
}

impl<A: Open> GpuBackend<A> {
    /// Opens a device.
    pub fn new(adapter: &A) -> Result<Self> {
        // A driver that computes on the processor starts its threads here, in the caller's mode.
        let driver = in_standard_float_mode(|| adapter.open())?;
        Ok(Self {
            gpu: Gpu::new(driver),
            adapter: PhantomData,
        })
    }

    /// Opens the most promising device. [`Error::NoDevice`](isokern_core::Error::NoDevice) says
    /// why there is none.
    pub fn best() -> Result<Self> {
        Self::new(Adapters::list().best()?)
    }

    /// The driver, if it is a `D`.
    pub fn driver<D: Driver>(&self) -> Option<&D> {
        (self.gpu.driver() as &dyn Any).downcast_ref()
    }
}
