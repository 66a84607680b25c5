//! The reference, the cases and the inputs of [`isokern_core::dwt`].

pub(crate) mod cases;
pub mod inputs;
mod overflow;
pub(crate) mod reference;
