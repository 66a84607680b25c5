//! A borrowed mask whose array type is erased, so that options need no type parameter.

use std::fmt::Debug;

use ndarray::{ArrayBase, Dimension, IxDyn, ViewRepr};

use crate::reduce::Sequence;
use crate::stage::{Staged, check_shape};
use crate::{Buffer, Device, Input, Result, Source};

#[derive(Clone, Debug)]
pub(crate) enum Mask<'a> {
    /// Naming the element type twice keeps the lifetime covariant, which `ArrayViewD` does not.
    Host(ArrayBase<ViewRepr<&'a u8>, IxDyn, u8>),
    Resident(&'a [usize], &'a dyn Resident),
}

/// A buffer of any number of dimensions.
pub(crate) trait Resident: Debug + Sync {
    fn input_on(&self, device: &Device) -> Result<Input<'_>>;
    fn sequence_on(&self, device: &Device) -> Result<Sequence<'_>>;
}

impl<D: Dimension> Resident for Buffer<u8, D> {
    fn input_on(&self, device: &Device) -> Result<Input<'_>> {
        device.check_owns(self).map(|()| self.input())
    }

    fn sequence_on(&self, device: &Device) -> Result<Sequence<'_>> {
        device.resident_sequence(self)
    }
}

impl<'a> Mask<'a> {
    pub(crate) fn new<D: Dimension>(source: Source<'a, u8, D>) -> Self {
        match source {
            Source::Host(view) => Self::Host(view.into_dyn()),
            Source::Resident(buffer) => Self::Resident(buffer.shape(), buffer),
        }
    }

    /// Checks that the mask has `shape`, and gives its elements in order.
    pub(crate) fn sequence<'s>(
        &'s self,
        device: &'s Device,
        shape: &[usize],
    ) -> Result<Sequence<'s>> {
        let check = |actual| check_shape("include mask", actual, shape);
        match self {
            Self::Host(view) => check(view.shape()).map(|()| Sequence::new(view, device.pool())),
            Self::Resident(shape, buffer) => check(shape).and_then(|()| buffer.sequence_on(device)),
        }
    }

    /// Checks that the mask has `shape`, and prepares it to be a job's input.
    pub(crate) fn stage(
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
