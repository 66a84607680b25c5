//! The device that the driver's tests and the conformance suite run on.

use std::io::{Write, stderr};

use isokern_opencl::{Adapter, Adapters};

/// Finds the best device, or says that there is none. `ISOKERN_REQUIRE_OPENCL=1` makes that fail.
pub(crate) fn adapter() -> Option<Adapter> {
    let found = Adapters::list().best().cloned().inspect_err(|why| {
        let required = std::env::var_os("ISOKERN_REQUIRE_OPENCL").is_some_and(|value| value == "1");
        assert!(!required, "OpenCL is required, but {why}");
        // Unlike `eprintln!`, this is not hidden when the test passes.
        _ = writeln!(stderr(), "skipped OpenCL: {why}");
    });
    found.ok()
}
