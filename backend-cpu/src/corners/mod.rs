//! `corners` on the CPU.

use isokern_core::corners::*;
use isokern_core::{Error, Result};

use crate::Cpu;

pub(crate) fn corner_response(cpu: &Cpu, _job: ResponseJob<'_>) -> Result<()> {
    Err(Error::unsupported(&cpu.info, "corner_response"))
}

pub(crate) fn find_peaks(cpu: &Cpu, _job: PeaksJob<'_>) -> Result<()> {
    Err(Error::unsupported(&cpu.info, "find_peaks"))
}

pub(crate) fn corners(cpu: &Cpu, _job: CornersJob<'_>) -> Result<()> {
    Err(Error::unsupported(&cpu.info, "corners"))
}
