//! Lists the machine's devices and opens one by name.

mod drivers;
mod known_answers;

#[cfg(feature = "cuda")]
pub use isokern_cuda::{self as cuda, Cuda};
use isokern_host::simd::InstructionSet;
#[cfg(feature = "opencl")]
pub use isokern_opencl::{Adapter, Adapters, OpenCl};

use crate::{Cpu, Device, Error, Info, Result, cpu};
use drivers::Candidate;

/// Opens a device by name.
///
/// | Name | Device |
/// | --- | --- |
/// | `cpu` | The CPU backend. No driver is loaded |
/// | `cuda` | The best NVIDIA GPU |
/// | `cuda:N` | The GPU that CUDA knows by this number |
/// | `opencl` | The best GPU on any platform, or else any OpenCL device |
/// | `opencl:N` | The OpenCL device that [`devices`] lists under this name |
/// | `auto` | The choice of [`auto`], whatever the drivers do |
///
/// Opening a GPU is slow, and its kernels are compiled on first use: open it once and
/// clone the handle.
///
/// ```
/// let device = isokern::open("auto")?;
/// println!("running on {}", device.info().name);
/// assert!(isokern::open("abacus").is_err());
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn open(name: &str) -> Result<Device> {
    InstructionSet::cap()?;
    let (driver, number) = match name.split_once(':') {
        Some((driver, number)) => (driver, number.parse().map(Some)),
        None => (name, Ok(None)),
    };
    match (driver, number) {
        ("cpu", Ok(None)) => Ok(cpu()),
        ("auto", Ok(None)) => Ok(auto().device),
        ("cuda", Ok(number)) => drivers::cuda().open(number),
        ("opencl", Ok(number)) => drivers::opencl().open(number),
        _ => Err(Error::Invalid(format!(
            "unknown device {name:?}: the names are cpu, cuda, cuda:N, opencl, opencl:N and auto"
        ))),
    }
}

/// The device that [`auto`] chose, and why it is no better.
#[derive(Debug)]
#[non_exhaustive]
pub struct Choice {
    /// A GPU paired with the CPU backend, or else the CPU backend alone.
    pub device: Device,
    /// Why each more promising GPU was passed over, or why there is none. Never empty if the
    /// device is the CPU backend.
    pub reasons: Vec<String>,
}

/// Opens the best GPU that passes a small known-answer check, or else the CPU backend.
///
/// The GPU is [paired](Device::paired) with the CPU, so each call computes where it is fastest. One
/// that flushes subnormals is passed over, since its results would differ from the CPU's. One that
/// both drivers offer is tried once, through CUDA.
///
/// ```
/// let choice = isokern::auto();
/// if choice.device == isokern::cpu() {
///     println!("no GPU: {}", choice.reasons.join("; "));
/// }
/// ```
pub fn auto() -> Choice {
    let cuda = drivers::cuda();
    let mut reasons = cuda.problems.clone();
    let device = first_trusted(cuda.gpus(), &mut reasons).or_else(|| {
        let opencl = drivers::opencl();
        reasons.extend_from_slice(&opencl.problems);
        let is_untried =
            |gpu: &&Candidate| cuda.gpus().all(|tried| tried.info.name != gpu.info.name);
        first_trusted(opencl.gpus().filter(is_untried), &mut reasons)
    });
    let device = device.unwrap_or_else(cpu);
    Choice { device, reasons }
}

/// Opens the first GPU that can be trusted, and adds to `reasons` why the ones before it cannot.
fn first_trusted<'a>(
    mut gpus: impl Iterator<Item = &'a Candidate>,
    reasons: &mut Vec<String>,
) -> Option<Device> {
    gpus.find_map(|gpu| {
        let passed_over = |why| reasons.push(format!("passed over {}: {why}", gpu.info.name));
        open_checked(gpu).map_err(passed_over).ok()
    })
}

fn open_checked(gpu: &Candidate) -> Result<Device> {
    if gpu.info.flushes_subnormals {
        return Err(Error::Unsupported(
            "it flushes subnormal floats to zero".into(),
        ));
    }
    let device = (gpu.open)()?.paired(Cpu::new())?;
    known_answers::check(&device).map(|()| device)
}

/// What [`devices`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Devices {
    /// Each device under the name that [`open`] takes: `cpu`, then each `opencl:N` and `cuda:N`.
    pub available: Vec<(String, Info)>,
    /// Why devices are missing. Never empty if there is no GPU.
    pub problems: Vec<String>,
}

/// Lists the devices, without opening any. This loads the drivers.
///
/// ```
/// let devices = isokern::devices();
/// for (name, info) in &devices.available {
///     println!("{name}: {}", info.name);
/// }
/// assert_eq!(devices.available[0].0, "cpu");
/// ```
pub fn devices() -> Devices {
    let mut available = vec![("cpu".to_owned(), cpu().info().clone())];
    let mut problems = Vec::new();
    for offer in [drivers::opencl(), drivers::cuda()] {
        available.extend(offer.names());
        problems.extend(offer.problems);
    }
    Devices {
        available,
        problems,
    }
}
