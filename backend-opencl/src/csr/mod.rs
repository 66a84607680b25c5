//! `csr` on OpenCL.

use isokern_core::csr::*;
use isokern_core::{Backend, Error, Result};

use crate::OpenCl;

pub(crate) fn densify(cl: &OpenCl, _job: DensifyJob<'_>) -> Result<()> {
    Err(Error::unsupported(cl.info(), "densify"))
}

pub(crate) fn sparsify(cl: &OpenCl, _job: SparsifyJob<'_>) -> Result<()> {
    Err(Error::unsupported(cl.info(), "sparsify"))
}
