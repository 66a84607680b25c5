//! Where a call computes, on a device that pairs a GPU with the CPU.
//!
//! Both give the same bits, so the choice shows only in time. An operand in the GPU's memory decides
//! for the GPU. With every operand on the host, the bus is slower than the CPU's own memory, and
//! only a call that does much arithmetic for each byte gains from crossing it.

use isokern_host::in_standard_float_mode;

use crate::device::{Device, Side};

/// The pixels for each host thread from which a heavy call repays its launches and its upload.
const HEAVY_PIXELS_PER_THREAD: usize = 1 << 18;

/// Bounds what a heavy call needs on the device, scratch included. One that might not fit stays on
/// the host.
const HEAVY_BYTES_PER_PIXEL: u64 = 32;

/// Sixteen cores take 1.6 times as long as an H200, upload included, so many more would beat it.
const MOST_THREADS_TO_OFFLOAD: usize = 16;

/// An input or an output, which may have a say in where its call computes.
pub(crate) trait Operand {
    fn is_in_device_memory(&self) -> bool;
}

impl<O: Operand> Operand for Option<O> {
    fn is_in_device_memory(&self) -> bool {
        self.as_ref().is_some_and(O::is_in_device_memory)
    }
}

/// A call whose backend is chosen.
pub(crate) struct Call<'d> {
    device: &'d Device,
    side: Side,
}

impl Device {
    /// Chooses where a call with these operands computes. Every call that reaches a backend starts here.
    pub(crate) fn call(&self, operands: &[&dyn Operand]) -> Call<'_> {
        self.heavy_call(0, operands)
    }

    /// Like [`call`](Self::call), for one that does much arithmetic on each of its `pixels` and
    /// returns little.
    pub(crate) fn heavy_call(&self, pixels: usize, operands: &[&dyn Operand]) -> Call<'_> {
        let side = match self.unchosen_host() {
            None => Side::Unchosen,
            Some(host) => {
                let threads = host.info().compute_units;
                let limit = self.info().max_allocation.unwrap_or(u64::MAX);
                let pays = (pixels as u64) <= limit / HEAVY_BYTES_PER_PIXEL
                    && threads <= MOST_THREADS_TO_OFFLOAD
                    && pixels >= threads * HEAVY_PIXELS_PER_THREAD;
                let is_resident = operands.iter().any(|operand| operand.is_in_device_memory());
                if pays || is_resident {
                    Side::Main
                } else {
                    Side::Host
                }
            }
        };
        Call { device: self, side }
    }
}

impl Call<'_> {
    /// Runs the call's body in the standard float mode. The calls that it makes on the device that
    /// it is given stay on the chosen backend.
    pub(crate) fn run<R>(self, body: impl FnOnce(&Device) -> R) -> R {
        let chosen = (self.side != Side::Unchosen).then(|| self.device.on(self.side));
        in_standard_float_mode(|| body(chosen.as_ref().unwrap_or(self.device)))
    }
}
