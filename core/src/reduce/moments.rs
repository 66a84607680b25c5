//! The sums from which a mean and a standard deviation come.

use std::ops::{Add, Mul, Sub};

use ethnum::U256;

use super::{Merge, Number, Numeric};

/// The [moments](super#moments) of part of a sequence. `f16` elements give `F32`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant is named after its type")]
pub enum Moments {
    Integer(ExactMoments),
    F32(FloatMoments<f32>),
    F64(FloatMoments<f64>),
}

/// The moments of integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExactMoments {
    /// How many elements count.
    pub count: u64,
    /// Their sum.
    pub sum: i128,
    /// The sum of their squares, as `squares[0] + squares[1] × 2⁶⁴`. Adding up the low and the high
    /// 64 bits of each square gives this form.
    pub squares: [u128; 2],
}

/// The moments of floats, about their [`centre`](Self::centre).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatMoments<F> {
    /// How many elements count: n.
    pub count: u64,
    /// Their sum.
    pub sum: F,
    /// The sum of their distances from the centre: D.
    pub deviations: F,
    /// The sum of the squares of those distances: Q.
    pub squares: F,
}

/// A type in which floats add: `f32` or `f64`.
pub trait Float:
    Numeric + From<f32> + Into<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// The nearest value.
    fn from_count(count: u64) -> Self;
}

impl Float for f32 {
    #[inline]
    fn from_count(count: u64) -> Self {
        count as Self
    }
}

impl Float for f64 {
    #[inline]
    fn from_count(count: u64) -> Self {
        count as Self
    }
}

impl Moments {
    /// How many elements count.
    pub fn count(&self) -> u64 {
        match self {
            Self::Integer(moments) => moments.count,
            Self::F32(moments) => moments.count,
            Self::F64(moments) => moments.count,
        }
    }

    /// Their sum.
    pub fn sum(&self) -> Number {
        match self {
            Self::Integer(moments) => moments.sum.into(),
            Self::F32(moments) => moments.sum.into(),
            Self::F64(moments) => moments.sum.into(),
        }
    }

    /// The population variance and standard deviation.
    pub(super) fn var_and_std(&self) -> (f64, f64) {
        let var = match self {
            Self::Integer(moments) => return moments.var_and_std(),
            Self::F32(moments) => moments.var(),
            Self::F64(moments) => moments.var(),
        };
        (var, var.sqrt())
    }
}

impl ExactMoments {
    fn var_and_std(&self) -> (f64, f64) {
        let [low, high] = self.squares.map(U256::new);
        let sum = U256::new(self.sum.unsigned_abs());
        let spread = (low + (high << 64u32))
            .wrapping_mul(self.count.into())
            .wrapping_sub(sum * sum);
        let (spread, count) = (spread.as_f64(), self.count as f64);
        (spread / (count * count), spread.sqrt() / count)
    }
}

impl<F: Float> FloatMoments<F> {
    /// The centre of `count` elements that add up to `sum`: their mean, to a few rounding errors.
    #[inline]
    pub fn centre(count: u64, sum: F) -> F {
        const ONE: u64 = 1 << 63;
        sum * (F::from_count(ONE / count.max(1)) * F::from(1.0 / ONE as f32))
    }

    /// D and Q about another centre.
    fn about(&self, centre: F) -> (F, F) {
        let shift = Self::centre(self.count, self.sum) - centre;
        let deviations = self.deviations + F::from_count(self.count) * shift;
        (
            deviations,
            self.squares + shift * (self.deviations + deviations),
        )
    }

    /// Not finite if anything overflowed.
    fn var(&self) -> f64 {
        let [deviations, squares]: [f64; 2] = [self.deviations, self.squares].map(F::into);
        let count = self.count as f64;
        let spread = squares - deviations * deviations / count;
        if spread < 0.0 && spread.is_finite() {
            0.0
        } else {
            spread / count
        }
    }
}

impl Merge for Moments {
    #[inline]
    fn merge(self, later: Self) -> Self {
        match (self, later) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(a.merge(b)),
            (Self::F32(a), Self::F32(b)) => Self::F32(a.merge(b)),
            (Self::F64(a), Self::F64(b)) => Self::F64(a.merge(b)),
            _ => panic!("the parts of one sequence have moments of one type"),
        }
    }
}

impl Merge for ExactMoments {
    #[inline]
    fn merge(self, later: Self) -> Self {
        Self {
            count: self.count + later.count,
            sum: self.sum + later.sum,
            squares: [0, 1].map(|half| self.squares[half] + later.squares[half]),
        }
    }
}

impl<F: Float> Merge for FloatMoments<F> {
    fn merge(self, later: Self) -> Self {
        match (self.count, later.count) {
            (_, 0) => return self,
            (0, _) => return later,
            _ => {}
        }
        let (count, sum) = (self.count + later.count, self.sum + later.sum);
        let centre = Self::centre(count, sum);
        let (a, b) = (self.about(centre), later.about(centre));
        Self {
            count,
            sum,
            deviations: a.0 + b.0,
            squares: a.1 + b.1,
        }
    }
}
