//! `reduce` in plain scalar code.

use isokern_core::reduce::*;
use isokern_core::{Error, Result};

pub(crate) fn reduce(_job: ReduceJob<'_>) -> Result<()> {
    Err(Error::Unsupported("reduce".into()))
}
