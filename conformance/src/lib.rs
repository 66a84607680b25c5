//! The reference backend and the suite that holds an isokern backend to it.
//!
//! Every backend must return the bits of the [`Reference`]. Add this crate as a dev-dependency, and
//! one line gives you a test per operation:
//!
//! ```
//! # use isokern_conformance::Reference as MyBackend;
//! isokern_conformance::suite!(isokern_core::Device::new(MyBackend::new()));
//! ```
//!
//! [`suite!`] says how to declare partial support. [`run`] gives the same result as a [`Report`].
//!
//! # Cases and patterns
//!
//! A case is named `operation/function/type/behaviour`, such as `csr/densify/f32/layouts`. Its
//! inputs depend only on its name, the seed and the [`Scale`], so it can be replayed alone.
//!
//! A *pattern* is some of those parts, in order: `csr`, `f32`, `densify/layouts` or a whole name.
//! After a `!`, it matches the other cases instead.
//!
//! # Inputs
//!
//! The seeded generators behind the cases are public, for tests and benchmarks of your own:
//! [`generate`] for plain arrays, and a module per operation for realistic ones.

pub mod byte_offset;
pub mod corners;
pub mod csr;
pub mod dwt;
pub mod generate;
pub mod reduce;

mod bitshuffle;
mod harness;
mod options;
mod reference;
mod report;
mod runner;
mod series;
mod testing;

pub use options::{Options, Scale, Support};
pub use reference::Reference;
pub use report::{Failure, Mismatch, Report, Tally};
pub use runner::{OPERATIONS, Progress, run, run_with_progress};
#[doc(hidden)]
pub use testing::test_operation;
