//! Chooses among the OpenCL devices.

use isokern_opencl::{Adapter, Adapters, OpenCl};

use super::known_answers;
use crate::{Device, DeviceKind, Error, Info, Result};

/// Each device, and why there are not more.
pub(super) fn list() -> (Vec<Info>, Vec<String>) {
    let adapters = Adapters::list();
    let infos = adapters.usable.iter().map(Adapter::info).cloned().collect();
    (infos, problems(&adapters))
}

pub(super) fn best() -> Result<Device> {
    OpenCl::best().map(Device::new)
}

pub(super) fn numbered(index: usize) -> Result<Device> {
    let Adapters {
        usable, problems, ..
    } = Adapters::list();
    let Some(adapter) = usable.get(index) else {
        let found = match usable.len() {
            0 => problems.join("; "),
            count => format!("the last one is opencl:{}", count - 1),
        };
        return Err(Error::NoDevice(format!(
            "there is no device opencl:{index}: {found}"
        )));
    };
    OpenCl::new(adapter).map(Device::new)
}

/// The best GPU that can be trusted. Adds to `reasons` why it is no better, or why there is none.
pub(super) fn sound_gpu(reasons: &mut Vec<String>) -> Option<Device> {
    let adapters = Adapters::list();
    reasons.extend(problems(&adapters));
    let mut gpus = adapters
        .ranked()
        .into_iter()
        .filter(|adapter| is_gpu(adapter));
    gpus.find_map(|gpu| {
        let passed_over = |why| reasons.push(format!("passed over {}: {why}", gpu.info().name));
        open_checked(gpu).map_err(passed_over).ok()
    })
}

fn open_checked(gpu: &Adapter) -> Result<Device> {
    if gpu.info().flushes_subnormals {
        return Err(Error::Unsupported(
            "it flushes subnormal floats to zero".into(),
        ));
    }
    let device = Device::new(OpenCl::new(gpu)?);
    known_answers::check(&device)?;
    Ok(device)
}

fn problems(adapters: &Adapters) -> Vec<String> {
    let mut problems = adapters.problems.clone();
    if !adapters.usable.is_empty() && !adapters.usable.iter().any(is_gpu) {
        problems.push("none of the OpenCL devices is a GPU".into());
    }
    problems
}

fn is_gpu(adapter: &Adapter) -> bool {
    adapter.info().kind == DeviceKind::Gpu
}
