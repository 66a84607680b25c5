//! Wavelets as data, and the three that are built in.

use std::borrow::Cow;
use std::ops::Neg;
use std::str::FromStr;

use super::Parity;
use crate::ElementType::{self, F32, F64, I16, I32, U8, U16};
use crate::error::ensure;
use crate::{Error, Result};

/// The most steps that a wavelet may have.
pub const MAX_STEPS: usize = 16;

/// A list of lifting steps. Every backend runs any wavelet, with the engine that runs the built-in
/// ones. Their names, `cdf53`, `cdf97` and `haar`, parse with [`str::parse`].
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
    /// An exactly reversible wavelet, for `i16` and `i32` coefficients.
    Integer {
        /// The steps of the forward transform, in order.
        steps: Cow<'static, [Step<IntegerUpdate>]>,
    },
    /// A wavelet for `f32` and `f64` coefficients.
    Float {
        /// The steps of the forward transform, in order.
        steps: Cow<'static, [Step<FloatUpdate>]>,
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
        steps: Cow::Borrowed(&[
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

    /// Defines a float wavelet by its forward steps, and its `[low, high]` gains in each direction.
    pub fn float(steps: Vec<Step<FloatUpdate>>, forward: [f64; 2], inverse: [f64; 2]) -> Self {
        Self::Float {
            steps: steps.into(),
            forward,
            inverse,
        }
    }

    /// The usual type for the coefficients of an image: `i32` or `f32` for `u8` and `u16` pixels,
    /// and otherwise the pixels' own. It is an error if the wavelet does not suit the pixels.
    ///
    /// ```
    /// use isokern_core::{ElementType, dwt::Wavelet};
    ///
    /// assert_eq!(Wavelet::CDF97.coefficient_type(ElementType::U8)?, ElementType::F32);
    /// assert!(Wavelet::CDF97.coefficient_type(ElementType::I32).is_err());
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn coefficient_type(&self, pixels: ElementType) -> Result<ElementType> {
        let (kind, [usual, other]) = self.kind();
        match pixels {
            U8 | U16 => Ok(usual),
            _ if [usual, other].contains(&pixels) => Ok(pixels),
            _ => Err(Error::Invalid(format!(
                "{kind} wavelet takes u8, u16, {usual} or {other} pixels, not {pixels}"
            ))),
        }
    }

    /// Checks that the wavelet is well formed, and can turn `pixels` into `coefficients`.
    pub(super) fn check(&self, pixels: ElementType, coefficients: ElementType) -> Result<()> {
        let (kind, [usual, other]) = self.kind();
        ensure!(
            [usual, other].contains(&coefficients),
            "{kind} wavelet has {usual} or {other} coefficients, not {coefficients}"
        );
        self.coefficient_type(pixels)?;
        ensure!(
            pixels == coefficients || (!pixels.is_signed() && pixels.size() < coefficients.size()),
            "{pixels} pixels do not widen to {coefficients} coefficients"
        );
        let count = match self {
            Self::Integer { steps } => {
                steps.iter().try_for_each(|step| step.update.check())?;
                steps.len()
            }
            Self::Float {
                steps,
                forward,
                inverse,
            } => {
                let weights = steps.iter().flat_map(|step| step.update.weights());
                for factor in weights.chain(*forward).chain(*inverse) {
                    ensure!(
                        factor.abs() <= f32::MAX.into(),
                        "the wavelet has a weight or gain of {factor:e}, which is not a finite f32"
                    );
                }
                steps.len()
            }
        };
        ensure!(
            count <= MAX_STEPS,
            "the wavelet has {count} steps, but the limit is {MAX_STEPS}"
        );
        Ok(())
    }

    /// What messages call the wavelet, and the types of its coefficients, the usual one first.
    fn kind(&self) -> (&'static str, [ElementType; 2]) {
        match self {
            Self::Integer { .. } => ("an integer", [I32, I16]),
            Self::Float { .. } => ("a float", [F32, F64]),
        }
    }
}

/// Reads `cdf53`, `cdf97` or `haar`, in any letter case.
impl FromStr for Wavelet {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "cdf53" => Ok(Self::CDF53),
            "cdf97" => Ok(Self::CDF97),
            "haar" => Ok(Self::HAAR),
            _ => Err(Error::Invalid(format!(
                "unknown wavelet {name:?}: choose cdf53, cdf97 or haar"
            ))),
        }
    }
}

/// Updates every even or every odd sample of a line from its two neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step<U> {
    /// The samples that change.
    pub target: Parity,
    /// How: an [`IntegerUpdate`] or a [`FloatUpdate`].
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

    fn check(self) -> Result<()> {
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
