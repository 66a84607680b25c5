//! The reductions of a whole array that take no options.

use ndarray::Dimension;

use super::reorder::Reordered;
use super::sequence::unravel;
use super::{
    Extrema, FindJob, HistogramJob, MinMaxJob, Number, Numeric, ReduceJob, Sequence, SumJob,
};
use crate::error::ensure;
use crate::{AsInput, Device, ElementType, Error, Result};

impl Device {
    /// Adds up an array: integers exactly, and floats in [one fixed tree](super#the-tree).
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// assert_eq!(device.sum(&[u64::MAX, u64::MAX])?, 36893488147419103230);
    /// assert_eq!(device.sum(&[0.5f32, 0.25])?, 0.75);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn sum<T: Numeric>(&self, input: &(impl AsInput<Item = T> + ?Sized)) -> Result<T::Sum> {
        let sum = self.sum_of(self.sequence(&input.source())?)?;
        sum.map_or(Ok(T::Sum::default()), typed_sum::<T>)
    }

    fn sum_of(&self, input: Sequence<'_>) -> Result<Option<Number>> {
        let sum = |input: Sequence<'_>| {
            self.in_tiles(&[input], &mut |_, tiles| {
                let input = tiles[0];
                self.ask(|answer| {
                    self.backend()
                        .reduce(ReduceJob::Sum(SumJob { input, answer }))
                })
            })
        };
        if input.element().is_float() {
            sum(input)
        } else {
            self.in_any_order(input, sum)
        }
    }

    /// Finds the least and the greatest element and their first indices, in one pass.
    ///
    /// NaN is skipped, and the result is `None` if nothing is left.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::ndarray::array;
    ///
    /// let extrema = device.min_max(&array![[f32::NAN, 7.0], [-1.0, 7.0]])?.unwrap();
    /// assert_eq!((extrema.min, extrema.argmin), (-1.0, (1, 0)));
    /// assert_eq!((extrema.max, extrema.argmax), (7.0, (0, 1)));
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn min_max<T: Numeric, D: Dimension>(
        &self,
        input: &(impl AsInput<Item = T, Dim = D> + ?Sized),
    ) -> Result<Option<Extrema<T, D::Pattern>>> {
        let source = input.source();
        let extrema = self.extrema_of(self.sequence(&source)?)?;
        Ok(extrema.map(|extrema| extrema.typed(&source.raw_dim())))
    }

    fn extrema_of(&self, input: Sequence<'_>) -> Result<Option<Extrema>> {
        if let Some(reordered) = Reordered::of(self, &[input]) {
            return reordered.extrema(&mut |part| self.extrema_of(part[0]), &|part, value| {
                self.position_of(part[0], value)
            });
        }
        let merged = self.in_tiles(&[input], &mut |start, tiles| {
            let input = tiles[0];
            let extrema = self.ask(|answer| {
                self.backend()
                    .reduce(ReduceJob::MinMax(MinMaxJob { input, answer }))
            })?;
            Ok(extrema.map(|extrema| extrema.offset(start)))
        });
        merged.map(Option::flatten)
    }

    /// Finds the first index of a value. It reads little that follows it both logically and in memory.
    /// NaN is never found.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::ndarray::array;
    ///
    /// assert_eq!(device.find(&array![[3, 1], [0, 0]], 0)?, Some((1, 0)));
    /// assert_eq!(device.find(&[3, 1], 0)?, None);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn find<T: Numeric, D: Dimension>(
        &self,
        input: &(impl AsInput<Item = T, Dim = D> + ?Sized),
        value: T,
    ) -> Result<Option<D::Pattern>> {
        let source = input.source();
        let position = self.position_of(self.sequence(&source)?, value.into())?;
        Ok(position.map(|position| unravel(position, &source.raw_dim())))
    }

    pub(super) fn position_of(&self, input: Sequence<'_>, value: Number) -> Result<Option<usize>> {
        if input.element().is_float() && value.to_f64().is_nan() {
            return Ok(None);
        }
        if let Some(reordered) = Reordered::of(self, &[input]) {
            return reordered.find(value, &|part, value| self.position_of(part[0], value));
        }
        let tile_len = self.tile_len(&[input]);
        for start in (0..input.len()).step_by(tile_len) {
            let range = start..input.len().min(start + tile_len);
            let found = self.with_tiles(&[input], range, |tiles| {
                let input = tiles[0];
                self.ask(|answer| {
                    self.backend().reduce(ReduceJob::Find(FindJob {
                        input,
                        value,
                        answer,
                    }))
                })
            })?;
            if let Some(position) = found {
                return Ok(Some(start + position));
            }
        }
        Ok(None)
    }

    /// Counts each value of a `u8` or `u16` array, in 256 or 65536 bins.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// assert_eq!(device.histogram(&[2u8, 0, 2])?[..4], [1, 0, 2, 0]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn histogram(&self, input: &(impl AsInput<Item: Numeric> + ?Sized)) -> Result<Vec<u64>> {
        self.in_any_order(self.sequence(&input.source())?, |input| {
            self.histogram_of(input)
        })
    }

    fn histogram_of(&self, input: Sequence<'_>) -> Result<Vec<u64>> {
        let element = input.element();
        ensure!(
            matches!(element, ElementType::U8 | ElementType::U16),
            "a histogram needs u8 or u16 elements, not {element}"
        );
        let counts = self.in_tiles(&[input], &mut |_, tiles| {
            let input = tiles[0];
            self.ask(|answer| {
                self.backend()
                    .reduce(ReduceJob::Histogram(HistogramJob { input, answer }))
            })
        })?;
        Ok(counts.unwrap_or_else(|| vec![0; 1 << (8 * element.size())]))
    }

    /// Finds the commonest value of a `u8` or `u16` array, and its count. The lowest value wins a
    /// tie, and an empty array gives `None`.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// assert_eq!(device.mode(&[9u16, 4, 9, 4, 1])?, Some((4, 2)));
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn mode<T: Numeric>(
        &self,
        input: &(impl AsInput<Item = T> + ?Sized),
    ) -> Result<Option<(T, u64)>> {
        let mode = mode_of(&self.histogram(input)?);
        Ok(mode.map(|(value, count)| (T::from_number((value as u64).into()), count)))
    }
}

/// The lowest of the fullest bins of a histogram, and its count. `None` if every bin is empty.
///
/// ```
/// assert_eq!(isokern_core::reduce::mode_of(&[1, 5, 5]), Some((1, 5)));
/// ```
pub fn mode_of(histogram: &[u64]) -> Option<(usize, u64)> {
    let bins = histogram.iter().copied().enumerate();
    bins.rev()
        .max_by_key(|&(_, count)| count)
        .filter(|&(_, count)| count > 0)
}

pub(super) fn typed_sum<T: Numeric>(sum: Number) -> Result<T::Sum> {
    T::sum_from_number(sum).ok_or_else(|| {
        let name = std::any::type_name::<T::Sum>();
        Error::Invalid(format!("the sum {sum} does not fit {name}"))
    })
}
