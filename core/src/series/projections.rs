//! The totals of a series, and the projections that come from them.

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;

use bytemuck::{cast_slice, cast_slice_mut};
use ethnum::U256;
use isokern_host::{Threads, in_standard_float_mode, zeroed};
use ndarray::ArrayD;

use super::layout::{Layout, Limits, rescale, scale};
use crate::error::ensure;
use crate::reduce::{Number, Numeric};
use crate::valid::Valid;
use crate::{AnyArray, AnyBuffer, ElementType, Error, Result, with_element};

/// The pixels of one task.
const TASK: usize = 64 << 10;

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
        let rows = match which {
            Projection::Sum => layout.sums(),
            Projection::Max => Layout::MAX..Layout::MAX + 1,
            Projection::Count => layout.count()..layout.count() + 1,
            Projection::Min => layout.min()..layout.min() + 1,
            Projection::Mean | Projection::Std => 0..layout.rows(),
        };
        let totals = Totals {
            projections: self,
            first_row: rows.start,
            pixels: self.pixels(),
            words: self.rows(rows)?,
            threads,
        };
        in_standard_float_mode(|| match which {
            Projection::Sum => totals.sum(),
            Projection::Count => totals.map(|pixel| pixel.row(layout.count())),
            Projection::Max | Projection::Min => {
                with_element!(element, T => totals.extremum::<T>(which))
            }
            Projection::Mean if element.is_float() => totals.map(|pixel| pixel.float_moments().0),
            Projection::Std if element.is_float() => totals.map(|pixel| pixel.float_moments().1),
            Projection::Mean => totals.map(|pixel| pixel.per_value(pixel.sum() as f64)),
            Projection::Std => totals.map(|pixel| pixel.per_value(pixel.spread().sqrt())),
        })
    }

    /// Adds the frames of a `later` series, which must be of the same type, shape and options.
    pub fn merge(&mut self, later: &Self) -> Result<()> {
        let describe = |series: &Self| {
            let end = |end: Option<Number>| end.map_or("none".into(), |end| end.to_string());
            let Valid { min, max, no_data } = series.valid;
            format!(
                "{} of shape {:?} (moments {}, min_valid {}, max_valid {}, no_data {})",
                series.layout.element,
                series.shape,
                series.layout.moments,
                end(min),
                end(max),
                end(no_data)
            )
        };
        let limits = |series: &Self| {
            in_standard_float_mode(|| Limits::new(&series.valid, series.layout.element))
        };
        ensure!(
            (self.layout, &self.shape, limits(self)?)
                == (later.layout, &later.shape, limits(later)?),
            "cannot merge a series of {} with one of {}",
            describe(self),
            describe(later)
        );
        ensure!(
            self.include == later.include,
            "cannot merge series that have different masks"
        );
        self.check_room(later.frames)?;

        let (layout, pixels) = (self.layout, self.pixels());
        let mut merged = zeroed(self.totals.len())?;
        self.totals.read_bytes(0, cast_slice_mut(&mut merged))?;
        let others = later.rows(0..layout.rows())?;
        if layout.element.is_float() {
            in_standard_float_mode(|| {
                (0..pixels).for_each(|pixel| {
                    merge_floats(&mut merged[pixel..], &others[pixel..], pixels, layout)
                })
            });
        } else {
            for (row, (totals, others)) in merged
                .chunks_mut(pixels.max(1))
                .zip(others.chunks(pixels.max(1)))
                .enumerate()
            {
                let is_extremum = row == Layout::MAX || row == layout.min();
                for (total, &other) in totals.iter_mut().zip(others) {
                    *total = if is_extremum {
                        other.max(*total)
                    } else {
                        other.wrapping_add(*total)
                    };
                }
            }
        }
        self.totals.write_bytes(0, cast_slice(&merged))?;
        self.frames += later.frames;
        Ok(())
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

/// Merges one pixel's totals, whose rows are `step` apart.
#[expect(
    clippy::neg_cmp_op_on_partial_ord,
    reason = "any number replaces a NaN"
)]
fn merge_floats(totals: &mut [u64], others: &[u64], step: usize, layout: Layout) {
    let float = f64::from_bits;
    let mut merge_extremum = |row: usize, sign: f64| {
        let [own, other] = [totals[row * step], others[row * step]].map(|key| sign * float(!key));
        if !other.is_nan() && !(other <= own) {
            totals[row * step] = others[row * step];
        }
    };
    merge_extremum(Layout::MAX, 1.0);
    if layout.moments {
        merge_extremum(layout.min(), -1.0);
    }
    let sum = layout.sums().start * step;
    totals[sum] = (float(totals[sum]) + float(others[sum])).to_bits();
    let count = layout.count() * step;
    if !layout.moments || others[count] == 0 {
        return;
    }

    let places = [0, 1, 2, 3].map(|row| (layout.spread().start + row) * step);
    let (own, other) = (places.map(|at| totals[at]), places.map(|at| others[at]));
    let (first, falls) = (
        if totals[count] == 0 { other[0] } else { own[0] },
        own[3].max(other[3]),
    );
    let [own_sums, other_sums] = [own, other].map(|[_, deviations, squares, from]| {
        rescale(float(deviations), float(squares), from, falls)
    });
    let shift = float(other[0]) * scale(falls) - float(first) * scale(falls);
    let moved = other_sums.0 + others[count] as f64 * shift;
    let squares = own_sums.1 + (other_sums.1 + shift * (other_sums.0 + moved));
    for (at, total) in places.into_iter().zip([
        first,
        (own_sums.0 + moved).to_bits(),
        squares.to_bits(),
        falls,
    ]) {
        totals[at] = total;
    }
    totals[count] = totals[count].wrapping_add(others[count]);
}

/// Some rows of the totals, on the host.
struct Totals<'a> {
    projections: &'a Projections,
    words: Cow<'a, [u64]>,
    first_row: usize,
    pixels: usize,
    threads: &'a Threads,
}

impl Totals<'_> {
    fn map<T: Numeric>(&self, figure: impl Fn(Pixel<'_>) -> T + Sync) -> Result<AnyArray> {
        let mut figures = zeroed(self.pixels)?;
        self.threads
            .for_each(figures.chunks_mut(TASK).enumerate(), |(task, figures)| {
                for (index, to) in (task * TASK..).zip(figures) {
                    *to = figure(self.pixel(index));
                }
            });
        let figures = ArrayD::from_shape_vec(&self.projections.shape[..], figures);
        Ok(figures.expect("there is a figure for each pixel").into())
    }

    #[inline(always)]
    fn pixel(&self, index: usize) -> Pixel<'_> {
        Pixel {
            totals: self,
            layout: self.projections.layout,
            index,
            is_included: (self.projections.include.as_ref()).is_none_or(|mask| mask[index] != 0),
        }
    }

    fn sum(&self) -> Result<AnyArray> {
        let layout = self.projections.layout;
        if layout.element.is_float() {
            return self.map(|pixel| canonical(f64::from_bits(pixel.row(layout.sums().start))));
        }
        let element = if layout.element.is_signed() {
            ElementType::I64
        } else {
            ElementType::U64
        };
        let [least, greatest] = Layout { element, ..layout }.ends();
        let fits = |index| (least..=greatest).contains(&self.pixel(index).sum());
        ensure!(
            layout.sums().len() == 1 || (0..self.pixels).all(fits),
            "the sum of a pixel does not fit {element}"
        );
        match element {
            ElementType::I64 => self.map(|pixel| pixel.sum() as i64),
            _ => self.map(|pixel| pixel.sum() as u64),
        }
    }

    fn extremum<T: Numeric>(&self, which: Projection) -> Result<AnyArray> {
        let [lowest, highest] = self.projections.layout.ends();
        let offset = i128::from(Limits::new(&self.projections.valid, T::TYPE)?.max_offset);
        self.map(|pixel| {
            let key = pixel.row(self.first_row);
            T::from_number(match which {
                _ if T::TYPE.is_float() => canonical(f64::from_bits(!key)).into(),
                Projection::Max if i128::from(key) < offset => highest.into(),
                Projection::Max => (lowest + i128::from(key) - offset).into(),
                _ => (highest - i128::from(key)).into(),
            })
        })
    }
}

/// One pixel's totals.
#[derive(Clone, Copy)]
struct Pixel<'a> {
    totals: &'a Totals<'a>,
    layout: Layout,
    index: usize,
    is_included: bool,
}

impl Pixel<'_> {
    /// A pixel that the mask leaves out has the totals of no frames.
    #[inline(always)]
    fn row(self, row: usize) -> u64 {
        let Totals {
            words,
            first_row,
            pixels,
            ..
        } = self.totals;
        if self.is_included {
            words[(row - first_row) * pixels + self.index]
        } else {
            0
        }
    }

    #[inline(always)]
    fn sum(self) -> i128 {
        let rows = self.layout.sums();
        let top = self.row(rows.end - 1);
        let top = if self.layout.element.is_signed() {
            i128::from(top as i64)
        } else {
            top.into()
        };
        if rows.len() == 1 {
            top
        } else {
            (top << 32) + i128::from(self.row(rows.start))
        }
    }

    /// nQ − S², which is n² times the variance.
    fn spread(self) -> f64 {
        let digits = self.layout.spread().rev().map(|row| self.row(row));
        let squares = digits.fold(U256::ZERO, |squares, digit| {
            (squares << 32u32) + U256::from(digit)
        });
        let (count, sum) = (
            self.row(self.layout.count()),
            U256::new(self.sum().unsigned_abs()),
        );
        let spread = squares
            .wrapping_mul(count.into())
            .wrapping_sub(sum.wrapping_mul(sum));
        // Keeping a bit for all that is dropped makes the one rounding the nearest.
        let dropped = 128_u32.saturating_sub(spread.leading_zeros());
        let kept = (spread >> dropped).as_u128() | u128::from(spread.trailing_zeros() < dropped);
        kept as f64 * f64::from_bits(u64::from(1023 + dropped) << 52)
    }

    fn per_value(self, total: f64) -> f64 {
        canonical(total / self.row(self.layout.count()) as f64)
    }

    /// The mean and the standard deviation.
    fn float_moments(self) -> (f64, f64) {
        let (float, layout) = (f64::from_bits, self.layout);
        let [min, max] = [layout.min(), Layout::MAX].map(|row| float(!self.row(row)));
        let count = self.row(layout.count()) as f64;
        if !(min.is_finite() && max.is_finite()) {
            return (canonical(min + max), f64::NAN);
        }
        let [first, deviations, squares, falls] =
            [0, 1, 2, 3].map(|row| self.row(layout.spread().start + row));
        let (scale, deviations) = (scale(falls), float(deviations));
        let spread = (float(squares) - deviations * deviations / count).max(0.0);
        (
            (float(first) * scale + deviations / count) / scale,
            (spread / count).sqrt() / scale,
        )
    }
}

/// Devices differ in the sign and the payload of a NaN.
#[inline(always)]
fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}
