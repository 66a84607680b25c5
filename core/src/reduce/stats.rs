//! `stats` of a whole array: the backend's summary, and the figures that come from it.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{Dimension, IxDyn};

use super::device::{empty_sum, typed_sum};
use super::first_match::MemoryOrder;
use super::job::ask;
use super::{
    BLOCK, Counted, Extrema, Float, Merge, Moments, Number, Numeric, Sequence, StatsOptions,
    Summary, pairwise,
};
use crate::{AnySource, AsInput, Device, ElementType, Result};

/// How many elements are scaled at a time: a subtree that stays in the last cache.
const SCALED_TILE: usize = 1024 * BLOCK;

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
    /// Their population variance, or NaN if there are none.
    pub var: f64,
    /// Their extrema, if there are any.
    pub extrema: Option<Extrema<T, I>>,
}

/// [`Stats`] of an array whose element type is known only at run time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AnyStats {
    /// How many elements count.
    pub count: u64,
    /// Their sum. One that is too large for an `f32` is an `f64`.
    pub sum: Number,
    /// Their mean, or NaN if there are none.
    pub mean: f64,
    /// Their population standard deviation, or NaN if there are none.
    pub std: f64,
    /// Their population variance, or NaN if there are none.
    pub var: f64,
    /// Their extrema, if there are any.
    pub extrema: Option<Extrema<Number, IxDyn>>,
}

impl AnyStats {
    /// The figures that follow from the summary of a whole array of some shape.
    pub fn from_summary(summary: Summary, shape: &[usize]) -> Self {
        let Summary { moments, extrema } = summary;
        let (count, sum) = (moments.count(), moments.sum());
        let Some(extrema) = extrema else {
            let zero = if matches!(sum, Number::F32(_)) {
                0f32.into()
            } else {
                0f64.into()
            };
            return Self::of_nothing(if matches!(sum, Number::Integer(_)) {
                sum
            } else {
                zero
            });
        };
        let (min, max) = (extrema.min.to_f64(), extrema.max.to_f64());
        let is_finite = min.is_finite() && max.is_finite();
        let is_constant = is_finite && extrema.min == extrema.max;
        let (var, std) = if is_constant {
            (0.0, 0.0)
        } else {
            moments.var_and_std()
        };
        let mean = if is_finite {
            sum.to_f64() / count as f64
        } else {
            min + max
        };
        Self {
            count,
            sum,
            mean: mean.clamp(min, max),
            std,
            var,
            extrema: Some(extrema.indexed(shape)),
        }
    }

    fn of_nothing(sum: Number) -> Self {
        Self {
            count: 0,
            sum,
            mean: f64::NAN,
            std: f64::NAN,
            var: f64::NAN,
            extrema: None,
        }
    }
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
        let stats = self.stats_any(input.source().into(), options)?;
        Ok(Stats {
            count: stats.count,
            sum: typed_sum::<T>(stats.sum)?,
            mean: stats.mean,
            std: stats.std,
            var: stats.var,
            extrema: stats.extrema.map(Extrema::typed::<T, D>),
        })
    }

    /// [`stats`](Self::stats), for a type that is known only at run time.
    pub fn stats_any(&self, input: AnySource<'_>, options: &StatsOptions<'_>) -> Result<AnyStats> {
        self.call(&[&input, &options.include]).run(|device| {
            device.with_filter(&input, options, |operands| {
                device.stats_of(operands.counted(device)?, input.shape())
            })
        })
    }

    fn stats_of(&self, counted: Counted<'_>, shape: &[usize]) -> Result<AnyStats> {
        let Some(summary) = self.summary_of(counted)? else {
            return Ok(AnyStats::of_nothing(empty_sum(counted.input.element())));
        };
        let mut stats = AnyStats::from_summary(summary, shape);
        let Some((scale, extrema)) = rescue_scale(&summary).zip(summary.extrema) else {
            return Ok(stats);
        };
        let scaled = match counted.input.element() {
            ElementType::F64 => self.scaled_summary::<f64>(counted, scale)?,
            _ => self.scaled_summary::<f32>(counted, scale)?,
        };
        let scaled = AnyStats::from_summary(scaled.expect("some element counts"), shape);
        (stats.std, stats.var) = (scaled.std / scale, scaled.var / scale / scale);
        if !stats.sum.to_f64().is_finite() {
            stats.sum = Number::F64(scaled.sum.to_f64() / scale);
            stats.mean = (scaled.mean / scale).clamp(extrema.min.to_f64(), extrema.max.to_f64());
        }
        Ok(stats)
    }

    pub(super) fn summary_of(&self, counted: Counted<'_>) -> Result<Option<Summary>> {
        let sequences = counted.sequences();
        // Only the moments of floats depend on the order.
        if !counted.input.element().is_float()
            && let Some(in_memory_order) = MemoryOrder::of(self, &sequences)
        {
            let mut moments = None;
            let mut run = |part: &[Sequence<'_>]| {
                let summary = self.summary_of(counted.over(part))?;
                moments = moments.merge(summary.map(|summary| summary.moments));
                Ok(summary.and_then(|summary| summary.extrema))
            };
            let extrema = in_memory_order.extrema(&mut run, &|part, value| match part {
                &[unmasked] => self.position_of(unmasked, value),
                _ => {
                    let only_it = Counted {
                        valid: [value; 2],
                        ..counted.over(part)
                    };
                    Ok(self
                        .summary_of(only_it)?
                        .and_then(|summary| Some(summary.extrema?.argmin)))
                }
            })?;
            return Ok(moments.map(|moments| Summary { moments, extrema }));
        }
        self.in_tiles(&sequences, &mut |start, tiles| {
            Ok(ask!(
                self,
                Stats(StatsJob {
                    counted: counted.over(tiles)
                })
            )?
            .offset(start))
        })
    }

    /// The summary of the elements times `scale`, of which only the moments mean anything. The host
    /// scales a tile at a time, so every backend has this without a kernel of its own.
    fn scaled_summary<F: Float>(
        &self,
        counted: Counted<'_>,
        scale: f64,
    ) -> Result<Option<Summary>> {
        let [low, high] = counted.valid.map(Number::to_f64);
        let mut scratch = self
            .pool()
            .scratch::<F>(counted.input.len().min(SCALED_TILE))?;
        pairwise(0..counted.input.len(), SCALED_TILE, &mut |range| {
            let items = counted.input.fetch(self, range.clone())?;
            let flags = counted
                .include
                .map(|mask| mask.fetch_repeating(self, range.clone()))
                .transpose()?;
            let scaled = &mut scratch[..range.len()];
            let tasks = scaled
                .chunks_mut(SCALED_TILE / 16)
                .zip(cast_slice::<u8, F>(&items).chunks(SCALED_TILE / 16));
            self.threads().for_each(tasks, |(scaled, items)| {
                for (scaled, &item) in scaled.iter_mut().zip(items) {
                    let item: f64 = item.into();
                    let is_valid = (low <= item) & (item <= high);
                    *scaled =
                        F::from_number(Number::F64(if is_valid { item * scale } else { f64::NAN }));
                }
            });
            self.summary_of(Counted {
                input: counted.input.packed(cast_slice_mut(scaled)),
                include: flags.as_deref().map(Sequence::from_slice),
                valid: [f32::NEG_INFINITY, f32::INFINITY].map(|end| F::from(end).into()),
            })
        })
    }
}

/// If finite floats overflowed or underflowed in their moments, the power of two that brings the
/// largest of them near 1.
fn rescue_scale(summary: &Summary) -> Option<f64> {
    /// Leaves both the scale and its reciprocal normal.
    const MOST_EXPONENT: i64 = 1000;
    const BIAS: i64 = f64::MAX_EXP as i64 - 1;
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

    let least_normal = match summary.moments {
        Moments::Integer(_) => return None,
        Moments::F32(_) => f32::MIN_POSITIVE.into(),
        Moments::F64(_) => f64::MIN_POSITIVE,
    };
    let (Extrema { min, max, .. }, (var, _)) = (summary.extrema?, summary.moments.var_and_std());
    let largest = min.to_f64().abs().max(max.to_f64().abs());
    let is_right = summary.moments.sum().to_f64().is_finite()
        && (min == max || (least_normal..f64::INFINITY).contains(&var));
    let exponent =
        ((largest.to_bits() >> FRACTION_BITS) as i64 - BIAS).clamp(-MOST_EXPONENT, MOST_EXPONENT);
    (largest.is_finite() && !is_right)
        .then(|| f64::from_bits(((BIAS - exponent) as u64) << FRACTION_BITS))
}
