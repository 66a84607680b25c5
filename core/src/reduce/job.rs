//! The reductions as a backend gets them.

use std::ops::RangeInclusive;

use super::{AxisJob, CustomJob, Extrema, Number, Sequence, Summary};
use crate::{Device, Error, Result};

/// One reduction. The [module](super) says what each computes.
///
/// A backend reads the job's [`Sequence`] and ends with the job's `finish`. It declines the kinds
/// that it does not know with [`Error::unsupported`].
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each job has its own documentation")]
pub enum ReduceJob<'a> {
    Sum(SumJob<'a>),
    MinMax(MinMaxJob<'a>),
    Stats(StatsJob<'a>),
    Find(FindJob<'a>),
    Histogram(HistogramJob<'a>),
    Axis(AxisJob<'a>),
    Custom(CustomJob<'a>),
}

macro_rules! jobs {
    ($($(#[$doc:meta])* $job:ident { $($field:ident: $type:ty),* } -> $answer:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $job<'a> {
            pub(super) input: Sequence<'a>,
            $(pub(super) $field: $type,)*
            pub(super) answer: &'a mut Option<$answer>,
        }

        impl<'a> $job<'a> {
            /// The elements.
            pub fn input(&self) -> Sequence<'a> {
                self.input
            }

            /// Hands the answer back. Positions count from the start of the input.
            pub fn finish(self, answer: $answer) -> Result<()> {
                *self.answer = Some(answer);
                Ok(())
            }
        }
    )*};
}

jobs! {
    /// Add up the elements: integers exactly, and floats in [the tree](super#the-tree).
    SumJob {} -> Number;

    /// Find the first least and the first greatest element, or `None` if all are NaN.
    MinMaxJob {} -> Option<Extrema>;

    /// Find the moments and the extrema of the elements that are included and valid.
    StatsJob { include: Option<Sequence<'a>>, valid: RangeInclusive<Number> } -> Summary;

    /// Find the position of the first element that equals a value.
    FindJob { value: Number } -> Option<usize>;

    /// Count each value of `u8` or `u16` elements. The answer has 256 or 65536 counts.
    HistogramJob {} -> Vec<u64>;
}

impl<'a> StatsJob<'a> {
    /// A `u8` for each element, if only those where it is not zero count.
    pub fn include(&self) -> Option<Sequence<'a>> {
        self.include
    }

    /// The values that count, which never include NaN. Both ends are values of the element type,
    /// perhaps infinite, and in order.
    pub fn valid(&self) -> RangeInclusive<Number> {
        self.valid.clone()
    }
}

impl FindJob<'_> {
    /// The value to look for, which is of the element type and not NaN.
    pub fn value(&self) -> Number {
        self.value
    }
}

impl Device {
    /// Gives `run` a place for a job's answer, and returns what the backend put there.
    pub(super) fn ask<R>(&self, run: impl FnOnce(&mut Option<R>) -> Result<()>) -> Result<R> {
        let mut answer = None;
        run(&mut answer)?;
        answer.ok_or_else(|| {
            Error::Driver(format!("{} did not finish its reduction", self.info().name))
        })
    }
}
