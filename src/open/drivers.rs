//! The devices of each driver, in one form.

use crate::{Device, DeviceKind, Error, Info, Result};

/// A device that can be opened.
pub(super) struct Candidate {
    /// The `N` of its name.
    pub number: usize,
    pub info: Info,
    pub open: Box<dyn Fn(Pairing) -> Result<Device>>,
}

#[derive(Clone, Copy)]
pub(super) enum Pairing {
    Alone,
    WithCpu,
}

/// What one driver offers.
pub(super) struct Offer {
    /// What comes before the colon in a device's name.
    pub driver: &'static str,
    /// The most promising first.
    pub candidates: Vec<Candidate>,
    /// Why there are not more. Never empty if there is no GPU.
    pub problems: Vec<String>,
}

impl Offer {
    /// Opens the device with a number, or else the best.
    pub fn open(&self, number: Option<usize>) -> Result<Device> {
        let is_wanted = |found: &&Candidate| number.is_none_or(|number| found.number == number);
        if let Some(candidate) = self.candidates.iter().find(is_wanted) {
            return (candidate.open)(Pairing::Alone);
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

#[cfg(any(feature = "cuda", feature = "opencl"))]
fn candidate<B: isokern_core::Backend>(
    number: usize,
    info: Info,
    open: impl Fn() -> Result<B> + 'static,
) -> Candidate {
    let open = Box::new(move |pairing| match pairing {
        Pairing::Alone => open().map(Device::new),
        Pairing::WithCpu => Device::paired(open()?, crate::Cpu::new()),
    });
    Candidate { number, info, open }
}

#[cfg(feature = "cuda")]
pub(super) fn cuda() -> Offer {
    use isokern_cuda::{Adapter, Adapters, Cuda};

    let adapters = Adapters::list();
    let offered = |adapter: Adapter| {
        candidate(adapter.ordinal(), adapter.info().clone(), move || {
            Cuda::new(&adapter)
        })
    };
    Offer {
        driver: "cuda",
        candidates: adapters
            .ranked()
            .into_iter()
            .cloned()
            .map(offered)
            .collect(),
        problems: adapters.problems,
    }
}

#[cfg(feature = "opencl")]
pub(super) fn opencl() -> Offer {
    use isokern_opencl::{Adapter, Adapters, OpenCl};

    let adapters = Adapters::list();
    let offered = |adapter: &Adapter| {
        let before = (adapters.usable.iter()).take_while(|other| !std::ptr::eq(*other, adapter));
        let (number, adapter) = (before.count(), adapter.clone());
        candidate(number, adapter.info().clone(), move || {
            OpenCl::new(&adapter)
        })
    };
    let mut offer = Offer {
        driver: "opencl",
        candidates: adapters.ranked().into_iter().map(offered).collect(),
        problems: adapters.problems,
    };
    if !offer.candidates.is_empty() && offer.gpus().next().is_none() {
        offer
            .problems
            .push("none of the OpenCL devices is a GPU".into());
    }
    offer
}

#[cfg(not(feature = "cuda"))]
pub(super) fn cuda() -> Offer {
    Offer::left_out("cuda")
}

#[cfg(not(feature = "opencl"))]
pub(super) fn opencl() -> Offer {
    Offer::left_out("opencl")
}
