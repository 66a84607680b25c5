//! `dwt` in plain scalar code.

use isokern_core::dwt::*;
use isokern_core::{Error, Result};

pub(crate) fn dwt(_job: DwtJob<'_>) -> Result<()> {
    Err(Error::Unsupported("dwt".into()))
}
