//! The reference, the cases and the inputs of [`isokern_core::byte_offset`].

pub(crate) mod cases;
pub mod inputs;
pub(crate) mod reference;
