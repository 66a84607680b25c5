//! Arrays of other libraries, both ways and without copies, through DLPack.
//!
//! NumPy does this for host memory. Here a CUDA array becomes a [`Buffer`](crate::buffer::Buffer)
//! for the length of a call, and a CUDA buffer becomes a capsule.
#![allow(unsafe_code)]

mod abi;
mod export;
mod import;

pub use import::{CudaArray, Foreign};
