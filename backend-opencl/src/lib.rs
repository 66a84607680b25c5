//! isokern's OpenCL backend, which needs no driver to build or start.
//!
//! This crate is the driver alone: the kernels are those of `isokern-gpu`. The system's OpenCL
//! loader is opened by the first call to [`Adapters::list`](isokern_gpu::Adapters::list), not at start-up.
//!
//! An application must survive a missing or failing driver, but `ocl` links the loader at build
//! time, and its wrappers panic when there is no platform, when a release fails, and on a status
//! that they do not know. So `loader` binds the symbols late, and the other modules call them
//! through `ocl::ffi`, turning each status into an error.
#![allow(unsafe_code)]

mod call;
mod driver;
mod kernel;
#[cfg(not(target_os = "macos"))] // macOS always has the framework.
mod loader;
mod pinned;
mod platform;
mod queue;

pub use platform::{Adapter, Adapters};

/// The OpenCL backend, on one device. Wrap it in a [`Device`](isokern_core::Device) to use it.
///
/// `OpenCl::new(&adapter)` opens one of the [`Adapters`], and
/// `OpenCl::best()` the best GPU, or else any device.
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
pub type OpenCl = isokern_gpu::GpuBackend<Adapter>;
