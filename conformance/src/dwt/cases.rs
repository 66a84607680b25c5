//! The cases of `dwt`.

use crate::harness::Cases;

pub(crate) fn register(_cases: &mut Cases) {}
