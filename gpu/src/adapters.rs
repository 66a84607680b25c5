//! The devices that a driver offers.

use std::cmp::Reverse;

use isokern_core::{DeviceKind, Error, Result};

use crate::driver::Open;

/// The machine's devices of one driver.
#[derive(Debug)]
#[non_exhaustive]
pub struct Adapters<A> {
    /// The devices that can run the kernels, in the driver's order.
    pub usable: Vec<A>,
    /// Why there are not more: a missing library, a failing platform, an unsuitable device.
    pub problems: Vec<String>,
}

impl<A> Default for Adapters<A> {
    fn default() -> Self {
        Self {
            usable: Vec::new(),
            problems: Vec::new(),
        }
    }
}

impl<A: Open> Adapters<A> {
    /// Asks the driver, which is loaded if it has not been.
    pub fn list() -> Self {
        let mut found = Self::default();
        for result in A::find_all() {
            match result {
                Ok(adapter) => found.usable.push(adapter),
                Err(why) => found.problems.push(why.to_string()),
            }
        }
        // Without a compiler, every device has the same problem.
        found.problems.dedup();
        found
    }

    /// The most promising device. [`Error::NoDevice`] says why there is none.
    pub fn best(&self) -> Result<&A> {
        let best = self.ranked().first().copied();
        best.ok_or_else(|| Error::NoDevice(self.problems.join("; ")))
    }

    /// The usable devices, most promising first: GPUs before others, those with memory of their
    /// own before integrated ones, then by compute units.
    pub fn ranked(&self) -> Vec<&A> {
        let mut ranked: Vec<_> = self.usable.iter().collect();
        ranked.sort_by_key(|adapter| {
            let (info, is_integrated) = (adapter.info(), adapter.limits().shares_host_memory);
            Reverse((
                info.kind == DeviceKind::Gpu,
                !is_integrated,
                info.compute_units,
            ))
        });
        ranked
    }
}
