//! `csr` in plain scalar code.

use isokern_core::csr::*;
use isokern_core::{Error, Result};

pub(crate) fn densify(_job: DensifyJob<'_>) -> Result<()> {
    Err(Error::Unsupported("densify".into()))
}

pub(crate) fn sparsify(_job: SparsifyJob<'_>) -> Result<()> {
    Err(Error::Unsupported("sparsify".into()))
}
