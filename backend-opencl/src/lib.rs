//! isokern's OpenCL backend, which needs no driver to build or start.
//!
//! The system's OpenCL loader is opened by the first call to [`Adapters::list`], not at start-up.
//! Kernels keep to what OpenCL C 1.2 guarantees, and are compiled when first used.

mod byte_offset;
mod corners;
mod csr;
mod dwt;
mod reduce;

mod argument;
mod driver;
mod memory;
mod program;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use isokern_core::byte_offset::{DecodeJob, Decoded, EncodeJob};
use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob};
use isokern_core::csr::{DensifyJob, SparsifyJob};
use isokern_core::dwt::DwtJob;
use isokern_core::reduce::ReduceJob;
use isokern_core::{Backend, Error, Info, Memory, Pool, Result, Threads};

use argument::{Argument, Bytes, Resident};
use driver::Queue;
pub use driver::{Adapter, Adapters};
use memory::Scratch;
use program::{Defines, Program, Programs};

/// The most device memory kept between calls, unless an eighth of the device's is less.
const IDLE_BUFFER_BYTES: u64 = 2 << 30;

/// The most pinned host memory kept between calls.
const IDLE_STAGING_BYTES: usize = 128 << 20;

/// The OpenCL backend, on one device. Wrap it in a [`Device`](isokern_core::Device) to use it.
///
/// ```
/// use isokern_core::Device;
/// use isokern_opencl::OpenCl;
///
/// match OpenCl::best().map(Device::new) {
///     Ok(device) => assert_eq!(device.upload(&[1, 2, 3])?.to_vec()?, [1, 2, 3]),
///     Err(why) => println!("{why}"),
/// }
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Debug)]
pub struct OpenCl {
    adapter: Adapter,
    programs: Programs,
    buffers: Pool,
    staging: Pool,
    queue: Arc<Queue>,
}

impl OpenCl {
    /// Opens one of the devices that [`Adapters::list`] found.
    pub fn new(adapter: &Adapter) -> Result<Self> {
        let idle_bytes = IDLE_BUFFER_BYTES.min(adapter.info.memory.unwrap_or(0) / 8);
        Ok(Self {
            adapter: adapter.clone(),
            programs: Programs::default(),
            buffers: Pool::new(idle_bytes as usize),
            staging: Pool::new(IDLE_STAGING_BYTES),
            queue: Arc::new(Queue::new(adapter)?),
        })
    }

    /// Opens the best GPU, or else any device. [`Error::NoDevice`] says why there is none.
    pub fn best() -> Result<Self> {
        let adapters = Adapters::list();
        match adapters.ranked().first() {
            Some(adapter) => Self::new(adapter),
            None => Err(Error::NoDevice(adapters.problems.join("; "))),
        }
    }

    /// How many work-groups can run at once, at least.
    fn compute_units(&self) -> usize {
        self.adapter.info.compute_units
    }

    /// The bytes of local memory that a work-group may use.
    fn local_memory(&self) -> usize {
        self.adapter.local_memory
    }

    /// Waits for whatever an operation enqueued, also if it failed, and passes its result on.
    fn finish<R>(&self, result: Result<R>) -> Result<R> {
        let finished = self.queue.finish();
        let result = result.and_then(|value| finished.map(|()| value));
        // Drivers may back a buffer only when it is first used, too late for the pool to make room.
        if let Err(Error::OutOfMemory(_)) = result {
            self.release_scratch();
        }
        result
    }
}

impl Backend for OpenCl {
    fn info(&self) -> &Info {
        &self.adapter.info
    }

    fn memory(&self) -> Option<&dyn Memory> {
        Some(self)
    }

    fn threads(&self) -> &Threads {
        Threads::CURRENT
    }

    fn release_scratch(&self) {
        self.buffers.release();
        self.staging.release();
    }

    fn reduce(&self, job: ReduceJob<'_>) -> Result<()> {
        // The others end by reading their answer, and a needless wait would add a tenth to their time.
        let fills_an_output = matches!(job, ReduceJob::Axis(_));
        match reduce::reduce(self, job) {
            Ok(()) if !fills_an_output => Ok(()),
            result => self.finish(result),
        }
    }

    fn decode_byte_offset(&self, job: DecodeJob<'_>) -> Result<Decoded> {
        self.finish(byte_offset::decode_byte_offset(self, job))
    }

    fn encode_byte_offset(&self, job: EncodeJob<'_>) -> Result<()> {
        self.finish(byte_offset::encode_byte_offset(self, job))
    }

    fn densify(&self, job: DensifyJob<'_>) -> Result<()> {
        self.finish(csr::densify(self, job))
    }

    fn sparsify(&self, job: SparsifyJob<'_>) -> Result<()> {
        self.finish(csr::sparsify(self, job))
    }

    fn corner_response(&self, job: ResponseJob<'_>) -> Result<()> {
        self.finish(corners::corner_response(self, job))
    }

    fn find_peaks(&self, job: PeaksJob<'_>) -> Result<()> {
        self.finish(corners::find_peaks(self, job))
    }

    fn corners(&self, job: CornersJob<'_>) -> Result<()> {
        self.finish(corners::corners(self, job))
    }

    fn dwt(&self, job: DwtJob<'_>) -> Result<()> {
        self.finish(dwt::dwt(self, job))
    }
}
