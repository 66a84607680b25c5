//! `reduce` on the CPU.

use isokern_core::reduce::*;
use isokern_core::{Error, Result};

use crate::Cpu;

pub(crate) fn reduce(cpu: &Cpu, _job: ReduceJob<'_>) -> Result<()> {
    Err(Error::unsupported(&cpu.info, "reduce"))
}
