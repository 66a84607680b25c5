//! Every GPU kernel of isokern and its launcher, once, for any [`Driver`].
//!
//! A driver compiles, launches, allocates and copies. `isokern-opencl` and `isokern-cuda` each
//! implement one, and [`GpuBackend`] makes a whole [`Backend`] of it.
//!
#![doc = include_str!("kernels.md")]

mod bitshuffle;
mod byte_offset;
mod convert;

mod corners;
mod csr;
mod dwt;
mod reduce;
mod series;

mod adapters;
mod argument;
mod backend;
mod defines;
mod driver;
mod foreign;
mod gpu;
mod pending;
mod program;
mod staging;
mod strided;
mod threshold;

use isokern_core::bitshuffle::BitshuffleJob;
use isokern_core::byte_offset::{DecodeJob, Decoded, EncodeJob};
use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob};
use isokern_core::csr::{DensifyJob, SparsifyJob};
use isokern_core::dwt::DwtJob;
use isokern_core::reduce::ReduceJob;
use isokern_core::series::{AccumulateJob, CopyJob};
use isokern_core::{Backend, ConvertJob, Feature, Info, Memory, Result};
use isokern_host::Threads;

pub use adapters::Adapters;
use argument::{Argument, Bytes, Scratch};
pub use backend::GpuBackend;
use defines::Defines;
pub use driver::{ALIGNMENT, Block, Driver, Kernels, Limits, Open, Value};
use gpu::Gpu;
use program::{Group, Program};

impl<A: Open> Backend for GpuBackend<A> {
    fn info(&self) -> &Info {
        self.gpu.info()
    }

    fn supports(&self, feature: Feature) -> bool {
        feature != Feature::FusedPadding
    }

    fn memory(&self) -> Option<&dyn Memory> {
        Some(&self.gpu)
    }

    fn threads(&self) -> &Threads {
        Threads::CURRENT
    }

    fn release_scratch(&self) {
        self.gpu.release_scratch();
    }

    fn convert(&self, job: ConvertJob<'_>) -> Result<bool> {
        self.gpu.run(convert::convert, job)
    }

    fn reduce(&self, job: ReduceJob<'_>) -> Result<()> {
        self.gpu.run(reduce::reduce, job)
    }

    fn decode_byte_offset(&self, job: DecodeJob<'_>) -> Result<Decoded> {
        self.gpu.run(byte_offset::decode_byte_offset, job)
    }

    fn encode_byte_offset(&self, job: EncodeJob<'_>) -> Result<()> {
        self.gpu.run(byte_offset::encode_byte_offset, job)
    }

    fn decode_bitshuffle(&self, job: BitshuffleJob<'_>) -> Result<()> {
        self.gpu.run(bitshuffle::decode_bitshuffle, job)
    }

    fn accumulate(&self, job: AccumulateJob<'_>) -> Result<()> {
        self.gpu.run(series::accumulate, job)
    }

    fn copy_frame(&self, job: CopyJob<'_>) -> Result<()> {
        self.gpu.run(series::copy_frame, job)
    }

    fn densify(&self, job: DensifyJob<'_>) -> Result<()> {
        self.gpu.run(csr::densify, job)
    }

    fn sparsify(&self, job: SparsifyJob<'_>) -> Result<()> {
        self.gpu.run(csr::sparsify, job)
    }

    fn corner_response(&self, job: ResponseJob<'_>) -> Result<()> {
        self.gpu.run(corners::corner_response, job)
    }

    fn find_peaks(&self, job: PeaksJob<'_>) -> Result<()> {
        self.gpu.run(corners::find_peaks, job)
    }

    fn corners(&self, job: CornersJob<'_>) -> Result<()> {
        self.gpu.run(corners::corners, job)
    }

    fn dwt(&self, job: DwtJob<'_>) -> Result<()> {
        self.gpu.run(dwt::dwt, job)
    }
}
