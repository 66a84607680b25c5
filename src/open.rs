//! Lists the machine's devices and opens one by name.

#[cfg(feature = "opencl")]
pub use isokern_opencl::{Adapter, Adapters, OpenCl};

use crate::{Device, Error, Info, Result, cpu};

#[cfg(feature = "opencl")]
mod known_answers;
#[cfg_attr(not(feature = "opencl"), path = "open/no_opencl.rs")]
mod opencl;

/// Opens a device by name.
///
/// | Name | Device |
/// | --- | --- |
/// | `cpu` | The CPU backend. No driver is loaded |
/// | `opencl` | The best GPU on any platform, or else any OpenCL device |
/// | `opencl:N` | The OpenCL device that [`devices`] lists under this name |
/// | `auto` | The choice of [`auto`]. It cannot fail |
///
/// Opening an OpenCL device is slow, and its kernels are compiled on first use: open it once and
/// clone the handle.
///
/// ```
/// let device = isokern::open("auto")?;
/// println!("running on {}", device.info().name);
/// assert!(isokern::open("abacus").is_err());
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn open(name: &str) -> Result<Device> {
    match name {
        "cpu" => Ok(cpu()),
        "auto" => Ok(auto().device),
        "opencl" => opencl::best(),
        _ => match name.strip_prefix("opencl:").map(str::parse) {
            Some(Ok(index)) => opencl::numbered(index),
            _ => Err(Error::Invalid(format!(
                "unknown device {name:?}: the names are cpu, opencl, opencl:N and auto"
            ))),
        },
    }
}

/// The device that [`auto`] chose, and why it is no better.
#[derive(Debug)]
#[non_exhaustive]
pub struct Choice {
    /// A GPU, or else the CPU backend.
    pub device: Device,
    /// Why each more promising GPU was passed over, or why there is none. Never empty if the
    /// device is the CPU backend.
    pub reasons: Vec<String>,
}

/// Opens the best GPU that passes a small known-answer check, or else the CPU backend.
///
/// A GPU that flushes subnormals is passed over, since its results would differ from the CPU's.
///
/// ```
/// let choice = isokern::auto();
/// if choice.device == isokern::cpu() {
///     println!("no GPU: {}", choice.reasons.join("; "));
/// }
/// ```
pub fn auto() -> Choice {
    let mut reasons = Vec::new();
    let device = opencl::sound_gpu(&mut reasons).unwrap_or_else(cpu);
    Choice { device, reasons }
}

/// What [`devices`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Devices {
    /// Each device under the name that [`open`] takes: `cpu`, then `opencl:0` and so on.
    pub available: Vec<(String, Info)>,
    /// Why devices are missing. Never empty if there is no GPU.
    pub problems: Vec<String>,
}

/// Lists the devices, without opening any. This loads the OpenCL drivers.
///
/// ```
/// let devices = isokern::devices();
/// for (name, info) in &devices.available {
///     println!("{name}: {}", info.name);
/// }
/// assert_eq!(devices.available[0].0, "cpu");
/// ```
pub fn devices() -> Devices {
    let (infos, problems) = opencl::list();
    let mut available = vec![("cpu".to_owned(), cpu().info().clone())];
    available.extend((0..).map(|index| format!("opencl:{index}")).zip(infos));
    Devices {
        available,
        problems,
    }
}
