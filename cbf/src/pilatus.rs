//! The `# Key value unit` lines that Pilatus and Eiger detectors write.

/// The values of the Pilatus keys in a [`Header`](crate::Header). A key that is missing, or whose
/// value is not a number, is `None`.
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
        let one = |key| values(key).find_map(numbers).map(|[number]| number);
        let two = |key| values(key).find_map(numbers);
        Self {
            detector: values("Detector").next().map(str::to_owned),
            pixel_size: two("Pixel_size"),
            exposure_time: one("Exposure_time"),
            exposure_period: one("Exposure_period"),
            count_cutoff: one("Count_cutoff"),
            wavelength: one("Wavelength"),
            detector_distance: one("Detector_distance"),
            beam_xy: two("Beam_xy"),
            flux: one("Flux"),
            start_angle: one("Start_angle"),
            angle_increment: one("Angle_increment"),
            detector_2theta: one("Detector_2theta"),
            alpha: one("Alpha"),
            kappa: one("Kappa"),
            phi: one("Phi"),
            chi: one("Chi"),
            omega: one("Omega"),
        }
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

/// The numbers among a value's words, if there are exactly `N`. Millimetres become metres.
fn numbers<const N: usize>(value: &str) -> Option<[f64; N]> {
    let words = || value.split([' ', '\t', '(', ')', ',']);
    let in_millimetres = words().any(|word| word == "mm");
    let numbers: Vec<f64> = (words().filter_map(|word| word.parse().ok()))
        .map(|number: f64| {
            if in_millimetres {
                number / 1000.0
            } else {
                number
            }
        })
        .collect();
    numbers.try_into().ok()
}
