//! The totals from which the projections come, and the values that reach them.

use std::ops::Range;

use crate::exponent::power_of_two;
use crate::reduce::{Number, Numeric};
use crate::valid::Valid;
use crate::{ElementType, Result, with_element};

/// The rows of a series' totals: an array of `u64` with a column for each pixel.
///
/// Zeros are the totals of no frames, and integer totals merge by adding or by the maximum.
///
/// | Rows | For integers | For floats |
/// | --- | --- | --- |
/// | [`MAX`](Self::MAX) | The greatest value, less the type's lowest, plus [`Limits::max_offset`] | The inverted bits of an `f64` |
/// | [`sums`](Self::sums) | The sum, in two's complement. For 64-bit values, the sums of `value & 0xffff_ffff` and of `value >> 32` | The bits of an `f64` |
/// | [`count`](Self::count) | The number of values | The same |
/// | [`min`](Self::min) | The type's highest, less the least value | The inverted bits of an `f64` |
/// | [`spread`](Self::spread) | The sum of squares, in which row i weighs 2³²ⁱ. Any split that adds less than 2³² a frame to each row will do | The bits of c, D and Q, and then how often the scale has fallen |
///
/// The last three are there only with [`moments`](Self::moments).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// The type of the frames.
    pub element: ElementType,
    /// Whether there are rows for the count, the minimum and the spread.
    pub moments: bool,
}

impl Layout {
    /// The row of the maximum.
    pub const MAX: usize = 0;

    /// The rows of the sum.
    pub fn sums(self) -> Range<usize> {
        let is_wide = self.element.size() == 8 && !self.element.is_float();
        1..2 + usize::from(is_wide)
    }

    /// The row of the count.
    pub fn count(self) -> usize {
        self.sums().end
    }

    /// The row of the minimum.
    pub fn min(self) -> usize {
        self.count() + 1
    }

    /// The rows from which the standard deviation comes.
    pub fn spread(self) -> Range<usize> {
        let rows = if self.element.is_float() {
            4
        } else {
            self.element.size().div_ceil(2)
        };
        self.min() + 1..self.min() + 1 + rows
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        if self.moments {
            self.spread().end
        } else {
            self.sums().end
        }
    }

    /// The lowest and the highest value of an integer type, which the extrema are measured from.
    pub(super) fn ends(self) -> [i128; 2] {
        with_element!(self.element, T in integers => [T::MIN.into(), T::MAX.into()], else [0; 2])
    }
}

/// Which values reach the totals. Each number is a value of the frames' type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// The least value that counts. It is above `high` if none does.
    pub low: Number,
    /// The greatest value that counts.
    pub high: Number,
    /// The greatest value that may be the maximum. It is `high` if any value counts.
    pub cap: Number,
    /// A value that neither counts nor may be the maximum.
    pub no_data: Option<Number>,
    /// 1 if `cap` is below an integer type's highest value, and otherwise 0. It is added to the
    /// maximum, which tells a pixel that has none from one whose maximum is the type's lowest.
    pub max_offset: u32,
}

impl Limits {
    pub(super) fn new(valid: &Valid, element: ElementType) -> Result<Self> {
        let greatest = with_element!(element, T => Number::from(T::LIMITS[1]));
        let [low, high] = valid.ends(element)?;
        let [_, cap] = Valid {
            min: None,
            ..*valid
        }
        .ends(element)?;
        let no_data = valid.no_data.and_then(
            |value| with_element!(element, T => value.to_element::<T>().ok().map(Number::from)),
        );
        Ok(Self {
            low,
            high,
            cap,
            no_data,
            max_offset: u32::from(!element.is_float() && cap != greatest),
        })
    }
}

/// What a float total is multiplied by when its scale falls: 2⁻⁶⁰⁰.
pub(super) const SCALE_STEP: f64 = power_of_two(-600);

/// The scale after it has fallen so many times.
#[inline(always)]
pub(super) fn scale(falls: u64) -> f64 {
    match falls {
        0 => power_of_two(600),
        1 => 1.0,
        _ => SCALE_STEP,
    }
}

/// How often the scale must have fallen for a value.
#[inline(always)]
pub(super) fn falls_for(value: f64) -> u64 {
    u64::from(value.abs() >= power_of_two(-300)) + u64::from(value.abs() >= power_of_two(300))
}

/// Brings D and Q from one scale to another that has fallen at least as often.
#[inline(always)]
pub(super) fn rescale(mut deviations: f64, mut squares: f64, from: u64, to: u64) -> (f64, f64) {
    for fall in 0..2 {
        let factor = if from <= fall && fall < to {
            SCALE_STEP
        } else {
            1.0
        };
        (deviations, squares) = (deviations * factor, squares * factor * factor);
    }
    (deviations, squares)
}
