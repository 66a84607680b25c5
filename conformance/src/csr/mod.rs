//! The reference, the cases and the inputs of [`isokern_core::csr`].

pub(crate) mod cases;
mod frames;
pub mod inputs;
pub(crate) mod reference;
