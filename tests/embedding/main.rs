//! What an application that embeds isokern relies on, as `docs/embedding.md` promises it.

mod calls;
#[cfg(all(target_os = "linux", feature = "cuda"))]
mod cuda;
mod heap;
mod limits;
mod names;
mod process;
mod threads;

/// The tests that put a test driver between isokern and the system's OpenCL loader.
#[cfg(all(feature = "opencl", target_os = "linux"))]
mod opencl;
