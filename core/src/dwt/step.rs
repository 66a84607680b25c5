//! A lifting step, and the three kinds of update that it can make.

use std::borrow::Cow;
use std::ops::{Deref, Neg};

use super::layout::Parity;
use crate::Result;
use crate::error::ensure;

/// Updates every even or every odd sample of a line from samples of the other parity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step<U> {
    /// The samples that change.
    pub target: Parity,
    /// How: an [`IntegerUpdate`], a [`FloatUpdate`] or [`Taps`].
    pub update: U,
}

impl<U> Step<U> {
    /// A step on the samples that become the low band.
    pub const fn even(update: U) -> Self {
        let target = Parity::Even;
        Self { target, update }
    }

    /// A step on the samples that become the high band.
    pub const fn odd(update: U) -> Self {
        let target = Parity::Odd;
        Self { target, update }
    }
}

/// `x ±= (left · l + right · r + offset) >> shift`. Negating one gives the update that undoes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerUpdate {
    /// The `±`: 1 or −1.
    pub sign: i32,
    /// The weight of the neighbour before.
    pub left: i32,
    /// The weight of the neighbour after.
    pub right: i32,
    /// Added before the shift, to round.
    pub offset: i32,
    /// At most 31.
    pub shift: u32,
}

impl IntegerUpdate {
    /// `x += (left · l + right · r + offset) >> shift`
    pub const fn add(left: i32, right: i32, offset: i32, shift: u32) -> Self {
        Self {
            sign: 1,
            left,
            right,
            offset,
            shift,
        }
    }

    /// `x -= (left · l + right · r + offset) >> shift`
    pub const fn subtract(left: i32, right: i32, offset: i32, shift: u32) -> Self {
        Self {
            sign: -1,
            ..Self::add(left, right, offset, shift)
        }
    }

    pub(super) fn check(self) -> Result<()> {
        let Self { sign, shift, .. } = self;
        ensure!(
            matches!(sign, 1 | -1),
            "the wavelet has a step with sign {sign}, not 1 or -1"
        );
        ensure!(
            shift < i32::BITS,
            "the wavelet has a step that shifts by {shift}, but the limit is 31"
        );
        Ok(())
    }
}

impl Neg for IntegerUpdate {
    type Output = Self;

    fn neg(self) -> Self {
        let sign = self.sign.wrapping_neg();
        Self { sign, ..self }
    }
}

/// What a float step adds to a sample. Negating one gives the update that undoes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FloatUpdate {
    /// `x += c · (l + r)`
    Symmetric(f64),
    /// `x += left · l + right · r`
    Asymmetric {
        /// The weight of the neighbour before.
        left: f64,
        /// The weight of the neighbour after.
        right: f64,
    },
}

impl FloatUpdate {
    /// The weights of the neighbours before and after.
    #[inline]
    pub fn weights(self) -> [f64; 2] {
        match self {
            Self::Symmetric(weight) => [weight, weight],
            Self::Asymmetric { left, right } => [left, right],
        }
    }
}

impl Neg for FloatUpdate {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Symmetric(weight) => Self::Symmetric(-weight),
            Self::Asymmetric { left, right } => Self::Asymmetric {
                left: -left,
                right: -right,
            },
        }
    }
}

/// What a step of a periodic wavelet adds to sample `i`:
/// `weights[0] · x[i + first] + weights[1] · x[i + first + 2] + …`
#[derive(Clone, Debug, PartialEq)]
pub struct Taps {
    /// The distance to the first sample that is read: an odd number, and −1 for the one before.
    pub first: i32,
    /// The weights of that sample and of every second one after it.
    pub weights: Vec<f64>,
}

impl Taps {
    /// Weights for every second sample, from the one at the odd distance `first`.
    pub fn new(first: i32, weights: impl Into<Vec<f64>>) -> Self {
        let weights = weights.into();
        Self { first, weights }
    }
}

/// The steps of a float wavelet. It dereferences to their slice.
///
/// Those of a periodic wavelet have their [`Taps`] two at a time, and read `l` and `r` at their
/// [`distances`](Self::distances).
#[derive(Clone, Debug, PartialEq)]
pub struct FloatSteps {
    steps: Cow<'static, [Step<FloatUpdate>]>,
    distances: Option<Vec<[isize; 2]>>,
}

impl FloatSteps {
    /// Steps that read their neighbours, in a line that is mirrored at its ends.
    pub const fn mirrored(steps: &'static [Step<FloatUpdate>]) -> Self {
        Self {
            steps: Cow::Borrowed(steps),
            distances: None,
        }
    }

    pub(super) fn periodic(steps: &[Step<Taps>]) -> Self {
        let (mut pairs, mut distances) = (Vec::new(), Vec::new());
        for &Step {
            target,
            update: Taps { first, ref weights },
        } in steps
        {
            for (pair, first) in weights.chunks(2).zip((first as isize..).step_by(4)) {
                let (left, right) = (pair[0], pair.get(1).copied().unwrap_or(0.0));
                pairs.push(Step {
                    target,
                    update: FloatUpdate::Asymmetric { left, right },
                });
                distances.push([first, first + 2 * (pair.len() as isize - 1)]);
            }
        }
        Self {
            steps: pairs.into(),
            distances: Some(distances),
        }
    }

    /// For a periodic wavelet, how many samples further on each step's `l` and `r` lie. A step with
    /// one tap has its distance twice, and is `x + left · l`.
    pub fn distances(&self) -> Option<&[[isize; 2]]> {
        self.distances.as_deref()
    }

    /// The steps, to change them. A built-in wavelet's are copied first.
    pub fn to_mut(&mut self) -> &mut [Step<FloatUpdate>] {
        self.steps.to_mut()
    }
}

/// Mirrored steps.
impl From<Vec<Step<FloatUpdate>>> for FloatSteps {
    fn from(steps: Vec<Step<FloatUpdate>>) -> Self {
        Self {
            steps: steps.into(),
            distances: None,
        }
    }
}

impl Deref for FloatSteps {
    type Target = [Step<FloatUpdate>];

    fn deref(&self) -> &Self::Target {
        &self.steps
    }
}
