//! `corners` on OpenCL.

use isokern_core::corners::*;
use isokern_core::{Backend, Error, Result};

use crate::OpenCl;

pub(crate) fn corner_response(cl: &OpenCl, _job: ResponseJob<'_>) -> Result<()> {
    Err(Error::unsupported(cl.info(), "corner_response"))
}

pub(crate) fn find_peaks(cl: &OpenCl, _job: PeaksJob<'_>) -> Result<()> {
    Err(Error::unsupported(cl.info(), "find_peaks"))
}

pub(crate) fn corners(cl: &OpenCl, _job: CornersJob<'_>) -> Result<()> {
    Err(Error::unsupported(cl.info(), "corners"))
}
