//! The conformance suite on the best OpenCL device.

use std::sync::LazyLock;

use isokern_core::Device;
use isokern_opencl::OpenCl;

mod device;

/// One device for every test, so that each program is compiled once.
static DEVICE: LazyLock<Option<Device>> =
    LazyLock::new(|| device::adapter().map(|adapter| Device::new(OpenCl::new(&adapter).unwrap())));

isokern_conformance::suite!(DEVICE.clone());
