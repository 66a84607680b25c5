//! Arrays whose element type is known only at run time.
//!
//! Each call has one implementation, `Device::<name>_any`, which takes these types and holds the
//! call's checks and its rules of conversion. The generic Rust methods, Python, C and the command
//! line only translate their arguments, so they cannot disagree.
//!
//! | | Typed | At run time |
//! | --- | --- | --- |
//! | Owned, on the host | ndarray's `Array` | [`AnyArray`] |
//! | Borrowed, on the host | ndarray's views | [`AnyView`], [`AnyViewMut`] |
//! | Owned by a device | [`Buffer`](crate::Buffer) | [`AnyBuffer`] |
//! | An input, an output | [`Source`](crate::Source), [`Target`](crate::Target) | [`AnySource`], [`AnyTarget`] |
//!
//! A call that makes an array takes an `Option<AnyTarget>`. It fills the target and returns `None`,
//! or, given none, returns `Some` new buffer.

mod array;
mod buffer;
mod convert;
mod source;
mod stage;
mod storage;
mod view;

pub use array::AnyArray;
pub use buffer::AnyBuffer;
pub use convert::{Conversion, ConvertJob};
pub use source::{AnySource, AnyTarget, Converted};
pub(crate) use stage::{Staged, check_output};
pub use view::{AnyView, AnyViewMut, HostView};
