//! Opens GPUs for this process.

use std::path::PathBuf;
use std::sync::Mutex;

use isokern::{Cpu, Cuda, Device, cuda};
use isokern_host::lock;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::convert::{detached, exception};
use crate::fork::claim_drivers;

/// Where pip's `nvidia-cuda-nvrtc` packages for CUDA 13 and 12 put the library.
const NVRTC_FOLDERS: [&str; 4] = [
    "nvidia/cu13/lib",
    "nvidia/cuda_nvrtc/lib",
    "nvidia/cu13/bin/x86_64",
    "nvidia/cuda_nvrtc/bin",
];

/// Must precede anything that loads a driver.
pub fn prepare(py: Python<'_>) -> PyResult<()> {
    static SEARCHED: PyOnceLock<()> = PyOnceLock::new();
    claim_drivers()?;
    let search = || {
        for entry in py.import("sys")?.getattr("path")?.try_iter()? {
            if let Ok(packages) = entry?.extract::<PathBuf>() {
                // The working folder is on that path, and is no place to load a library from.
                let folders = NVRTC_FOLDERS.iter().filter(|_| packages.is_absolute());
                folders.for_each(|folder| cuda::search_for_nvrtc_in(packages.join(folder)));
            }
        }
        Ok(())
    };
    SEARCHED.get_or_try_init(py, search).copied()
}

/// The one device of a CUDA GPU, or of the best. Buffers and other libraries' arrays on that GPU all
/// belong to it, so they can meet in one call.
pub fn cuda_device(py: Python<'_>, ordinal: Option<usize>) -> PyResult<Device> {
    static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());
    let ordinal_of = |device: &Device| device.backend_as::<Cuda>().map(cuda::ordinal);
    let find = |open: &[Device], ordinal| {
        open.iter()
            .find(|device| ordinal_of(device) == ordinal)
            .cloned()
    };

    prepare(py)?;
    if let Some(device) = find(&lock(&OPEN), ordinal) {
        return Ok(device);
    }
    let name = ordinal.map_or("cuda".into(), |ordinal| format!("cuda:{ordinal}"));
    let device = detached(py, || isokern::open(&name))?;
    let mut open = lock(&OPEN);
    Ok(find(&open, ordinal_of(&device)).unwrap_or_else(|| {
        open.push(device.clone());
        device
    }))
}

/// The `auto` device. On a CUDA GPU it is paired from the [`cuda_device`], so that its buffers too
/// meet other libraries' arrays.
pub fn auto_device(py: Python<'_>) -> PyResult<Device> {
    let chosen = detached(py, || isokern::open("auto"))?;
    match chosen.backend_as::<Cuda>().map(cuda::ordinal) {
        None => Ok(chosen),
        ordinal => (cuda_device(py, ordinal)?.paired(Cpu::new())).map_err(exception),
    }
}
