//! What can be passed to a kernel.

use isokern_core::{Input, Output, Result};

use crate::driver::{Mem, Value};
use crate::memory::Scratch;

/// The argument for a kernel's parameter: a [`Resident`] array, a number or [`Bytes`].
pub(crate) trait Argument {
    fn value(&self) -> Result<Value<'_>>;
}

/// An array in the device's memory. A kernel takes it as a pointer, which is null if it is absent
/// or empty.
pub(crate) trait Resident {
    fn buffer(&self) -> Result<Option<&Mem>>;
}

impl Resident for Scratch {
    fn buffer(&self) -> Result<Option<&Mem>> {
        Ok(Some(self))
    }
}

impl Resident for Input<'_> {
    fn buffer(&self) -> Result<Option<&Mem>> {
        if self.is_empty() {
            return Ok(None);
        }
        self.allocation::<Scratch>()?.buffer()
    }
}

impl Resident for Output<'_> {
    fn buffer(&self) -> Result<Option<&Mem>> {
        if self.is_empty() {
            return Ok(None);
        }
        self.shared_allocation::<Scratch>()?.buffer()
    }
}

impl<R: Resident> Resident for Option<R> {
    fn buffer(&self) -> Result<Option<&Mem>> {
        self.as_ref().map_or(Ok(None), R::buffer)
    }
}

impl<R: Resident + ?Sized> Resident for &R {
    fn buffer(&self) -> Result<Option<&Mem>> {
        R::buffer(self)
    }
}

impl<R: Resident> Argument for R {
    fn value(&self) -> Result<Value<'_>> {
        self.buffer().map(Value::Buffer)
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
