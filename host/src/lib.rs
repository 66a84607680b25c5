//! What every part of isokern needs from the processor that it runs on.
//!
//! | Item | Job |
//! | --- | --- |
//! | [`Threads`] | Shares tasks between the calling thread and a rayon pool |
//! | [`in_standard_float_mode`] | Makes results independent of a thread's rounding and flushing |
//! | [`zeroed`], [`Pool`] | Memory that fails with an error, and is kept between calls |
//! | [`macro@multiversioned`], [`simd`] | One kernel body for every instruction set |
//! | [`Cache`] | Prefetching |
//! | [`stream`] | Stores that bypass the cache |
//! | [`strided`] | Copies between views of any strides |
//!
//! Nothing here knows about an operation or a device. [`Error`] lives here because this is the
//! lowest crate that can fail.

// So that the code which `multiversioned` writes finds this crate from inside it too.
extern crate self as isokern_host;

pub mod simd;
pub mod stream;
pub mod strided;

mod allocate;
mod error;
mod float_mode;
mod pool;
mod prefetch;
mod threads;

pub use allocate::{zeroed, zeroed_on};
pub use error::{Error, Result};
pub use float_mode::{FloatMode, FloatModeGuard, in_standard_float_mode};
/// Compiles a free function for each [`simd::InstructionSet`], and calls the current one's copy.
///
/// Whatever the function calls in its loops must be `#[inline(always)]`, or it is compiled for the
/// baseline alone. No copy fuses a multiply with an add. Where plain Rust cannot reach an
/// instruction, `per_instruction_set!` keeps one of three expressions in each copy.
///
/// ```
/// #[isokern_host::multiversioned]
/// fn sum_and_width(items: &[u32]) -> (u32, usize) {
///     let width = per_instruction_set! { avx512 => 64, avx2 => 32, baseline => 16 };
///     (items.iter().sum(), width)
/// }
/// assert_eq!(sum_and_width(&[1, 2, 3]).0, 6);
/// ```
pub use isokern_host_macros::multiversioned;
pub use pool::{Lease, Pool, Scratch};
pub use prefetch::Cache;
pub use threads::{Threads, lock};
