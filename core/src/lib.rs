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
//! Each operation's module says what it computes, to the bit: [`reduce`], [`byte_offset`], [`csr`],
//! [`corners`] and [`dwt`].

pub mod byte_offset;
pub mod corners;
pub mod csr;
pub mod dwt;
pub mod reduce;
#[doc(hidden)]
pub mod simd;
#[doc(hidden)]
pub mod stream;

mod any;
mod array;
mod backend;
mod buffer;
mod device;
mod element;
mod error;
mod host;
mod mask;
mod memory;
mod operand;
mod pool;
mod stage;
mod strided;
mod threads;

pub use any::AnyArray;
pub use array::{AsInput, AsOutput, Source, Target};
pub use backend::{Backend, DeviceKind, Info};
pub use buffer::Buffer;
pub use device::Device;
pub use element::{Element, ElementType, Item};
pub use error::{Error, Result};
pub use half::f16;
pub use host::zeroed;
pub use memory::{Allocation, Memory, PinnedBytes};
pub use ndarray;
pub use operand::{Input, Output, Rows, RowsMut};
pub use pool::{Lease, Pool, Scratch};
pub use threads::Threads;
#[doc(hidden)]
pub use threads::lock;
