//! isokern's CUDA backend, which needs no driver or toolkit to build or start.
//!
//! This crate is the driver alone: the kernels are those of `isokern-gpu`, which NVRTC compiles
//! after `prelude.cu`. NVIDIA's driver and NVRTC are opened by the first call to
//! [`Adapters::list`](isokern_gpu::Adapters::list), and compiled programs are kept on disk.
//!
//! `cudarc`'s safe types panic on a missing library, so only its raw calls are used, and only once
//! the library is known to be there.
#![allow(unsafe_code)]

mod adapter;
mod cache;
mod call;
mod compiler;
mod driver;
mod module;
mod nvrtc;
mod stream;

pub use adapter::{Adapter, Adapters};
pub use compiler::Compiler;
use driver::CudaDriver;
use isokern_core::Result;
pub use isokern_gpu::ALIGNMENT;
pub use nvrtc::search_for_nvrtc_in;

/// The CUDA backend, on one GPU. Wrap it in a [`Device`](isokern_core::Device) to use it.
///
/// `Cuda::new(&adapter)` opens one of the [`Adapters`], and `Cuda::best()`
/// the one with the most multiprocessors. It works in the GPU's primary context, which the CUDA
/// runtime also uses, on a stream of its own.
///
/// ```
/// use isokern_core::Device;
/// use isokern_cuda::Cuda;
///
/// match Cuda::best().map(Device::new) {
///     Ok(device) => assert_eq!(device.sum(&[1u8, 2, 3])?, 6),
///     Err(why) => println!("{why}"),
/// }
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub type Cuda = isokern_gpu::GpuBackend<Adapter>;

/// The number by which CUDA knows the backend's GPU.
pub fn ordinal(cuda: &Cuda) -> usize {
    driver(cuda).adapter.ordinal()
}

/// The `CUstream` on which the backend works.
pub fn stream(cuda: &Cuda) -> usize {
    driver(cuda).stream.raw().expose_provenance()
}

/// Makes the backend's later work wait for all that another `CUstream` has been given so far.
///
/// # Safety
///
/// `producer` must be a live stream in the backend's context, or 0 for its legacy default stream.
pub unsafe fn wait_for(cuda: &Cuda, producer: usize) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        driver(cuda)
            .stream
            .wait_for(std::ptr::with_exposed_provenance_mut(producer))
    }
}

/// Waits for every stream in the backend's context, such as those that use an exported buffer.
pub fn synchronize_context(cuda: &Cuda) -> Result<()> {
    driver(cuda).stream.finish_context()
}

fn driver(cuda: &Cuda) -> &CudaDriver {
    cuda.driver().expect("a CUDA adapter opens a CUDA driver")
}
