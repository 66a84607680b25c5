//! `dwt` on the CPU.

use isokern_core::dwt::*;
use isokern_core::{Error, Result};

use crate::Cpu;

pub(crate) fn dwt(cpu: &Cpu, _job: DwtJob<'_>) -> Result<()> {
    Err(Error::unsupported(&cpu.info, "dwt"))
}
