//! The totals of a series, and the projections that come from them.

use std::array::from_fn;
use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{cast, cast_slice, cast_slice_mut};
use ethnum::U256;
use isokern_host::{Threads, in_standard_float_mode, zeroed, zeroed_on};
use ndarray::ArrayD;

use super::layout::{Layout, Limits, scale};
use crate::error::ensure;
use crate::exponent::power_of_two;
use crate::reduce::Numeric;
use crate::valid::Valid;
use crate::{AnyArray, AnyBuffer, Error, Result, with_element};

/// The pixels of one task.
const TASK: usize = 64 << 10;

/// The most rows that a [`Layout`] has.
const MOST_ROWS: usize = 9;

/// More frames could overflow a total.
const MOST_FRAMES: u64 = u32::MAX as u64;

/// A figure for each pixel of a series, as the [module](super#projections) defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Projection {
    /// The sum, as `i64`, `u64` or `f64`.
    Sum,
    /// The maximum, in the frames' type.
    Max,
    /// The number of values that count, as `u64`. This and those below need moments.
    Count,
    /// The minimum, in the frames' type.
    Min,
    /// The mean, as `f64`.
    Mean,
    /// The population standard deviation, as `f64`.
    Std,
}

/// Reads `sum`, `max`, `count`, `min`, `mean` or `std`, in any letter case.
impl FromStr for Projection {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "sum" => Ok(Self::Sum),
            "max" => Ok(Self::Max),
            "count" => Ok(Self::Count),
            "min" => Ok(Self::Min),
            "mean" => Ok(Self::Mean),
            "std" => Ok(Self::Std),
            _ => Err(Error::Invalid(format!(
                "unknown projection {name:?}: choose sum, max, count, min, mean or std"
            ))),
        }
    }
}

/// Each pixel's totals over the frames of a series. They merge, and can be saved as bytes.
#[derive(Debug)]
pub struct Projections {
    pub(super) layout: Layout,
    pub(super) shape: Vec<usize>,
    pub(super) valid: Valid,
    /// 1 for each pixel that is included, and 0 for the others.
    pub(super) include: Option<Vec<u8>>,
    pub(super) frames: u64,
    /// The rows of `layout`, on the device or on the host.
    pub(super) totals: AnyBuffer,
}

impl Projections {
    /// The number of frames that were added.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The values that count.
    pub fn valid(&self) -> Valid {
        self.valid
    }

    /// Whether there are the count, the minimum, the mean and the standard deviation.
    pub fn has_moments(&self) -> bool {
        self.layout.moments
    }

    /// The same projections with their totals in host memory.
    pub fn into_host(self) -> Result<Self> {
        let totals = self.totals.into_host()?;
        Ok(Self { totals, ..self })
    }

    /// Works out one projection on `threads`. A sum that does not fit 64 bits is an error.
    pub fn read(&self, which: Projection, threads: &Threads) -> Result<AnyArray> {
        let (layout, element) = (self.layout, self.layout.element);
        ensure!(
            layout.moments || matches!(which, Projection::Sum | Projection::Max),
            "the series has only its sum and its maximum: turn moments on for more"
        );
        let (count, sums) = (layout.count(), layout.sums());
        let float = |bits| canonical(f64::from_bits(bits));
        let of_all_rows = |figure: fn(Layout, &[u64]) -> f64| {
            let figure = |totals: [u64; MOST_ROWS]| canonical(figure(layout, &totals));
            self.map(threads, 0..layout.rows(), figure)
        };
        in_standard_float_mode(|| match which {
            Projection::Sum if element.is_float() => self.map(threads, sums, |[sum]| float(sum)),
            Projection::Sum if element.is_signed() => self.integer_sum::<i64>(threads),
            Projection::Sum => self.integer_sum::<u64>(threads),
            Projection::Count => self.map(threads, count..count + 1, |[count]| count),
            Projection::Max | Projection::Min => {
                with_element!(element, T => self.extremum::<T>(threads, which == Projection::Max))
            }
            Projection::Mean if element.is_float() => {
                of_all_rows(|layout, totals| float_moments(layout, totals).0)
            }
            Projection::Std if element.is_float() => {
                of_all_rows(|layout, totals| float_moments(layout, totals).1)
            }
            Projection::Mean => of_all_rows(|layout, totals| {
                exact_sum(layout, &totals[layout.sums()]) as f64 / totals[layout.count()] as f64
            }),
            Projection::Std => of_all_rows(|layout, totals| {
                spread(layout, totals).sqrt() / totals[layout.count()] as f64
            }),
        })
    }

    /// An array of each pixel's `figure`, from its totals in up to `N` rows. The last one is repeated.
    fn map<const N: usize, T: Numeric>(
        &self,
        threads: &Threads,
        rows: Range<usize>,
        figure: impl Fn([u64; N]) -> T + Sync,
    ) -> Result<AnyArray> {
        let (pixels, last, words) = (self.pixels(), rows.len() - 1, self.rows(rows)?);
        let mut figures = zeroed_on(threads, pixels)?;
        threads.for_each(figures.chunks_mut(TASK).enumerate(), |(task, figures)| {
            let (start, len) = (task * TASK, figures.len());
            let rows: [_; N] = from_fn(|row| &words[row.min(last) * pixels + start..][..len]);
            // A pixel that the mask leaves out has the totals of no frames.
            let mask = self.include.as_ref().map(|mask| &mask[start..][..len]);
            for (index, to) in figures.iter_mut().enumerate() {
                let is_included = mask.is_none_or(|mask| mask[index] != 0);
                *to = figure(from_fn(
                    |row| if is_included { rows[row][index] } else { 0 },
                ));
            }
        });
        let figures = ArrayD::from_shape_vec(&self.shape[..], figures);
        Ok(figures.expect("there is a figure for each pixel").into())
    }

    fn integer_sum<T: Numeric + TryFrom<i128>>(&self, threads: &Threads) -> Result<AnyArray> {
        let (layout, rows) = (self.layout, self.layout.sums());
        if rows.len() == 1 {
            return self.map(threads, rows, |[sum]| cast::<u64, T>(sum));
        }
        let overflows = AtomicBool::new(false);
        let sums = self.map(threads, rows, |digits: [u64; 2]| {
            let sum = T::try_from(exact_sum(layout, &digits));
            (sum.inspect_err(|_| overflows.store(true, Relaxed))).unwrap_or_default()
        });
        ensure!(
            !overflows.into_inner(),
            "the sum of a pixel does not fit {}",
            T::TYPE
        );
        sums
    }

    fn extremum<T: Numeric>(&self, threads: &Threads, is_max: bool) -> Result<AnyArray> {
        let [lowest, highest] = self.layout.ends();
        let offset = u64::from(Limits::new(&self.valid, T::TYPE)?.max_offset);
        let row = if is_max {
            Layout::MAX
        } else {
            self.layout.min()
        };
        self.map(threads, row..row + 1, |[key]| {
            T::from_number(match is_max {
                _ if T::TYPE.is_float() => canonical(f64::from_bits(!key)).into(),
                true if key < offset => highest.into(),
                true => (lowest + i128::from(key - offset)).into(),
                false => (highest - i128::from(key)).into(),
            })
        })
    }

    pub(super) fn check_room(&self, more: u64) -> Result<()> {
        ensure!(
            self.frames.saturating_add(more) <= MOST_FRAMES,
            "a series holds at most {MOST_FRAMES} frames"
        );
        Ok(())
    }

    pub(super) fn pixels(&self) -> usize {
        self.shape.iter().product()
    }

    /// Some rows of the totals, downloaded if need be.
    pub(super) fn rows(&self, rows: Range<usize>) -> Result<Cow<'_, [u64]>> {
        let range = rows.start * self.pixels()..rows.end * self.pixels();
        if let Some(bytes) = self.totals.host_bytes() {
            return Ok(cast_slice(bytes)[range].into());
        }
        let mut words = zeroed(range.len())?;
        self.totals
            .read_bytes(range.start * size_of::<u64>(), cast_slice_mut(&mut words))?;
        Ok(words.into())
    }
}

/// A sum of integers, from its one or two rows.
#[inline(always)]
fn exact_sum(layout: Layout, digits: &[u64]) -> i128 {
    let top = |digit: u64| match layout.element.is_signed() {
        true => i128::from(digit as i64),
        false => digit.into(),
    };
    match *digits {
        [lower, upper] => (top(upper) << 32) + i128::from(lower),
        _ => top(digits[0]),
    }
}

/// nQ − S² of a pixel's totals, which is n² times the variance.
fn spread(layout: Layout, totals: &[u64]) -> f64 {
    let digits = totals[layout.spread()].iter().rev();
    let squares = digits.fold(U256::ZERO, |squares, &digit| {
        (squares << 32u32) + U256::from(digit)
    });
    let sum = U256::new(exact_sum(layout, &totals[layout.sums()]).unsigned_abs());
    let count = totals[layout.count()].into();
    let spread = squares
        .wrapping_mul(count)
        .wrapping_sub(sum.wrapping_mul(sum));
    // Keeping a bit for all that is dropped makes the one rounding the nearest.
    let dropped = 128_u32.saturating_sub(spread.leading_zeros());
    let kept = (spread >> dropped).as_u128() | u128::from(spread.trailing_zeros() < dropped);
    kept as f64 * power_of_two(dropped as i32)
}

/// The mean and the standard deviation of a pixel's totals.
fn float_moments(layout: Layout, totals: &[u64]) -> (f64, f64) {
    let (float, count) = (f64::from_bits, totals[layout.count()] as f64);
    let [min, max] = [layout.min(), Layout::MAX].map(|row| float(!totals[row]));
    if !(min.is_finite() && max.is_finite()) {
        return (min + max, f64::NAN);
    }
    let [first, deviations, squares, falls] = from_fn(|row| totals[layout.spread().start + row]);
    let (scale, deviations) = (scale(falls), float(deviations));
    let spread = (float(squares) - deviations * deviations / count).max(0.0);
    (
        (float(first) * scale + deviations / count) / scale,
        (spread / count).sqrt() / scale,
    )
}

/// Devices differ in the sign and the payload of a NaN.
#[inline(always)]
fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}
