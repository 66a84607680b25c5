//! The cases of `byte_offset`.

use crate::harness::Cases;

pub(crate) fn register(_cases: &mut Cases) {}
