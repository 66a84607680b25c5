//! The devices of each driver, in one form.

use crate::{Device, DeviceKind, Error, Info, Result};

/// A device that can be opened.
pub(super) struct Candidate {
    /// The `N` of its name.
    pub number: usize,
    pub info: Info,
    pub open: Box<dyn Fn() -> Result<Device>>,
}

/// What one driver offers.
pub(super) struct DriverDevices {
    /// What comes before the colon in a device's name.
    pub driver: &'static str,
    /// The most promising first.
    pub candidates: Vec<Candidate>,
    /// Why there are not more. Never empty if there is no GPU.
    pub problems: Vec<String>,
}

impl DriverDevices {
    /// Opens the device with a number, or else the best.
    pub fn open(&self, number: Option<usize>) -> Result<Device> {
        let is_wanted = |found: &&Candidate| number.is_none_or(|number| found.number == number);
        if let Some(candidate) = self.candidates.iter().find(is_wanted) {
            return (candidate.open)();
        }
        let mut reasons: Vec<_> = self
            .names()
            .map(|(name, _)| format!("{name} exists"))
            .collect();
        reasons.extend_from_slice(&self.problems);
        let (driver, reasons) = (self.driver, reasons.join("; "));
        Err(Error::NoDevice(match number {
            Some(number) => format!("there is no device {driver}:{number}: {reasons}"),
            None => reasons,
        }))
    }

    /// Each device under its name, in the driver's order.
    pub fn names(&self) -> impl Iterator<Item = (String, Info)> {
        let mut candidates: Vec<_> = self.candidates.iter().collect();
        candidates.sort_by_key(|candidate| candidate.number);
        let named = |found: &Candidate| {
            (
                format!("{}:{}", self.driver, found.number),
                found.info.clone(),
            )
        };
        candidates.into_iter().map(named)
    }

    pub fn gpus(&self) -> impl Iterator<Item = &Candidate> {
        (self.candidates.iter()).filter(|candidate| candidate.info.kind == DeviceKind::Gpu)
    }

    #[cfg(not(all(feature = "cuda", feature = "opencl")))]
    fn left_out(driver: &'static str) -> Self {
        Self {
            driver,
            candidates: Vec::new(),
            problems: vec![format!("isokern was built without its `{driver}` feature")],
        }
    }
}

/// Lists a driver's devices. `number` gets each with its place in the list.
#[cfg(any(feature = "cuda", feature = "opencl"))]
fn offer<A: isokern_gpu::Open>(
    driver: &'static str,
    number: fn(&A, usize) -> usize,
) -> DriverDevices {
    let adapters = isokern_gpu::Adapters::<A>::list();
    let offered = |adapter: &A| {
        let before = (adapters.usable.iter()).take_while(|other| !std::ptr::eq(*other, adapter));
        let (number, adapter) = (number(adapter, before.count()), adapter.clone());
        Candidate {
            number,
            info: adapter.info().clone(),
            open: Box::new(move || isokern_gpu::GpuBackend::new(&adapter).map(Device::new)),
        }
    };
    DriverDevices {
        driver,
        candidates: adapters.ranked().into_iter().map(offered).collect(),
        problems: adapters.problems,
    }
}

#[cfg(feature = "cuda")]
pub(super) fn cuda() -> DriverDevices {
    offer::<isokern_cuda::Adapter>("cuda", |adapter, _| adapter.ordinal())
}

#[cfg(feature = "opencl")]
pub(super) fn opencl() -> DriverDevices {
    let mut offer = offer::<isokern_opencl::Adapter>("opencl", |_, place| place);
    if !offer.candidates.is_empty() && offer.gpus().next().is_none() {
        offer
            .problems
            .push("none of the OpenCL devices is a GPU".into());
    }
    offer
}

#[cfg(not(feature = "cuda"))]
pub(super) fn cuda() -> DriverDevices {
    DriverDevices::left_out("cuda")
}

#[cfg(not(feature = "opencl"))]
pub(super) fn opencl() -> DriverDevices {
    DriverDevices::left_out("opencl")
}
