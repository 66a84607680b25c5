//! The cases of `reduce`.

use crate::harness::Cases;

pub(crate) fn register(_cases: &mut Cases) {}
