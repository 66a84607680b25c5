//! The device that the unit tests and the conformance suite run on.

use std::io::{Write, stderr};

use super::OpenCl;

/// Opens the best device, or says that there is none. `ISOKERN_REQUIRE_OPENCL=1` makes that fail.
pub(crate) fn open() -> Option<OpenCl> {
    let opened = OpenCl::best().inspect_err(|why| {
        let required = std::env::var_os("ISOKERN_REQUIRE_OPENCL").is_some_and(|value| value == "1");
        assert!(!required, "OpenCL is required, but {why}");
        // Unlike `eprintln!`, this is not hidden when the test passes.
        _ = writeln!(stderr(), "skipped OpenCL: {why}");
    });
    opened.ok()
}
