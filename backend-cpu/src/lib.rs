//! isokern's CPU backend: SIMD kernels on rayon.
//!
//! Each kernel has one body, compiled for the baseline, AVX2 and AVX-512 and chosen at run time, so
//! a default build is the fast build. Small inputs stay on the calling thread. Results do not depend
//! on the instruction set or on the number of threads.

mod bitshuffle;
mod byte_offset;
mod contiguous;
mod corners;
mod csr;
mod dwt;
mod reduce;
mod series;
mod threshold;

use std::sync::Arc;

use isokern_core::bitshuffle::BitshuffleJob;
use isokern_core::byte_offset::{DecodeJob, Decoded, EncodeJob};
use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob};
use isokern_core::csr::{DensifyJob, SparsifyJob};
use isokern_core::dwt::DwtJob;
use isokern_core::reduce::ReduceJob;
use isokern_core::series::{AccumulateJob, FusedJob};
use isokern_core::{Backend, DeviceKind, Error, Feature, Info, Pool, Result, Threads};
use isokern_host::simd::InstructionSet;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The most scratch memory kept between calls: enough for the transform of a 100 Mpixel image.
const SCRATCH_BYTES: usize = 256 << 20;

/// The CPU backend. Wrap it in a [`Device`](isokern_core::Device) to use it.
///
/// ```
/// use isokern_core::Device;
/// use isokern_cpu::Cpu;
///
/// let device = Device::new(Cpu::with_threads(2)?);
/// assert_eq!(device.info().compute_units, 2);
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Cpu {
    info: Info,
    threads: Threads,
    pool: Pool,
}

impl Cpu {
    /// Works on the rayon pool that each call comes from, or else on the global one.
    pub fn new() -> Self {
        Self::on(
            Threads::CURRENT.clone(),
            std::thread::available_parallelism().map_or(1, usize::from),
        )
    }

    /// Works on the caller's own pool.
    pub fn with_pool(pool: Arc<ThreadPool>) -> Self {
        let count = pool.current_num_threads();
        Self::on(Threads::of(pool), count)
    }

    /// Works on `count` threads of its own. With 1 it starts none, and the caller does the work.
    pub fn with_threads(count: usize) -> Result<Self> {
        match count {
            0 => Err(Error::Invalid(
                "the CPU backend needs at least 1 thread, not 0".into(),
            )),
            1 => Ok(Self::on(Threads::CALLER.clone(), 1)),
            _ => match ThreadPoolBuilder::new().num_threads(count).build() {
                Ok(pool) => Ok(Self::with_pool(Arc::new(pool))),
                Err(cause) => Err(Error::Driver(format!(
                    "cannot start {count} threads: {cause}"
                ))),
            },
        }
    }

    fn on(threads: Threads, count: usize) -> Self {
        let mut info = Info::new(
            format!("CPU ({})", InstructionSet::current()),
            DeviceKind::Cpu,
        );
        info.driver = concat!("isokern-cpu ", env!("CARGO_PKG_VERSION")).into();
        info.compute_units = count;
        Self {
            info,
            threads,
            pool: Pool::new(SCRATCH_BYTES),
        }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Backend for Cpu {
    fn info(&self) -> &Info {
        &self.info
    }

    fn threads(&self) -> &Threads {
        &self.threads
    }

    fn supports(&self, _feature: Feature) -> bool {
        true
    }

    fn release_scratch(&self) {
        self.pool.release();
    }

    fn reduce(&self, job: ReduceJob<'_>) -> Result<()> {
        reduce::reduce(self, job)
    }

    fn decode_byte_offset(&self, job: DecodeJob<'_>) -> Result<Decoded> {
        byte_offset::decode_byte_offset(self, job)
    }

    fn encode_byte_offset(&self, job: EncodeJob<'_>) -> Result<()> {
        byte_offset::encode_byte_offset(self, job)
    }

    fn decode_bitshuffle(&self, job: BitshuffleJob<'_>) -> Result<()> {
        bitshuffle::decode_bitshuffle(self, job)
    }

    fn accumulate(&self, job: AccumulateJob<'_>) -> Result<()> {
        job.run_on_host(&self.threads)
    }

    fn accumulate_fused(&self, job: FusedJob<'_>) -> Result<()> {
        series::accumulate_fused(self, job)
    }

    fn densify(&self, job: DensifyJob<'_>) -> Result<()> {
        csr::densify(self, job)
    }

    fn sparsify(&self, job: SparsifyJob<'_>) -> Result<()> {
        csr::sparsify(self, job)
    }

    fn corner_response(&self, job: ResponseJob<'_>) -> Result<()> {
        corners::corner_response(self, job)
    }

    fn find_peaks(&self, job: PeaksJob<'_>) -> Result<()> {
        corners::find_peaks(self, job)
    }

    fn corners(&self, job: CornersJob<'_>) -> Result<()> {
        corners::corners(self, job)
    }

    fn dwt(&self, job: DwtJob<'_>) -> Result<()> {
        dwt::dwt(self, job)
    }
}
