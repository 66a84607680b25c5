//! isokern

mod open;

#[cfg(feature = "cbf")]
pub use isokern_cbf as cbf;
#[doc(hidden)]
pub use isokern_core::multiversioned;
pub use isokern_core::{
    AnyArray, AsInput, AsOutput, Backend, Buffer, Device, DeviceKind, Element, ElementType, Error,
    Info, Item, PinnedBytes, Result, Source, Target, byte_offset, corners, csr, dwt, f16, ndarray,
    reduce, with_array, with_element, zeroed,
};
pub use isokern_cpu::Cpu;
#[cfg(feature = "opencl")]
pub use isokern_opencl::{Adapter, Adapters, OpenCl};
pub use open::{Choice, Devices, auto, devices, open};

/// The CPU backend on rayon's pool. It cannot fail, and every call returns the same device.
///
/// ```
/// assert_eq!(isokern::cpu().info().kind, isokern::DeviceKind::Cpu);
/// ```
pub fn cpu() -> Device {
    static CPU: std::sync::LazyLock<Device> = std::sync::LazyLock::new(|| Device::new(Cpu::new()));
    CPU.clone()
}
