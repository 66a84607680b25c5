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

impl Device {
    /// Whether the device computes on host memory, so that it needs no transfers.
    pub fn is_host(&self) -> bool {
        self.backend().memory().is_none()
    }

    /// Prepares an array to be a job's input.
    pub(crate) fn stage<'a, T: Item, D: Dimension>(
        &self,
        source: Source<'a, T, D>,
    ) -> Result<Staged<'a, T, D>> {
        match source {
            Source::Resident(buffer) => {
                self.check_owns(buffer)?;
                Ok(Staged::Borrowed(buffer.input()))
            }
            Source::Host(view) => match Input::from_view(&view) {
                Some(input) if self.is_host() => Ok(Staged::Borrowed(input)),
                _ => self.upload(&view).map(Staged::Copied),
            },
        }
    }

    /// Has `run` fill an array as a job's output.
    pub(crate) fn fill<T: Item, D: Dimension, R>(
        &self,
        target: Target<'_, T, D>,
        run: impl FnOnce(Output<'_>) -> Result<R>,
    ) -> Result<R> {
        match target {
            Target::Resident(buffer) => {
                self.check_owns(buffer)?;
                run(buffer.output())
            }
            Target::Host(mut view) => {
                if self.is_host()
                    && let Some(output) = Output::from_view(&mut view)
                {
                    return run(output);
                }
                let mut buffer = self.allocate(view.raw_dim())?;
                let result = run(buffer.output())?;
                buffer.read(&mut view)?;
                Ok(result)
            }
        }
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
