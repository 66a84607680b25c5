//! The `# Key value unit` lines that Pilatus and Eiger detectors write.

use isokern_host::in_standard_float_mode;

/// The spellings of a kind of unit. A value in one is `value * multiplier / divisor` in the field's
/// own: dividing by a power of ten, unlike multiplying by its reciprocal, rounds once.
type Units = &'static [(&'static [&'static str], f64, f64)];

const SECONDS: Units = &[
    (&["s", "sec", "secs", "second", "seconds"], 1.0, 1.0),
    (&["ms", "msec"], 1.0, 1e3),
    (&["us", "usec", "µs", "μs"], 1.0, 1e6),
    (&["ns", "nsec"], 1.0, 1e9),
    (&["min"], 60.0, 1.0),
];
const METRES: Units = &[
    (&["m", "meter", "meters", "metre", "metres"], 1.0, 1.0),
    (&["cm"], 1.0, 1e2),
    (&["mm"], 1.0, 1e3),
    (&["um", "µm", "μm", "micron", "microns"], 1.0, 1e6),
    (&["nm"], 1.0, 1e9),
];
/// The last spelling of the first is a Latin-1 `Å`, read as UTF-8.
const ANGSTROMS: Units = &[
    (
        &["a", "å", "ang", "angstrom", "angstroms", "\u{fffd}"],
        1.0,
        1.0,
    ),
    (&["pm"], 1.0, 1e2),
    (&["nm"], 10.0, 1.0),
    (&["m"], 1e10, 1.0),
];
const DEGREES: Units = &[
    (&["deg", "degree", "degrees", "°", "\u{fffd}"], 1.0, 1.0),
    (&["mdeg"], 1.0, 1e3),
    (&["rad"], 180.0, std::f64::consts::PI),
    (&["mrad"], 0.18, std::f64::consts::PI),
];
const PIXELS: Units = &[(&["pixel", "pixels", "pix", "px"], 1.0, 1.0)];
/// For a value that is taken as it is, whatever follows it.
const ANY: Units = &[];

/// The values of the Pilatus keys in a [`Header`](crate::Header). Each is converted from the
/// file's unit. A key that is missing, whose value is not a number or whose unit is unknown is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Pilatus {
    /// The detector's model and serial number.
    pub detector: Option<String>,
    /// A pixel's size along x and y, in metres.
    pub pixel_size: Option<[f64; 2]>,
    /// The exposure, in seconds.
    pub exposure_time: Option<f64>,
    /// The time from one frame to the next, in seconds.
    pub exposure_period: Option<f64>,
    /// The count at which a pixel saturates.
    pub count_cutoff: Option<f64>,
    /// The wavelength, in ångströms.
    pub wavelength: Option<f64>,
    /// The distance from the sample to the detector, in metres.
    pub detector_distance: Option<f64>,
    /// The beam centre's x and y, in pixels.
    pub beam_xy: Option<[f64; 2]>,
    /// The flux, in the beamline's own unit.
    pub flux: Option<f64>,
    /// The rotation at the start of the frame, in degrees.
    pub start_angle: Option<f64>,
    /// The rotation during the frame, in degrees.
    pub angle_increment: Option<f64>,
    /// The angle of the detector arm, in degrees.
    pub detector_2theta: Option<f64>,
    /// The goniometer's α, in degrees.
    pub alpha: Option<f64>,
    /// The goniometer's κ, in degrees.
    pub kappa: Option<f64>,
    /// The goniometer's φ, in degrees.
    pub phi: Option<f64>,
    /// The goniometer's χ, in degrees.
    pub chi: Option<f64>,
    /// The goniometer's ω, in degrees.
    pub omega: Option<f64>,
}

impl Pilatus {
    pub(crate) fn parse(text: &str) -> Self {
        let lines: Vec<_> = text.split(['\r', '\n']).filter_map(key_and_value).collect();
        let values = |wanted: &'static str| {
            let lines = lines
                .iter()
                .filter(|(key, _)| key.eq_ignore_ascii_case(wanted));
            lines.map(|&(_, value)| value)
        };
        let one = |key, units| Some(values(key).find_map(|text| numbers::<1>(text, units))?[0]);
        let two = |key, units| values(key).find_map(|text| numbers::<2>(text, units));
        let beam_in_metres = || {
            let ([x, y], [width, height]) = (two("Beam_xy", METRES)?, two("Pixel_size", METRES)?);
            Some([x / width, y / height])
        };
        in_standard_float_mode(|| Self {
            detector: values("Detector").next().map(str::to_owned),
            pixel_size: two("Pixel_size", METRES),
            exposure_time: one("Exposure_time", SECONDS),
            exposure_period: one("Exposure_period", SECONDS),
            count_cutoff: one("Count_cutoff", ANY),
            wavelength: one("Wavelength", ANGSTROMS),
            detector_distance: one("Detector_distance", METRES),
            beam_xy: two("Beam_xy", PIXELS).or_else(beam_in_metres),
            flux: one("Flux", ANY),
            start_angle: one("Start_angle", DEGREES),
            angle_increment: one("Angle_increment", DEGREES),
            detector_2theta: one("Detector_2theta", DEGREES),
            alpha: one("Alpha", DEGREES),
            kappa: one("Kappa", DEGREES),
            phi: one("Phi", DEGREES),
            chi: one("Chi", DEGREES),
            omega: one("Omega", DEGREES),
        })
    }
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    const SEPARATORS: [char; 4] = [' ', '\t', ':', '='];

    let line = line
        .trim_start_matches([' ', '\t', ';'])
        .strip_prefix('#')?;
    let (key, value) = line.trim().split_once(SEPARATORS)?;
    Some((key, value.trim_start_matches(SEPARATORS)))
}

/// The numbers of a value, if there are exactly `N`. A unit applies to those since the last unit,
/// as in `75 x 75 um`, and what follows it is a remark.
fn numbers<const N: usize>(value: &str, units: Units) -> Option<[f64; N]> {
    let (mut numbers, mut converted) = (Vec::new(), 0);
    for word in value.split([' ', '\t', '(', ')', '[', ']', ',']) {
        let (number, unit) = split_number(word);
        numbers.extend(number);
        let unit = unit.trim_end_matches('.').to_lowercase();
        if units.is_empty() || converted == numbers.len() || matches!(&*unit, "" | "x") {
            continue;
        }
        let (_, multiplier, divisor) = units.iter().find(|each| each.0.contains(&&*unit))?;
        for number in &mut numbers[converted..] {
            *number = *number * multiplier / divisor;
        }
        converted = numbers.len();
    }
    numbers.try_into().ok()
}

/// The number that starts a word such as `100ms`, and the rest.
fn split_number(word: &str) -> (Option<f64>, &str) {
    let digits = word.trim_end_matches(|char: char| !char.is_ascii_digit());
    match (word.parse(), digits.parse()) {
        (Ok(number), _) => (Some(number), ""),
        (_, Ok(number)) => (Some(number), &word[digits.len()..]),
        _ => (None, word),
    }
}
