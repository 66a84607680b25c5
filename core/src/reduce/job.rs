//! The reductions as a backend gets them.

use std::ops::RangeInclusive;

use super::groups::{AxisJob, AxisQuantileJob, GroupStatsJob};
use super::{Bins, Counted, CustomJob, Extrema, Number, Sequence, Summary};
use crate::{Device, Error, Result};

/// One reduction. The [module](super) says what each computes.
///
/// A backend reads the job's [`Sequence`], and then fills the job's outputs or calls its `finish`.
/// It declines the kinds that it does not know with [`Error::unsupported`].
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each job has its own documentation")]
pub enum ReduceJob<'a> {
    Sum(SumJob<'a>),
    MinMax(MinMaxJob<'a>),
    Stats(StatsJob<'a>),
    Find(FindJob<'a>),
    Histogram(HistogramJob<'a>),
    Bins(BinsJob<'a>),
    Quantile(QuantileJob<'a>),
    Axis(AxisJob<'a>),
    AxisQuantile(AxisQuantileJob<'a>),
    GroupStats(GroupStatsJob<'a>),
    Custom(CustomJob<'a>),
}

macro_rules! jobs {
    ($(
        $(#[$doc:meta])*
        $job:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* } -> $answer:ty;
    )*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $job<'a> {
            $(pub(super) $field: $type,)*
            pub(super) answer: &'a mut Option<$answer>,
        }

        impl<'a> $job<'a> {
            $(
                $(#[$field_doc])*
                pub fn $field(&self) -> $type {
                    self.$field
                }
            )*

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
    SumJob {
        /// The elements.
        input: Sequence<'a>,
    } -> Number;

    /// Find the first least and the first greatest element, or `None` if all are NaN.
    MinMaxJob {
        /// The elements.
        input: Sequence<'a>,
    } -> Option<Extrema>;

    /// Find the moments and the extrema of the elements that count.
    StatsJob {
        /// The elements, and which of them count.
        counted: Counted<'a>,
    } -> Summary;

    /// Find the position of the first element that equals a value.
    FindJob {
        /// The elements.
        input: Sequence<'a>,
        /// The value to look for, which is of the element type and not NaN.
        value: Number,
    } -> Option<usize>;

    /// Count each value of `u8` or `u16` elements. The answer has 256 or 65536 counts.
    HistogramJob {
        /// The elements.
        input: Sequence<'a>,
    } -> Vec<u64>;

    /// Count the elements that count in each of some equal bins.
    BinsJob {
        /// The elements, and which of them count.
        counted: Counted<'a>,
        /// The bins, for each of which the answer has a count.
        bins: Bins,
    } -> Vec<u64>;

    /// Find [quantiles](super#quantiles) of the elements that count.
    QuantileJob {
        /// The elements, and which of them count.
        counted: Counted<'a>,
        /// At least one number from 0 to 1, for each of which the answer has a quantile.
        fractions: &'a [f64],
    } -> Vec<f64>;
}

impl<'a> StatsJob<'a> {
    /// The elements.
    pub fn input(&self) -> Sequence<'a> {
        self.counted.input
    }

    /// A `u8` for each element, if only those where it is not zero count. With
    /// [`Feature::RepeatedMask`](crate::Feature::RepeatedMask) it may be shorter, and then repeats.
    pub fn include(&self) -> Option<Sequence<'a>> {
        self.counted.include
    }

    /// The values that count, which never include NaN. Both ends are values of the element type,
    /// perhaps infinite, and in order.
    pub fn valid(&self) -> RangeInclusive<Number> {
        self.counted.valid[0]..=self.counted.valid[1]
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

/// Runs one kind of job with the given fields on a device's backend, and returns its answer.
macro_rules! ask {
    ($device:expr, $kind:ident($job:ident { $($fields:tt)* })) => {
        $device.ask(|answer| {
            let job = $crate::reduce::$job { $($fields)*, answer };
            $device.backend().reduce($crate::reduce::ReduceJob::$kind(job))
        })
    };
}
pub(super) use ask;
