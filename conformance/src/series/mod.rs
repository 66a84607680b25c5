//! The reference and the cases of [`isokern_core::series`].

pub(crate) mod cases;
pub(crate) mod reference;
