//! `reduce` on OpenCL.

use isokern_core::reduce::*;
use isokern_core::{Backend, Error, Result};

use crate::OpenCl;

pub(crate) fn reduce(cl: &OpenCl, _job: ReduceJob<'_>) -> Result<()> {
    Err(Error::unsupported(cl.info(), "reduce"))
}
