//! The reductions of groups, as a backend gets them. Their outputs have no gaps between rows.

use super::Labelled;
use crate::exponent::power_of_two;
use crate::reduce::{Counted, Sequence};
use crate::{ElementType, Error, Output};

/// How many chains a block of a [group](crate::reduce#groups) adds in: one for each of a team of
/// work-items, or a few vectors' lanes.
pub const CHAINS: usize = 32;

/// 2⁻⁶⁴: the `f64` elements of a [group](crate::reduce#groups) times this have a finite sum.
pub const OVERFLOW_SCALE: f64 = power_of_two(-64);

/// The power of two that keeps the squared deviations of `f64` elements with these extrema from
/// overflowing or underflowing.
#[inline(always)]
pub fn deviation_scale(min: f64, max: f64) -> f64 {
    let largest = if -min > max { -min } else { max };
    if largest > const { power_of_two(400) } {
        const { power_of_two(-600) }
    } else if largest < const { power_of_two(-400) } {
        const { power_of_two(600) }
    } else {
        1.0
    }
}

/// The lanes of an array of shape `[outer, len, inner]` along its middle axis.
///
/// Lane `o × inner + i` holds the elements at the positions `(o × len + k) × inner + i`, for each
/// `k` below `len`. Its result goes to the same place of the output.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Lanes<'a> {
    /// `[outer, len, inner]`, none of which is zero.
    pub shape: [usize; 3],
    /// Empty, unless the array is in a device's own memory and the axes are not neighbours. A
    /// position is then a row-major index into axes of these `[length, stride]`s, and the element
    /// and its mask are where those strides lead.
    pub permutation: &'a [[usize; 2]],
}

impl Lanes<'_> {
    /// One lane of all elements.
    pub fn whole(len: usize) -> Self {
        Self {
            shape: [1, len, 1],
            permutation: &[],
        }
    }
}

/// How an array's elements form groups.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant is named after its type")]
pub enum Groups<'a> {
    Lanes(Lanes<'a>),
    Labels(Labelled<'a>),
}

/// What an [`AxisJob`] computes for each lane.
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

/// A figure of the elements that count in a [group](crate::reduce#groups).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// How many there are, as a `u64`.
    Count,
    /// Their sum, as a `u64`, an `i64` or an `f64`. Only that of 64-bit integers can overflow.
    Sum,
    /// Their mean, as an `f64`.
    Mean,
    /// Their population variance, as an `f64`.
    Var,
    /// Their population standard deviation, as an `f64`.
    Std,
    /// The least, with −0 below +0. With none, it is NaN for floats and 0 for integers.
    Min,
    /// The greatest, likewise.
    Max,
}

impl Statistic {
    /// The type of this figure for some type of element.
    pub fn element(self, input: ElementType) -> ElementType {
        match self {
            Self::Min | Self::Max => input,
            Self::Sum if !input.is_float() && input.is_signed() => ElementType::I64,
            Self::Sum if !input.is_float() => ElementType::U64,
            Self::Count => ElementType::U64,
            _ => ElementType::F64,
        }
    }
}

/// Find the sum, the least or the greatest element of each of some [`Lanes`].
#[derive(Debug)]
pub struct AxisJob<'a> {
    pub(super) op: AxisOp,
    pub(super) lanes: Lanes<'a>,
    pub(super) input: Sequence<'a>,
    pub(super) output: Output<'a>,
}

impl<'a> AxisJob<'a> {
    /// What to compute.
    pub fn op(&self) -> AxisOp {
        self.op
    }

    /// The lanes. They have a permutation only if the backend supports
    /// [`Feature::ScatteredAxes`](crate::Feature::ScatteredAxes).
    pub fn lanes(&self) -> Lanes<'a> {
        self.lanes
    }

    /// The lanes' `[outer, len, inner]`.
    pub fn shape(&self) -> [usize; 3] {
        self.lanes.shape
    }

    /// The elements.
    pub fn input(&self) -> Sequence<'a> {
        self.input
    }

    /// A result for each lane.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }

    /// The error to return if the exact sum of a lane does not fit the output's type.
    pub fn overflow(&self) -> Error {
        Error::Invalid(format!(
            "a sum of {} elements along the axis overflows {}",
            self.lanes.shape[1],
            self.output.element()
        ))
    }
}

/// Find [quantiles](crate::reduce#quantiles) of the elements that count in each of some [`Lanes`].
#[derive(Debug)]
pub struct AxisQuantileJob<'a> {
    pub(in crate::reduce) counted: Counted<'a>,
    pub(in crate::reduce) lanes: Lanes<'a>,
    pub(in crate::reduce) fractions: &'a [f64],
    pub(in crate::reduce) output: Output<'a>,
}

impl<'a> AxisQuantileJob<'a> {
    /// The elements, and which of them count.
    pub fn counted(&self) -> Counted<'a> {
        self.counted
    }

    /// The lanes.
    pub fn lanes(&self) -> Lanes<'a> {
        self.lanes
    }

    /// At least one number from 0 to 1.
    pub fn fractions(&self) -> &'a [f64] {
        self.fractions
    }

    /// An `f64` for each lane at the first fraction, then at the second, and so on.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }
}

/// Find some statistics of the elements that count in each of some [groups](crate::reduce#groups).
#[derive(Debug)]
pub struct GroupStatsJob<'a> {
    pub(super) counted: Counted<'a>,
    pub(super) groups: Groups<'a>,
    pub(super) statistics: &'a [Statistic],
    pub(super) outputs: Vec<Output<'a>>,
}

impl<'a> GroupStatsJob<'a> {
    /// The elements, and which of them count.
    pub fn counted(&self) -> Counted<'a> {
        self.counted
    }

    /// The groups, none of which has more than [`MAX_GROUP_LEN`](super::MAX_GROUP_LEN) elements.
    pub fn groups(&self) -> Groups<'a> {
        self.groups
    }

    /// At least one statistic, each with an output that has a result for each group.
    pub fn outputs(&mut self) -> impl Iterator<Item = (Statistic, Output<'_>)> {
        (self.statistics.iter().copied()).zip(self.outputs.iter_mut().map(Output::reborrow))
    }

    /// The error to return if the exact sum of a group is wanted and does not fit its type.
    pub fn overflow(&self) -> Error {
        let element = Statistic::Sum.element(self.counted.input.element());
        Error::Invalid(format!("the sum of a group overflows {element}"))
    }
}
