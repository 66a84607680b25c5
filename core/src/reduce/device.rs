//! The reductions of a whole array that take no options.

use ndarray::{Dimension, IxDyn};

use super::filter::check_numbers;
use super::first_match::MemoryOrder;
use super::job::ask;
use super::summary::{typed_index, unravel};
use super::{Extrema, Number, Numeric, Sequence};
use crate::{AnySource, AsInput, Device, ElementType, Error, Result, with_element};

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
        typed_sum::<T>(self.sum_any(input.source().into())?)
    }

    /// [`sum`](Self::sum), for a type that is known only at run time.
    pub fn sum_any(&self, input: AnySource<'_>) -> Result<Number> {
        check_numbers(&input)?;
        self.call(&[&input]).run(|device| {
            let sum = |input: Sequence<'_>| {
                device.in_tiles(&[input], &mut |_, tiles| {
                    ask!(device, Sum(SumJob { input: tiles[0] }))
                })
            };
            let (element, input) = (input.element(), device.sequence(&input)?);
            let sum = if element.is_float() {
                sum(input)
            } else {
                device.in_any_order(input, sum)
            };
            Ok(sum?.unwrap_or_else(|| empty_sum(element)))
        })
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
        Ok(self
            .min_max_any(input.source().into())?
            .map(Extrema::typed::<T, D>))
    }

    /// [`min_max`](Self::min_max), for a type that is known only at run time.
    pub fn min_max_any(&self, input: AnySource<'_>) -> Result<Option<Extrema<Number, IxDyn>>> {
        check_numbers(&input)?;
        let extrema = self
            .call(&[&input])
            .run(|device| device.extrema_of(device.sequence(&input)?))?;
        Ok(extrema.map(|extrema| extrema.indexed(input.shape())))
    }

    pub(super) fn extrema_of(&self, input: Sequence<'_>) -> Result<Option<Extrema>> {
        if let Some(in_memory_order) = MemoryOrder::of(self, &[input]) {
            return in_memory_order
                .extrema(&mut |part| self.extrema_of(part[0]), &|part, value| {
                    self.position_of(part[0], value)
                });
        }
        let merged = self.in_tiles(&[input], &mut |start, tiles| {
            let extrema = ask!(self, MinMax(MinMaxJob { input: tiles[0] }))?;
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
        Ok(self
            .find_any(input.source().into(), value.into())?
            .map(typed_index::<D>))
    }

    /// [`find`](Self::find), for a type that is known only at run time. A value that an integer type
    /// lacks is not found, and for a float type it stands for the nearest element.
    pub fn find_any(&self, input: AnySource<'_>, value: Number) -> Result<Option<IxDyn>> {
        check_numbers(&input)?;
        let position = self.call(&[&input]).run(|device| {
            let sequence = device.sequence(&input)?;
            match with_element!(input.element(), T => value.to_element::<T>().map(Number::from)) {
                Ok(value) if !value.is_nan() => device.position_of(sequence, value),
                _ => Ok(None),
            }
        })?;
        Ok(position.map(|position| unravel(position, &IxDyn(input.shape()))))
    }

    pub(super) fn position_of(&self, input: Sequence<'_>, value: Number) -> Result<Option<usize>> {
        if let Some(in_memory_order) = MemoryOrder::of(self, &[input]) {
            return in_memory_order.find(value, &|part, value| self.position_of(part[0], value));
        }
        let tile_len = self.tile_len(&[input]);
        for start in (0..input.len()).step_by(tile_len) {
            let range = start..input.len().min(start + tile_len);
            let found = self.with_tiles(&[input], range, |tiles| {
                ask!(
                    self,
                    Find(FindJob {
                        input: tiles[0],
                        value
                    })
                )
            })?;
            if let Some(position) = found {
                return Ok(Some(start + position));
            }
        }
        Ok(None)
    }
}

/// The sum of no elements, in the type that their sum has.
pub(super) fn empty_sum(element: ElementType) -> Number {
    with_element!(element, T => <T as Numeric>::Sum::default().into())
}

pub(super) fn typed_sum<T: Numeric>(sum: Number) -> Result<T::Sum> {
    T::sum_from_number(sum).ok_or_else(|| {
        let name = std::any::type_name::<T::Sum>();
        Error::Invalid(format!("the sum {sum} does not fit {name}"))
    })
}
