//! A borrowed mask whose array type is erased, so that options need no type parameter.

use std::fmt::Debug;

use ndarray::{ArrayBase, Dimension, IxDyn, ViewRepr};

use crate::stage::{Staged, check_shape};
use crate::{Buffer, Device, Input, Result, Source};

#[derive(Clone, Debug)]
pub(super) enum Mask<'a> {
    /// Naming the element type twice keeps the lifetime covariant, which `ArrayViewD` does not.
    Host(ArrayBase<ViewRepr<&'a u8>, IxDyn, u8>),
    Resident(&'a [usize], &'a dyn Resident),
}

/// A buffer of any number of dimensions.
pub(super) trait Resident: Debug + Sync {
    fn input_on(&self, device: &Device) -> Result<Input<'_>>;
}

impl<D: Dimension> Resident for Buffer<u8, D> {
    fn input_on(&self, device: &Device) -> Result<Input<'_>> {
        device.check_owns(self).map(|()| self.input())
    }
}

impl<'a> Mask<'a> {
    pub(super) fn new<D: Dimension>(source: Source<'a, u8, D>) -> Self {
        match source {
            Source::Host(view) => Self::Host(view.into_dyn()),
            Source::Resident(buffer) => Self::Resident(buffer.shape(), buffer),
        }
    }

    /// Checks that the mask has `shape`, and prepares it to be a job's input.
    pub(super) fn stage(
        &self,
        device: &Device,
        shape: (usize, usize),
    ) -> Result<Staged<'_, u8, IxDyn>> {
        let check = |actual| check_shape("mask", actual, &[shape.0, shape.1]);
        match self {
            Self::Host(view) => {
                check(view.shape())?;
                device.stage(Source::Host(view.view()))
            }
            Self::Resident(shape, buffer) => {
                check(shape)?;
                buffer.input_on(device).map(Staged::Borrowed)
            }
        }
    }
}
