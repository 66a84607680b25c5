//! The cases of `corners`.

use crate::harness::Cases;

pub(crate) fn register(_cases: &mut Cases) {}
