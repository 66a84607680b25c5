//! Wavelets as data, and the ones that have names.

use std::borrow::Cow;
use std::str::FromStr;

use super::families::{FAMILIES, Family};
use super::lifting::{Direction, Lifting, MAX_REACH, Stencil};
use super::step::{FloatSteps, FloatUpdate, IntegerUpdate, Step, Taps};
use crate::error::ensure;
use crate::{Error, Result};

/// The most steps that a wavelet may have. A step with many [`Taps`] counts once for every two.
pub const MAX_STEPS: usize = 16;

/// A list of lifting steps. One engine runs yours and the built-in ones, whose
/// [`names`](Self::names) parse with [`str::parse`].
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::dwt::{DwtOptions, FloatUpdate, Step, Wavelet};
///
/// // CDF 5/3 without its rounding: a straight line leaves nothing in the high band.
/// let steps = vec![
///     Step::odd(FloatUpdate::Symmetric(-0.5)),
///     Step::even(FloatUpdate::Symmetric(0.25)),
/// ];
/// let linear = Wavelet::float(steps, [1.0, 1.0], [1.0, 1.0]);
/// let line = [0.0f32, 0.5, 1.0, 1.5, 2.0];
/// let coefficients = device.dwt::<f32, _>(&line, &linear, &DwtOptions::default())?;
/// assert_eq!(coefficients.to_vec()?, [0.0, 1.0, 2.0, 0.0, 0.0]);
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Wavelet {
    /// An exactly reversible wavelet with mirrored edges, for `i16` and `i32` coefficients.
    Integer {
        /// The steps of the forward transform, in order.
        steps: Cow<'static, [Step<IntegerUpdate>]>,
    },
    /// A wavelet with mirrored or periodic edges, for `f32` and `f64` coefficients.
    Float {
        /// The steps of the forward transform, in order.
        steps: FloatSteps,
        /// What the forward transform finally multiplies the low and the high band by.
        forward: [f64; 2],
        /// What the inverse first multiplies them by: usually the reciprocals.
        inverse: [f64; 2],
    },
}

/// The gain of CDF 9/7.
const K: f64 = 1.230174104914001;

impl Wavelet {
    /// CDF 5/3, the reversible wavelet of JPEG 2000.
    pub const CDF53: Self = Self::Integer {
        steps: Cow::Borrowed(&[
            Step::odd(IntegerUpdate::subtract(1, 1, 0, 1)),
            Step::even(IntegerUpdate::add(1, 1, 2, 2)),
        ]),
    };

    /// CDF 9/7, the irreversible wavelet of JPEG 2000. Its low band keeps the image's mean.
    pub const CDF97: Self = Self::Float {
        steps: FloatSteps::mirrored(&[
            Step::odd(FloatUpdate::Symmetric(-1.586134342059924)),
            Step::even(FloatUpdate::Symmetric(-0.052980118572961)),
            Step::odd(FloatUpdate::Symmetric(0.882911075530934)),
            Step::even(FloatUpdate::Symmetric(0.443506852043971)),
        ]),
        forward: [1.0 / K, K],
        inverse: [K, 1.0 / K],
    };

    /// The integer Haar wavelet: the floored mean and the difference of each pair.
    pub const HAAR: Self = Self::Integer {
        steps: Cow::Borrowed(&[
            Step::odd(IntegerUpdate::subtract(1, 0, 0, 0)),
            Step::even(IntegerUpdate::add(0, 1, 0, 1)),
        ]),
    };

    /// Defines an integer wavelet by its forward steps.
    pub fn integer(steps: Vec<Step<IntegerUpdate>>) -> Self {
        let steps = steps.into();
        Self::Integer { steps }
    }

    /// Defines a float wavelet with mirrored edges by its forward steps, and its `[low, high]` gains
    /// in each direction.
    pub fn float(steps: Vec<Step<FloatUpdate>>, forward: [f64; 2], inverse: [f64; 2]) -> Self {
        Self::Float {
            steps: steps.into(),
            forward,
            inverse,
        }
    }

    /// Defines a float wavelet with periodic edges, whose steps may reach further than a neighbour,
    /// by its forward steps and `[low, high]` gains.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::dwt::{DwtOptions, Step, Taps, Wavelet};
    ///
    /// // Predicts each odd sample by the cubic through four even ones.
    /// let predict = Taps::new(-3, [0.0625, -0.5625, -0.5625, 0.0625]);
    /// let cubic = Wavelet::periodic(vec![Step::odd(predict)], [1.0, 1.0]);
    /// let line = [0.0f32, 1.0, 4.0, 9.0, 16.0, 25.0, 36.0, 49.0];
    /// let coefficients = device.dwt::<f32, _>(&line, &cubic, &DwtOptions::default())?;
    /// assert_eq!(coefficients.to_vec()?[5], 0.0);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn periodic(steps: Vec<Step<Taps>>, gains: [f64; 2]) -> Self {
        Self::Float {
            steps: FloatSteps::periodic(&steps),
            forward: gains,
            inverse: gains.map(f64::recip),
        }
    }

    /// The names of the built-in wavelets: `cdf53`, `cdf97` and `haar`, and then PyWavelets'.
    pub fn names() -> impl Iterator<Item = &'static str> {
        let families = FAMILIES.iter().map(|family| family.name);
        MIRRORED.iter().map(|(name, _)| *name).chain(families)
    }

    /// The steps that one direction runs, and where each of them reads.
    pub(super) fn directed(&self, direction: Direction) -> (Lifting, Stencil) {
        match self {
            Self::Integer { steps } => {
                let (steps, stencil) = direction.order(steps, None);
                (Lifting::Integer { steps }, stencil)
            }
            Self::Float {
                steps,
                forward,
                inverse,
            } => {
                let (steps, stencil) = direction.order(steps, steps.distances());
                let gains = if direction == Direction::Forward {
                    *forward
                } else {
                    *inverse
                };
                (Lifting::Float { steps, gains }, stencil)
            }
        }
    }

    /// Checks that the wavelet is well formed.
    pub(super) fn check(&self) -> Result<()> {
        if let Self::Float { steps, .. } = self {
            for distance in steps.distances().unwrap_or_default().as_flattened() {
                ensure!(
                    distance % 2 != 0 && distance.unsigned_abs() <= MAX_REACH,
                    "the wavelet has a tap at distance {distance}, but distances are odd and at most {MAX_REACH}"
                );
            }
        }
        for direction in [Direction::Forward, Direction::Inverse] {
            let (lifting, stencil) = self.directed(direction);
            lifting.check()?;
            let (count, reach) = (stencil.steps.len(), stencil.reach());
            ensure!(
                count <= MAX_STEPS,
                "the wavelet has {count} steps, but the limit is {MAX_STEPS}"
            );
            ensure!(
                reach <= MAX_REACH,
                "the wavelet's steps together reach {reach} samples, but the limit is {MAX_REACH}"
            );
        }
        Ok(())
    }
}

static MIRRORED: [(&str, Wavelet); 3] = [
    ("cdf53", Wavelet::CDF53),
    ("cdf97", Wavelet::CDF97),
    ("haar", Wavelet::HAAR),
];

impl From<&Family> for Wavelet {
    fn from(family: &Family) -> Self {
        let steps = family.steps.iter().map(|&(target, first, weights)| {
            let update = Taps::new(first, weights);
            Step { target, update }
        });
        Self::periodic(steps.collect(), family.gains)
    }
}

/// Reads one of the [`names`](Wavelet::names), in any letter case.
impl FromStr for Wavelet {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named = |known: &str| known.eq_ignore_ascii_case(name);
        let mirrored = MIRRORED.iter().find(|(known, _)| is_named(known));
        let family = || FAMILIES.iter().find(|family| is_named(family.name));
        let found = mirrored.map(|(_, wavelet)| wavelet.clone());
        found.or_else(|| family().map(Self::from)).ok_or_else(|| {
            let known = Self::names().collect::<Vec<_>>().join(", ");
            Error::Invalid(format!("unknown wavelet {name:?}: choose one of {known}"))
        })
    }
}
