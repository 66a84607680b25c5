//! `csr` on the CPU.

use isokern_core::csr::*;
use isokern_core::{Error, Result};

use crate::Cpu;

pub(crate) fn densify(cpu: &Cpu, _job: DensifyJob<'_>) -> Result<()> {
    Err(Error::unsupported(&cpu.info, "densify"))
}

pub(crate) fn sparsify(cpu: &Cpu, _job: SparsifyJob<'_>) -> Result<()> {
    Err(Error::unsupported(&cpu.info, "sparsify"))
}
