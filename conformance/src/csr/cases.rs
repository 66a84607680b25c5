//! The cases of `csr`.

use crate::harness::Cases;

pub(crate) fn register(_cases: &mut Cases) {}
