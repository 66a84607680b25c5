//! The reference and the cases of [`isokern_core::bitshuffle`].

pub(crate) mod cases;
pub(crate) mod inputs;
pub(crate) mod reference;
