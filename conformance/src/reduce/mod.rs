//! The reference, the cases and the inputs of [`isokern_core::reduce`], and a check for your own
//! reductions.

pub(crate) mod cases;
mod forms;
pub mod inputs;
pub mod reductions;
pub(crate) mod reference;

pub use forms::check_forms;
