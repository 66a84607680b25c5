//! `reduce` where the conformance suite does not go.

mod custom;
mod large;
mod views;

use isokern::Device;

/// An OpenCL device. Without one, says that its part of the test was skipped.
fn opencl() -> Option<Device> {
    let required = std::env::var("ISOKERN_REQUIRE_OPENCL").is_ok_and(|value| value == "1");
    isokern::open("opencl")
        .inspect_err(|why| {
            assert!(!required, "ISOKERN_REQUIRE_OPENCL is set, but {why}");
            // The test harness would hide `eprintln!`.
            std::io::Write::write_fmt(
                &mut std::io::stderr(),
                format_args!("skipped OpenCL: {why}\n"),
            )
            .ok();
        })
        .ok()
}
