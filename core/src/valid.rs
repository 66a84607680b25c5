//! Which of a file's pixels are measurements.
//!
//! Detectors and geographic rasters mark gaps and bad pixels with special values. [`Valid::of`]
//! turns what a file says about itself into the default range of every interface.
//!
//! | The file says | Not valid |
//! | --- | --- |
//! | A Pilatus or an Eiger | Negative values |
//! | An Eiger, unsigned | The type's largest value |
//! | A no-data value, such as `_array_intensities.undefined_value` or TIFF tag 42113 | That value |
//! | None of these | Nothing |
//!
//! ```
//! use isokern_core::ElementType;
//! use isokern_core::valid::{Detector, Valid};
//!
//! let valid = Valid::of(Detector::named("Dectris EIGER2 Si 9M"), None, ElementType::U16);
//! assert_eq!(valid.max, Some(65534.into()));
//! ```

use isokern_host::in_standard_float_mode;

use crate::reduce::{Number, Numeric, StatsOptions};
use crate::{ElementType, Result, with_element};

/// A family of detectors that marks its gaps and bad pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detector {
    /// Dectris's Pilatus.
    Pilatus,
    /// Dectris's Eiger.
    Eiger,
}

impl Detector {
    /// The family that some text names, in any letter case: a header's `Detector` line, a TIFF's
    /// Model or Software, or the description of an `NXdetector`. The name must start a word.
    pub fn named(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let names = |name| {
            let starts_word = |at: usize| !text[..at].ends_with(char::is_alphabetic);
            text.match_indices::<&str>(name)
                .any(|(at, _)| starts_word(at))
        };
        if names("eiger") {
            Some(Self::Eiger)
        } else {
            // TVX is the program that writes a Pilatus's TIFF files.
            (names("pilatus") || names("tvx tiff")).then_some(Self::Pilatus)
        }
    }
}

/// The values that count: those from `min` to `max`, other than `no_data`. By default, all.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Valid {
    /// The least value that counts.
    pub min: Option<Number>,
    /// The greatest value that counts.
    pub max: Option<Number>,
    /// A value of the element type that does not count although it is inside the range.
    pub no_data: Option<Number>,
}

impl Valid {
    /// The valid values of an array of `element`, given its file's detector and no-data value.
    ///
    /// An integer no-data value at an end of the range shortens the range. One that is outside it,
    /// or that the type cannot hold, changes nothing.
    pub fn of(detector: Option<Detector>, no_data: Option<Number>, element: ElementType) -> Self {
        in_standard_float_mode(|| {
            let (limits, no_data) = with_element!(element, T => (
                T::LIMITS.map(Into::<Number>::into),
                no_data.and_then(|value| Some(value.to_element::<T>().ok()?.into())),
            ));
            let mut valid = Self {
                min: detector.map(|_| Number::Integer(0)),
                ..Self::default()
            };
            let [Number::Integer(least), Number::Integer(greatest)] = limits else {
                let lowest = valid.min.map_or(f64::NEG_INFINITY, Number::to_f64);
                valid.no_data = no_data.filter(|value: &Number| value.to_f64() >= lowest);
                return valid;
            };
            let low = if detector.is_some() { 0 } else { least };
            let mut high = greatest;
            if detector == Some(Detector::Eiger) && !element.is_signed() {
                high -= 1;
                valid.max = Some(high.into());
            }
            match no_data {
                Some(Number::Integer(value)) if value == low => valid.min = Some((low + 1).into()),
                Some(Number::Integer(value)) if value == high => {
                    valid.max = Some((high - 1).into());
                }
                Some(Number::Integer(value)) if low < value && value < high => {
                    valid.no_data = no_data;
                }
                _ => {}
            }
            valid
        })
    }

    /// The least and the greatest valid value of a type. If none is valid, the first is the greater.
    pub fn ends(self, element: ElementType) -> Result<[Number; 2]> {
        let [least, greatest] = with_element!(element, T => T::LIMITS.map(Number::from));
        let ends = StatsOptions::from(self).valid_ends(element)?;
        Ok(ends.unwrap_or([greatest, least]))
    }

    /// Puts the ends that a user gave in place of the file's. From −∞ to ∞ means every value, the
    /// no-data value too.
    pub fn with_range(self, min: Option<Number>, max: Option<Number>) -> Self {
        let ends = [min, max].map(|end| end.map(Number::to_f64));
        let everything = ends == [Some(f64::NEG_INFINITY), Some(f64::INFINITY)];
        Self {
            min: min.or(self.min),
            max: max.or(self.max),
            no_data: self.no_data.filter(|_| !everything),
        }
    }
}

/// Counts only the valid elements.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::{ndarray::array, reduce::StatsOptions, valid::Valid};
///
/// let valid = Valid { min: Some(0.into()), max: None, no_data: Some(9.into()) };
/// let options = StatsOptions::from(valid).include(&[1, 1, 0]);
/// assert_eq!(device.stats(&array![[-1, 9, 5], [2, 4, 5]], &options)?.sum, 6i64);
/// # Ok::<(), isokern_core::Error>(())
/// ```
impl From<Valid> for StatsOptions<'_> {
    fn from(valid: Valid) -> Self {
        Self {
            include: None,
            min_valid: valid.min,
            max_valid: valid.max,
            no_data: valid.no_data,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Detector::{Eiger, Pilatus};
    use super::*;
    use ElementType::{F32, I16, I32, U8, U16, U64};

    #[test]
    fn a_detectors_name_starts_a_word() {
        for (text, expected) in [
            ("Geiger-mode APD", None),
            ("Zeiger 2", None),
            ("Geiger tube beside a PILATUS3 6M", Some(Pilatus)),
            ("EIGER2 Si 9M", Some(Eiger)),
            ("dectris_eiger1M", Some(Eiger)),
        ] {
            assert_eq!(Detector::named(text), expected, "{text}");
        }
    }

    #[test]
    fn integers_get_a_range_where_one_will_do() {
        let top = i128::from(u64::MAX);
        for (detector, no_data, element, expected) in [
            (None, None, I32, [None, None, None]),
            (Some(Pilatus), None, I32, [Some(0), None, None]),
            (Some(Pilatus), None, U16, [Some(0), None, None]),
            (Some(Eiger), None, I32, [Some(0), None, None]),
            (Some(Eiger), None, U64, [Some(0), Some(top - 1), None]),
            (Some(Eiger), Some(255), U8, [Some(0), Some(254), None]),
            (Some(Eiger), Some(254), U8, [Some(0), Some(253), None]),
            (Some(Pilatus), Some(-1), I32, [Some(0), None, None]),
            (None, Some(0), U8, [Some(1), None, None]),
            (None, Some(-32768), I16, [Some(-32767), None, None]),
            (None, Some(-7), I32, [None, None, Some(-7)]),
            (None, Some(-7), U8, [None, None, None]),
        ] {
            let valid = Valid::of(detector, no_data.map(Number::Integer), element);
            assert_eq!(
                [valid.min, valid.max, valid.no_data],
                expected.map(|value| value.map(Number::Integer)),
                "{detector:?} {no_data:?} {element}"
            );
        }
    }

    #[test]
    fn a_float_no_data_value_is_rounded_to_the_element_type() {
        let no_data = |value: f64| Valid::of(None, Some(value.into()), F32).no_data;
        assert_eq!(no_data(-9999.9), Some(Number::F32(-9999.9)));
        assert_eq!(no_data(-3.40282347e38), Some(Number::F32(f32::MIN)));
        assert_eq!([no_data(f64::NAN), no_data(1e300)], [None, None]);
    }

    #[test]
    fn only_an_unlimited_range_counts_the_no_data_value() {
        let valid = Valid::of(Some(Eiger), Some(7.into()), U8);
        let [low, high] = [f64::NEG_INFINITY, f64::INFINITY].map(|end| Some(end.into()));
        assert_eq!(valid.with_range(low, None), Valid { min: low, ..valid });
        assert_eq!(valid.with_range(low, high).no_data, None);
    }
}
