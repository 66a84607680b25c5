//! Builds the test driver in `library.rs`, and runs tests on it.
#![allow(unsafe_code)]

mod state;

use std::env;
use std::io::{Write, stderr};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard};

use isokern::{Adapters, Result};
use libloading::Library;

use crate::process::{alone, build_library, is_child};
pub use state::State;

pub const LOADER_VARIABLE: &str = "ISOKERN_OPENCL_LIBRARY";

// Keys of `clGetDeviceInfo`.
pub const TYPE: u32 = 0x1000;
pub const VENDOR_ID: u32 = 0x1001;
const HOST_UNIFIED_MEMORY: u32 = 0x1035;
pub const MAX_MEM_ALLOC_SIZE: u32 = 0x1010;
pub const SINGLE_FP_CONFIG: u32 = 0x101B;
pub const GLOBAL_MEM_SIZE: u32 = 0x101F;
pub const LOCAL_MEM_SIZE: u32 = 0x1023;
pub const COMPILER_AVAILABLE: u32 = 0x1028;

pub static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    build_library(
        "tests/embedding/opencl/driver/library.rs",
        "opencl/libtest_driver.so",
    )
});

/// The driver's state, inside [`with_driver`]. Drop it before calling isokern.
pub fn state() -> MutexGuard<'static, State> {
    static OPENED: LazyLock<Library> =
        // SAFETY: the library has no initialisers.
        LazyLock::new(|| unsafe { Library::new(&*LIBRARY) }.unwrap());
    // SAFETY: `library.rs` gives the function this signature, and the library stays open.
    let shared = unsafe { OPENED.get::<fn() -> &'static Mutex<State>>("shared_state") };
    shared.unwrap()().lock().unwrap()
}

/// Makes every device look like a GPU with memory of its own.
pub fn pose_as_gpu() {
    state().disguise[..2].copy_from_slice(&[(TYPE, 1 << 2), (HOST_UNIFIED_MEMORY, 0)]);
}

/// Changes one further property of every device.
pub fn disguise(key: u32, value: u64) {
    state().disguise[2] = (key, value);
}

/// Runs `body` as [`alone`] does, with the test driver in front of the real one.
pub fn with_driver(body: impl FnOnce() -> Result<()>) {
    if is_child() || has_opencl() {
        alone(&[(LOADER_VARIABLE, LIBRARY.as_os_str())], body);
    }
}

/// Whether there is a device. If not, this says so, or fails under `ISOKERN_REQUIRE_OPENCL=1`.
pub fn has_opencl() -> bool {
    let Adapters {
        usable, problems, ..
    } = Adapters::list();
    if usable.is_empty() {
        let why = problems.join("; ");
        let required = env::var_os("ISOKERN_REQUIRE_OPENCL").is_some_and(|value| value == "1");
        assert!(!required, "OpenCL is required, but {why}");
        // Unlike `eprintln!`, this is not hidden when the test passes.
        _ = writeln!(stderr(), "skipped OpenCL: {why}");
    }
    !usable.is_empty()
}
