//! Five array operations, with the same bits on a SIMD CPU backend, on OpenCL and on CUDA.
//!
//! Get a [`Device`] from [`open()`] or [`cpu`], and call its methods on slices, ndarray arrays or
//! resident [`Buffer`]s. Each operation's module has its options and results:
//!
//! | Module | Operation |
//! | --- | --- |
//! | [`reduce`] | Sums, extrema, statistics, searches, histograms, and reductions of your own |
//! | [`byte_offset`] | The compression of CBF detector files, which the `cbf` module reads and writes |
//! | [`bitshuffle`](isokern_core::bitshuffle) | The compression of Eigers and other detectors that write HDF5 |
//! | [`series`] | Each frame's statistics and each pixel's projections, over a series of frames |
//! | [`csr`] | Sparse matrices to dense arrays and back |
//! | [`corners`] | OpenCV's `goodFeaturesToTrack`, and peaks |
//! | [`dwt`] | Wavelet transforms by lifting, and denoising |
//!
//! ```
//! let device = isokern::open("auto")?;
//! let frame = device.decode_byte_offset::<i32, _>(&[1, 1, 1, 1], (2, 2))?;
//! assert_eq!(device.sum(&frame)?, 10);
//! # Ok::<(), isokern::Error>(())
//! ```

pub mod series;

mod open;
mod operations;

/// Makes `cargo test` run the programs in the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/bitshuffle.md")]
    mod bitshuffle {}
    #[doc = include_str!("../docs/byte_offset.md")]
    mod byte_offset {}
    #[cfg(feature = "cbf")]
    #[doc = include_str!("../docs/cbf.md")]
    mod cbf {}
    #[doc = include_str!("../docs/corners.md")]
    mod corners {}
    #[doc = include_str!("../docs/csr.md")]
    mod csr {}
    #[doc = include_str!("../docs/dwt.md")]
    mod dwt {}
    #[doc = include_str!("../docs/embedding.md")]
    mod embedding {}
    #[doc = include_str!("../docs/reduce.md")]
    mod reduce {}
    #[cfg(feature = "cbf")]
    #[doc = include_str!("../docs/series.md")]
    mod series {}
}

#[cfg(feature = "cbf")]
pub mod cbf {
    //! CBF detector files: reading, writing, and summing a [`series`](crate::series) of them.

    pub use isokern_cbf::*;

    pub use crate::series::{FrameStats, Stack, StackOptions};
}

pub use isokern_core::{
    AnyArray, AnyBuffer, AnySource, AnyTarget, AnyView, AnyViewMut, AsInput, AsOutput, Backend,
    Buffer, Conversion, Converted, Device, DeviceKind, Element, ElementType, Error, HostView, Info,
    Item, PinnedBytes, Result, Source, Target, Threads, f16, ndarray, valid, with_array,
    with_element, zeroed,
};
pub use isokern_cpu::Cpu;
pub use open::*;
pub use operations::{byte_offset, corners, csr, dwt, reduce};

/// The CPU backend on rayon's pool. It cannot fail, and every call returns the same device.
///
/// ```
/// assert_eq!(isokern::cpu().info().kind, isokern::DeviceKind::Cpu);
/// ```
pub fn cpu() -> Device {
    static CPU: std::sync::LazyLock<Device> = std::sync::LazyLock::new(|| Device::new(Cpu::new()));
    CPU.clone()
}
