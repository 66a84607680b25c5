//! Brings callers' arrays to the form that a backend sees, copying only when it must.

use ndarray::Dimension;

use crate::error::ensure;
use crate::{Buffer, Device, Error, Input, Item, Output, Result, Source, Target};

/// An input in the backend's kind of memory: the caller's own array, or a copy of it.
pub(crate) enum Staged<'a, T: Item, D: Dimension> {
    Borrowed(Input<'a>),
    Copied(Buffer<T, D>),
}

impl<T: Item, D: Dimension> Staged<'_, T, D> {
    pub(crate) fn input(&self) -> Input<'_> {
        match self {
            Self::Borrowed(input) => *input,
            Self::Copied(buffer) => buffer.input(),
        }
    }
}

#[allow(dead_code)]
impl Device {
    pub(crate) fn stage<'a, T: Item, D: Dimension>(
        &self,
        source: Source<'a, T, D>,
    ) -> Result<Staged<'a, T, D>> {
        Ok(match self.stage_any(source.into())? {
            crate::any::AnyStaged::Borrowed(input) => Staged::Borrowed(input),
            crate::any::AnyStaged::Copied(buffer) => Staged::Copied(buffer.into_typed()?),
        })
    }

    pub(crate) fn fill<T: Item, D: Dimension, R>(
        &self,
        target: Target<'_, T, D>,
        run: impl FnOnce(Output<'_>) -> Result<R>,
    ) -> Result<R> {
        self.fill_any(target.into(), run)
    }

    pub(crate) fn allocate<T: Item, D: Dimension>(&self, dim: D) -> Result<Buffer<T, D>> {
        crate::AnyBuffer::new(self, (T::TYPE, size_of::<T>()), dim.slice(), false)?
            .0
            .into_typed()
    }

    pub(crate) fn allocate_lazily<T: Item, D: Dimension>(
        &self,
        dim: D,
    ) -> Result<(Buffer<T, D>, bool)> {
        let (buffer, is_zeros) =
            crate::AnyBuffer::new(self, (T::TYPE, size_of::<T>()), dim.slice(), true)?;
        Ok((buffer.into_typed()?, is_zeros))
    }

    pub(crate) fn check_owns<T: Item, D: Dimension>(&self, buffer: &Buffer<T, D>) -> Result<()> {
        self.check_owns_any(buffer.as_any())
    }
}

/// Checks the shape of the array that plays `role` in a call, such as "mask" or "output".
pub(crate) fn check_shape(role: &str, actual: &[usize], expected: &[usize]) -> Result<()> {
    ensure!(
        actual == expected,
        "the {role} has shape {actual:?}, but shape {expected:?} is needed"
    );
    Ok(())
}

/// The shape of an array as an operand: its last axis, under all the others.
#[inline]
pub(crate) fn rows_and_columns(shape: &[usize]) -> (usize, usize) {
    shape.split_last().map_or((1, 1), |(&columns, outer)| {
        (outer.iter().product(), columns)
    })
}

/// The height and width of the array that plays `role` in a call.
pub(crate) fn plane(role: &str, shape: &[usize]) -> Result<(usize, usize)> {
    match *shape {
        [height, width] => Ok((height, width)),
        _ => Err(Error::Invalid(format!(
            "the {role} has shape {shape:?}, but must have 2 dimensions"
        ))),
    }
}
