//! What every call into CUDA's driver needs: the library, and statuses as errors.

use std::error::Error as _;
use std::ffi::CStr;
use std::fmt::Display;
use std::ptr::null;
use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUresult};
use isokern_core::{Error, Result};
use libloading::Library;

const LIBRARY: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

/// That of the first NVRTC which lists the GPUs that it knows.
const OLDEST_VERSION: i32 = 11_020;

/// Starts the driver, once, and gives its version of CUDA as major and minor. No other call may
/// come before this one has succeeded.
pub(crate) fn start() -> Result<(i32, i32)> {
    static VERSION: LazyLock<Result<i32, String>> =
        LazyLock::new(|| initialise().map_err(|why| why.to_string()));
    let version = VERSION.clone().map_err(Error::NoDevice)?;
    Ok((version / 1000, version % 1000 / 10))
}

fn initialise() -> Result<i32> {
    let unusable = |error: libloading::Error| {
        let cause = error.source().unwrap_or(&error);
        Error::NoDevice(format!("cannot open the CUDA driver {LIBRARY}: {cause}"))
    };
    // SAFETY: this runs the driver's initialisers, as linking to it would have.
    let library = Box::leak(Box::new(
        unsafe { Library::new(LIBRARY) }.map_err(unusable)?,
    ));
    // SAFETY: the symbol is not used.
    unsafe { library.get::<*const ()>("cuDriverGetVersion") }.map_err(unusable)?;
    // SAFETY: the call writes one integer.
    let version = get("give its version", |to| unsafe {
        sys::cuDriverGetVersion(to)
    })?;
    if version < OLDEST_VERSION {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(Error::NoDevice(format!(
            "the CUDA driver has version {major}.{minor}, but 11.2 or later is needed"
        )));
    }
    // SAFETY: there are no flags.
    check(unsafe { sys::cuInit(0) }, "start").map(|()| version)
}

/// Turns the status of an attempt to do `what` into a result.
pub(crate) fn check(status: CUresult, what: impl Display) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut name = null();
    // SAFETY: the driver stores a static C string, or leaves null.
    let name = unsafe {
        _ = sys::cuGetErrorName(status, &mut name);
        if name.is_null() {
            c"status"
        } else {
            CStr::from_ptr(name)
        }
    };
    let (name, number) = (name.to_string_lossy(), status as u32);
    let message = format!("CUDA failed to {what}: {name} ({number})");
    Err(match status {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory(message),
        _ => Error::Driver(message),
    })
}

/// The value that `call` stores.
pub(crate) fn get<T: Default>(
    what: impl Display,
    call: impl FnOnce(*mut T) -> CUresult,
) -> Result<T> {
    let mut value = T::default();
    check(call(&raw mut value), what).map(|()| value)
}
