//! A shared library built on isokern, for `scripts/check-packages`.

/// 6, by way of OpenCL.
#[unsafe(no_mangle)]
pub extern "C" fn plugin_sum() -> u64 {
    let sum = isokern::open("opencl").and_then(|device| device.sum(&[1u8, 2, 3]));
    sum.unwrap_or(0)
}
