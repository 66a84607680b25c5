//! The [`Backend`] trait, the typed [`Device`] above it, and every step that backends share.
//!
//! Applications use the `isokern` crate, which re-exports this one beside the backends. Depend on
//! `isokern-core` directly to write a backend, and start at [`Backend`].
//!
//! A call passes through three layers:
//!
//! 1. A [`Device`] method takes typed arrays ([`AsInput`], [`AsOutput`]), checks them, and answers
//!    by itself when there is nothing to compute.
//! 2. It moves the arrays to the backend's kind of memory, and describes them as [`Input`] and
//!    [`Output`] operands in a job.
//! 3. The [`Backend`] runs the job.
//!
//! Each operation's module says what it computes, to the bit: [`reduce`], [`byte_offset`],
//! [`bitshuffle`], [`series`], [`csr`], [`corners`] and [`dwt`].

pub mod bitshuffle;
pub mod byte_offset;
pub mod corners;
pub mod csr;
pub mod dlpack;
pub mod dwt;
pub mod reduce;
pub mod series;
pub mod threshold;
pub mod valid;

mod any;
mod array;
mod backend;
mod buffer;
mod device;
mod element;
mod error;
mod exponent;
mod feature;
mod memory;
mod operand;
mod placement;
mod shape;

pub use any::{
    AnyArray, AnyBuffer, AnySource, AnyTarget, AnyView, AnyViewMut, Conversion, ConvertJob,
    Converted, HostView,
};
pub use array::{AsInput, AsOutput, Source, Target};
pub use backend::{Backend, DeviceKind, Info};
pub use buffer::Buffer;
pub use device::Device;
pub use element::{Element, ElementType, Item};
pub use feature::Feature;
pub use half::f16;
pub use isokern_host::{Error, Lease, Pool, Result, Scratch, Threads, zeroed};
pub use memory::{Allocation, Memory, PinnedBytes};
pub use ndarray;
pub use operand::{Input, Output, Rows, RowsMut};
