//! A reduction along an axis, as a backend gets it.

use crate::reduce::Sequence;
use crate::{Error, Output};

/// What is computed for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AxisOp {
    /// The sum, as a [`AxisSum`](crate::reduce::Numeric::AxisSum). Only that of 64-bit integers can overflow.
    Sum,
    /// The least element.
    Min,
    /// The greatest element.
    Max,
}

/// Reduce an array of shape `[outer, len, inner]` along its middle axis.
///
/// Lane `o × inner + i` holds the elements `(o × len + k) × inner + i` for each `k` below `len`. Its
/// result goes to the same position of the output.
#[derive(Debug)]
pub struct AxisJob<'a> {
    pub(super) op: AxisOp,
    pub(super) shape: [usize; 3],
    pub(super) input: Sequence<'a>,
    pub(super) output: Output<'a>,
}

impl<'a> AxisJob<'a> {
    /// What to compute.
    pub fn op(&self) -> AxisOp {
        self.op
    }

    /// `[outer, len, inner]`, none of which is zero.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The elements.
    pub fn input(&self) -> Sequence<'a> {
        self.input
    }

    /// A result for each lane. Its rows follow each other with no gap.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }

    /// The error to return if the exact sum of a lane does not fit the output's type.
    pub fn overflow(&self) -> Error {
        Error::Invalid(format!(
            "a sum of {} elements along the axis overflows {}",
            self.shape[1],
            self.output.element()
        ))
    }
}
