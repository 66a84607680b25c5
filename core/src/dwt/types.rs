//! Which pixels become which coefficients, for every interface.

use super::wavelet::Wavelet;
use crate::ElementType::{self, F32, F64, I16, I32};
use crate::Result;
use crate::error::ensure;

impl Wavelet {
    /// The usual type for the coefficients of an array.
    ///
    /// An integer wavelet gives `i32`, and refuses floats. A float wavelet gives `f32` if that holds
    /// every value of the pixels' type, and otherwise `f64`.
    ///
    /// ```
    /// use isokern_core::{ElementType, dwt::Wavelet};
    ///
    /// assert_eq!(Wavelet::CDF97.coefficient_type(ElementType::U8)?, ElementType::F32);
    /// assert_eq!(Wavelet::CDF97.coefficient_type(ElementType::I32)?, ElementType::F64);
    /// assert!(Wavelet::CDF53.coefficient_type(ElementType::F32).is_err());
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn coefficient_type(&self, pixels: ElementType) -> Result<ElementType> {
        if !self.is_integer() {
            let is_narrow = pixels.size() <= 2 || pixels == F32;
            return Ok(if is_narrow { F32 } else { F64 });
        }
        ensure!(
            !pixels.is_float(),
            "an integer wavelet takes integer pixels, not {pixels}{}",
            self.advice()
        );
        Ok(I32)
    }

    /// Checks that the wavelet works in a type.
    pub(super) fn check_coefficients(&self, coefficients: ElementType) -> Result<()> {
        let (kind, [usual, other]) = match self.is_integer() {
            true => ("an integer", [I32, I16]),
            false => ("a float", [F32, F64]),
        };
        let advice = if coefficients.is_float() {
            self.advice()
        } else {
            ""
        };
        ensure!(
            [usual, other].contains(&coefficients),
            "{kind} wavelet has {usual} or {other} coefficients, not {coefficients}{advice}"
        );
        Ok(())
    }

    /// Checks that the wavelet can turn `pixels` into `coefficients`.
    pub(super) fn check_pixels(
        &self,
        pixels: ElementType,
        coefficients: ElementType,
    ) -> Result<()> {
        self.coefficient_type(pixels)?;
        self.check_coefficients(coefficients)?;
        ensure!(
            coefficients != I16 || pixels == I16 || pixels.size() == 1,
            "{pixels} pixels do not widen to {coefficients} coefficients"
        );
        Ok(())
    }

    pub(super) fn is_integer(&self) -> bool {
        matches!(self, Self::Integer { .. })
    }

    pub(super) fn is_periodic(&self) -> bool {
        matches!(self, Self::Float { steps, .. } if steps.distances().is_some())
    }

    /// Names the float wavelet that stands in for a built-in integer one.
    pub(super) fn advice(&self) -> &'static str {
        match self {
            _ if *self == Self::HAAR => ": db1 is Haar's wavelet for floats",
            _ if *self == Self::CDF53 => ": bior2.2 is CDF 5/3 for floats",
            _ => "",
        }
    }
}
