//! `dwt` on OpenCL.

use isokern_core::dwt::*;
use isokern_core::{Backend, Error, Result};

use crate::OpenCl;

pub(crate) fn dwt(cl: &OpenCl, _job: DwtJob<'_>) -> Result<()> {
    Err(Error::unsupported(cl.info(), "dwt"))
}
