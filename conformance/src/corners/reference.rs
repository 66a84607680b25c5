//! `corners` in plain scalar code.

use isokern_core::corners::*;
use isokern_core::{Error, Result};

pub(crate) fn corner_response(_job: ResponseJob<'_>) -> Result<()> {
    Err(Error::Unsupported("corner_response".into()))
}

pub(crate) fn find_peaks(_job: PeaksJob<'_>) -> Result<()> {
    Err(Error::Unsupported("find_peaks".into()))
}

pub(crate) fn corners(_job: CornersJob<'_>) -> Result<()> {
    Err(Error::Unsupported("corners".into()))
}
