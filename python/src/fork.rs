//! Keeps a forked process away from its parent's threads, locks and drivers.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use isokern::{Cpu, Device};
use isokern_host::lock;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::ThreadPoolBuilder;

/// 1 in the process that imported the module, and one more in each fork of it.
static GENERATION: AtomicU32 = AtomicU32::new(1);

/// Tells this process from its ancestors. Its id would too, for a system call at each use.
fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

/// Starts counting forks.
pub fn watch() -> PyResult<()> {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            GENERATION.fetch_add(1, Ordering::Relaxed);
        }
        // SAFETY: the handler only touches an atomic, and Python never unloads a module.
        let status = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        if status != 0 {
            return Err(std::io::Error::from_raw_os_error(status).into());
        }
    }
    Ok(())
}

/// A value that only the process that made it may use or drop. Others leak it.
pub struct ProcessLocal<T> {
    value: Option<T>,
    generation: u32,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: Some(value),
            generation: generation(),
        }
    }

    pub fn get(&self) -> PyResult<&T> {
        self.value
            .as_ref()
            .filter(|_| self.generation == generation())
            .ok_or_else(inherited)
    }

    pub fn get_mut(&mut self) -> PyResult<&mut T> {
        self.value
            .as_mut()
            .filter(|_| self.generation == generation())
            .ok_or_else(inherited)
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        if self.generation != generation() {
            std::mem::forget(self.value.take());
        }
    }
}

fn inherited() -> PyErr {
    PyOSError::new_err(
        "OpenCL, CUDA and resident buffers do not survive a fork: use NumPy arrays on the CPU device here, \
         or start the workers with multiprocessing's \"spawn\" method",
    )
}

/// Claims OpenCL and CUDA for this process. A driver that the parent loaded would hang in the child.
pub fn claim_drivers() -> PyResult<()> {
    static OWNER: AtomicU32 = AtomicU32::new(0);
    match OWNER.compare_exchange(0, generation(), Ordering::Relaxed, Ordering::Relaxed) {
        Err(owner) if owner != generation() => Err(inherited()),
        _ => Ok(()),
    }
}

/// The CPU device of this process. It starts its threads on first use, and again after a fork. The
/// GIL keeps a fork from happening while the lock is held.
pub fn cpu(_: Python<'_>) -> PyResult<Device> {
    static CPU: Mutex<Option<ProcessLocal<Device>>> = Mutex::new(None);
    let mut slot = lock(&CPU);
    if let Some(Ok(device)) = slot.as_ref().map(ProcessLocal::get) {
        return Ok(device.clone());
    }
    let pool = (ThreadPoolBuilder::new().build())
        .map_err(|cause| PyOSError::new_err(format!("cannot start threads: {cause}")))?;
    let device = Device::new(Cpu::with_pool(Arc::new(pool)));
    *slot = Some(ProcessLocal::new(device.clone()));
    Ok(device)
}
