//! `stats`: which elements count, and the figures that come from their summary.

use std::ops::RangeInclusive;

use ndarray::Dimension;

use super::device::typed_sum;
use super::reorder::Reordered;
use super::{Extrema, Merge, Number, Numeric, ReduceJob, Sequence, StatsJob, Summary};
use crate::error::ensure;
use crate::mask::Mask;
use crate::{AsInput, Device, Result};

/// Which elements [`Device::stats`] counts. By default, all but NaN.
///
/// The ends of the valid range are numbers of any type. For an integer array they round inwards,
/// so `min_valid(0.5)` means 1. For a float array they round to the nearest element.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StatsOptions<'a> {
    include: Option<Mask<'a>>,
    /// Only the elements that are at least this.
    pub min_valid: Option<Number>,
    /// Only the elements that are at most this.
    pub max_valid: Option<Number>,
}

impl<'a> StatsOptions<'a> {
    /// Counts only the elements where `mask`, of the same shape, is not zero.
    pub fn include(mut self, mask: &'a (impl AsInput<Item = u8> + ?Sized)) -> Self {
        self.include = Some(Mask::new(mask.source()));
        self
    }

    /// Counts only the elements that are at least `value`.
    pub fn min_valid(mut self, value: impl Into<Number>) -> Self {
        self.min_valid = Some(value.into());
        self
    }

    /// Counts only the elements that are at most `value`.
    pub fn max_valid(mut self, value: impl Into<Number>) -> Self {
        self.max_valid = Some(value.into());
        self
    }

    /// The valid range in an element type, or `None` if that has no value in it.
    ///
    /// A NaN end, or ends in the wrong order, are an error.
    pub fn valid_range<T: Numeric>(&self) -> Result<Option<RangeInclusive<T>>> {
        let low = self.min_valid.unwrap_or(f64::NEG_INFINITY.into());
        let high = self.max_valid.unwrap_or(f64::INFINITY.into());
        ensure!(
            !(is_nan(low) || is_nan(high) || high.is_below(low)),
            "the valid range from {low} to {high} holds no number"
        );
        let [least, greatest] = T::LIMITS.map(T::into);
        let (low, high) = if T::TYPE.is_float() {
            // A finite end beyond the type's limits must not round outwards to an infinity.
            let finite = |end: Number| end.to_f64().is_finite();
            let low = if finite(low) && low.is_below(least) {
                least
            } else {
                low
            };
            (
                low,
                if finite(high) && greatest.is_below(high) {
                    greatest
                } else {
                    high
                },
            )
        } else {
            (low.whole(f64::ceil), high.whole(f64::floor))
        };
        let missed = !T::TYPE.is_float() && (greatest.is_below(low) || high.is_below(least));
        let [low, high] = [low, high].map(T::from_number);
        Ok((low <= high && !missed).then_some(low..=high))
    }
}

fn is_nan(number: Number) -> bool {
    !matches!(number, Number::Integer(_)) && number.to_f64().is_nan()
}

/// The statistics of the elements that count, with indices of type `I`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats<T: Numeric, I> {
    /// How many elements count.
    pub count: u64,
    /// Their sum.
    pub sum: T::Sum,
    /// Their mean, or NaN if there are none.
    pub mean: f64,
    /// Their population standard deviation, or NaN if there are none.
    pub std: f64,
    /// Their extrema, if there are any.
    pub extrema: Option<Extrema<T, I>>,
}

impl Device {
    /// Finds the count, sum, mean, standard deviation and extrema, in one pass over memory.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::{ndarray::array, reduce::StatsOptions};
    ///
    /// let frame = array![[2_i32, -1, 4], [900, -2, 3]];
    /// let include = array![[1, 1, 1], [0, 1, 0]];
    /// let stats = device.stats(&frame, &StatsOptions::default().include(&include).min_valid(0))?;
    /// assert_eq!((stats.count, stats.sum, stats.mean, stats.std), (2, 6, 3.0, 1.0));
    /// assert_eq!(stats.extrema.unwrap().argmax, (0, 2));
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn stats<T: Numeric, D: Dimension>(
        &self,
        input: &(impl AsInput<Item = T, Dim = D> + ?Sized),
        options: &StatsOptions<'_>,
    ) -> Result<Stats<T, D::Pattern>> {
        let source = input.source();
        let dim = source.raw_dim();
        let input = self.sequence(&source)?;
        let operands: &[_] = match &options.include {
            Some(mask) => &[input, mask.sequence(self, dim.slice())?],
            None => &[input],
        };
        let summary = match options.valid_range::<T>()? {
            Some(valid) => {
                self.summary_of(operands, (*valid.start()).into()..=(*valid.end()).into())?
            }
            None => None,
        };
        let Some(Summary {
            moments,
            extrema: Some(extrema),
        }) = summary
        else {
            return Ok(Stats {
                count: 0,
                sum: T::Sum::default(),
                mean: f64::NAN,
                std: f64::NAN,
                extrema: None,
            });
        };
        let (count, sum) = (moments.count(), moments.sum());
        let mean = sum.to_f64() / count as f64;
        let constant = extrema.min == extrema.max && mean.is_finite();
        Ok(Stats {
            count,
            sum: typed_sum::<T>(sum)?,
            mean,
            std: if constant { 0.0 } else { moments.std() },
            extrema: Some(extrema.typed(&dim)),
        })
    }

    fn summary_of(
        &self,
        operands: &[Sequence<'_>],
        valid: RangeInclusive<Number>,
    ) -> Result<Option<Summary>> {
        // Only the moments of floats depend on the order.
        if !operands[0].element().is_float()
            && let Some(reordered) = Reordered::of(self, operands)
        {
            let mut moments = None;
            let mut run = |part: &[Sequence<'_>]| {
                let summary = self.summary_of(part, valid.clone())?;
                moments = moments.merge(summary.map(|summary| summary.moments));
                Ok(summary.and_then(|summary| summary.extrema))
            };
            let extrema = reordered.extrema(&mut run, &|part, value| match part {
                &[unmasked] => self.position_of(unmasked, value),
                _ => Ok((self.summary_of(part, value..=value)?)
                    .and_then(|summary| Some(summary.extrema?.argmin))),
            })?;
            return Ok(moments.map(|moments| Summary { moments, extrema }));
        }
        self.in_tiles(operands, &mut |start, tiles| {
            let summary = self.ask(|answer| {
                self.backend().reduce(ReduceJob::Stats(StatsJob {
                    input: tiles[0],
                    include: tiles.get(1).copied(),
                    valid: valid.clone(),
                    answer,
                }))
            })?;
            Ok(summary.offset(start))
        })
    }
}
