//! The reference and the cases of [`isokern_core::series`].

mod calls;
pub(crate) mod cases;
mod counts;
pub(crate) mod reference;
