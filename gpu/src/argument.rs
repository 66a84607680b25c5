//! What can be passed to a kernel.

use isokern_core::reduce::Sequence;
use isokern_core::{Input, Output, Result};

use crate::driver::{Block, Value};

/// A buffer on loan from the pool.
///
/// It may be dropped while kernels still use it: the next borrower's commands run after them.
pub(crate) type Scratch = Block;

/// The argument for a kernel's parameter: a [`Resident`] array, a number or [`Bytes`].
pub(crate) trait Argument {
    fn value(&self) -> Result<Value<'_>>;
}

/// An array in the device's memory. A kernel takes it as a pointer, which is null if it is absent
/// or empty.
pub(crate) trait Resident {
    fn block(&self) -> Result<Option<&Block>>;
}

impl Resident for Block {
    fn block(&self) -> Result<Option<&Block>> {
        Ok(Some(self))
    }
}

impl Resident for Input<'_> {
    fn block(&self) -> Result<Option<&Block>> {
        if self.is_empty() {
            return Ok(None);
        }
        self.allocation().map(Some)
    }
}

impl Resident for Output<'_> {
    fn block(&self) -> Result<Option<&Block>> {
        if self.is_empty() {
            return Ok(None);
        }
        self.shared_allocation().map(Some)
    }
}

impl Resident for Sequence<'_> {
    fn block(&self) -> Result<Option<&Block>> {
        self.allocation().map(Some)
    }
}

impl<R: Resident> Resident for Option<R> {
    fn block(&self) -> Result<Option<&Block>> {
        self.as_ref().map_or(Ok(None), R::block)
    }
}

impl<R: Resident + ?Sized> Resident for &R {
    fn block(&self) -> Result<Option<&Block>> {
        R::block(self)
    }
}

impl<R: Resident> Argument for R {
    fn value(&self) -> Result<Value<'_>> {
        Ok(Value::Buffer(self.block()?.map_or(0, Block::handle)))
    }
}

/// A value of any type that the kernel declares with this layout.
pub(crate) struct Bytes<'a>(pub(crate) &'a [u8]);

impl Argument for Bytes<'_> {
    fn value(&self) -> Result<Value<'_>> {
        Ok(Value::Bytes(self.0))
    }
}

/// A size is a `u64`, whatever the host.
impl Argument for usize {
    fn value(&self) -> Result<Value<'_>> {
        Ok(Value::Size(*self as u64))
    }
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl Argument for $type {
            fn value(&self) -> Result<Value<'_>> {
                Ok(Value::Bytes(bytemuck::bytes_of(self)))
            }
        }
    )*};
}

numbers!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);
