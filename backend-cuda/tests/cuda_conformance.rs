//! The conformance suite on the best CUDA device.

use std::sync::LazyLock;

use isokern_core::Device;
use isokern_cuda::Cuda;

mod skip;

/// One device for every test, so that each program is loaded once.
static DEVICE: LazyLock<Option<Device>> =
    LazyLock::new(|| skip::unless_found("CUDA", Cuda::best()).map(Device::new));

isokern_conformance::suite!(DEVICE.clone());
