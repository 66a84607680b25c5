//! The OpenCL devices of a build without the `opencl` feature: none.

use crate::{Device, Error, Info, Result};

const WHY: &str = "isokern was built without its `opencl` feature";

pub(super) fn list() -> (Vec<Info>, Vec<String>) {
    (Vec::new(), vec![WHY.into()])
}

pub(super) fn best() -> Result<Device> {
    Err(Error::NoDevice(WHY.into()))
}

pub(super) fn numbered(_index: usize) -> Result<Device> {
    best()
}

pub(super) fn sound_gpu(reasons: &mut Vec<String>) -> Option<Device> {
    reasons.push(WHY.into());
    None
}
