//! The running sum and maximum of each pixel.
//!
//! For 32-bit pixels they are three times the size of a frame, and are both read and written. So
//! frames are added several at a time, and each short run of the projections stays in cache for all.

use std::ops::RangeInclusive;

use bytemuck::cast_slice_mut;
use isokern_core::reduce::{Number, Numeric, StatsOptions};
use isokern_core::{AnyArray, Element, Error, Result, f16, with_array, zeroed};
use isokern_host::multiversioned;
use ndarray::ArrayD;
use rayon::prelude::*;

/// The pixels of one task.
const TASK: usize = 64 << 10;

/// The pixels taken from one frame before the next: few, so that all are read as steady streams.
const RUN: usize = 128;

#[derive(Debug)]
pub(super) struct Projections {
    sum: AnyArray,
    max: AnyArray,
    /// The lowest and highest value of the sum, and the highest of the maximum, in the pixels' type.
    /// The last two differ only where no value of that type is valid.
    limits: [Number; 3],
    overflowed: bool,
}

impl Projections {
    pub(super) fn new<T: Pixel>(shape: &[usize], range: &StatsOptions<'_>) -> Result<Self> {
        let [least, greatest] = T::LIMITS;
        let ends = |range: &StatsOptions<'_>| -> Result<_> {
            Ok((range.valid_range()?).map_or((greatest, least), RangeInclusive::into_inner))
        };
        let mut open_below = range.clone();
        open_below.min_valid = None;
        let ((low, high), (_, cap)) = (ends(range)?, ends(&open_below)?);
        let mut max = zeros(shape)?;
        max.fill(T::NO_MAX);
        Ok(Self {
            sum: zeros::<T::Total>(shape)?.into(),
            max: max.into(),
            limits: [low, high, cap].map(T::into),
            overflowed: false,
        })
    }

    pub(super) fn add<T: Pixel>(&mut self, frames: &[&[T]]) {
        let limits = self.limits.map(T::from_number);
        let sum = elements(&mut self.sum).par_chunks_mut(TASK);
        let max = elements(&mut self.max).par_chunks_mut(TASK);
        self.overflowed |= (sum.zip(max).enumerate())
            .map(|(task, (sum, max))| accumulate(sum, max, frames, task * TASK, limits))
            .reduce(|| false, |a, b| a | b);
    }

    pub(super) fn sum(&self) -> Result<&AnyArray> {
        if self.overflowed {
            let element = self.sum.element();
            return Err(Error::Invalid(format!(
                "the sum of a pixel does not fit {element}"
            )));
        }
        Ok(&self.sum)
    }

    pub(super) fn max(&self) -> &AnyArray {
        &self.max
    }
}

/// Adds the frames' pixels from `start` on, and returns whether a sum overflowed.
#[multiversioned]
#[expect(
    clippy::neg_cmp_op_on_partial_ord,
    reason = "any number replaces a NaN"
)]
fn accumulate<T: Pixel>(
    sum: &mut [T::Total],
    max: &mut [T],
    frames: &[&[T]],
    start: usize,
    limits: [T; 3],
) -> bool {
    let [low, high, cap] = limits;
    let mut overflowed = false;
    for (run, (sum, max)) in sum.chunks_mut(RUN).zip(max.chunks_mut(RUN)).enumerate() {
        for frame in frames {
            let pixels = &frame[start + run * RUN..];
            for ((sum, max), &pixel) in sum.iter_mut().zip(&mut *max).zip(pixels) {
                let counted = if low <= pixel && pixel <= high {
                    pixel
                } else {
                    T::default()
                };
                overflowed |= counted.add_to(sum);
                *max = if pixel <= cap && !(pixel <= *max) {
                    pixel
                } else {
                    *max
                };
            }
        }
    }
    overflowed
}

fn zeros<T: Element>(shape: &[usize]) -> Result<ArrayD<T>> {
    let zeros = zeroed(shape.iter().product())?;
    Ok(ArrayD::from_shape_vec(shape, zeros).expect("there is a zero for each index"))
}

/// The elements of a projection, which are of type `T`.
fn elements<T: Element>(array: &mut AnyArray) -> &mut [T] {
    with_array!(array, array => cast_slice_mut(array.as_slice_mut().expect("it is row-major")))
}

/// An element with the 64-bit type that it is summed in.
pub(super) trait Pixel: Numeric {
    type Total: Element;

    /// The maximum of no values.
    const NO_MAX: Self;

    /// Returns whether the total overflowed.
    fn add_to(self, total: &mut Self::Total) -> bool;
}

macro_rules! integers {
    ($($total:ty: $($type:ty)*;)*) => {$($(
        impl Pixel for $type {
            type Total = $total;

            const NO_MAX: Self = Self::MIN;

            #[inline(always)]
            fn add_to(self, total: &mut $total) -> bool {
                let overflowed;
                (*total, overflowed) = total.overflowing_add(self.into());
                // Narrower pixels would need 2³² frames.
                Self::BITS == 64 && overflowed
            }
        }
    )*)*};
}

integers! {
    u64: u8 u16 u32 u64;
    i64: i8 i16 i32 i64;
}

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl Pixel for $type {
            type Total = f64;

            const NO_MAX: Self = Self::NAN;

            #[inline(always)]
            fn add_to(self, total: &mut f64) -> bool {
                *total += f64::from(self);
                false
            }
        }
    )*};
}

floats!(f16 f32 f64);
