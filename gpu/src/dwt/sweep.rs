//! Describes a sweep to a kernel, as the `Sweep` of `tile.cl`.

use isokern_core::dwt::{Line, Region, Rule, Sweep};

use super::tile::Kernel;

/// The rules of shrinking under their names in `inverse.cl`. Their numbers start at 1.
pub(super) const RULES: [(Rule, &str); 3] = [
    (Rule::Soft, "SOFT"),
    (Rule::Hard, "HARD"),
    (Rule::Magnitude, "MAGNITUDE"),
];

/// The `[ll, hl, lh, hh]` bands of a sweep.
///
/// A kernel always deals even and odd samples to two bands. Along an axis that is not lifted, those
/// are made of every second sample of the sweep's one band.
pub(super) fn bands(sweep: &Sweep, kernel: Kernel) -> [Region; 4] {
    [[0, 0], [0, 1], [1, 0], [1, 1]].map(|halves| {
        let is_lifted = [sweep.y, sweep.x].map(|line| matches!(line, Line::Lifted(_)));
        let [y, x] = [0, 1].map(|axis| if is_lifted[axis] { halves[axis] } else { 0 });
        let mut band = sweep.bands[y][x].clone();
        for (axis, stride) in band.strides[2..4].iter_mut().enumerate() {
            if !is_lifted[axis] && (axis, kernel) != (0, Kernel::Row) {
                band.start += halves[axis] * stride.unsigned_abs();
                *stride *= 2;
            }
        }
        band
    })
}

/// The struct's fields, which are all `i64`.
pub(super) fn fields(sweep: &Sweep, bands: &[Region; 4], rule: Option<Rule>) -> Vec<i64> {
    let [_, inner, height, width, channels] = sweep.image.shape;
    let mut fields = Vec::new();
    for region in [&sweep.image].into_iter().chain(bands) {
        fields.push(region.start);
        fields.extend(region.strides.map(isize::cast_unsigned));
    }
    for (line, len) in [(sweep.y, height), (sweep.x, width)] {
        fields.extend(match line {
            Line::Lifted(extent) => [len, extent.parity(0) as usize, 1],
            Line::Scaled(_) => [len, 0, 0],
        });
    }
    let rule = RULES.iter().position(|&(known, _)| Some(known) == rule);
    fields.extend([inner, channels, rule.map_or(0, |index| index + 1), 0]);
    fields.extend(sweep.threshold_strides);
    let thresholds = bands
        .iter()
        .map(|band| band.threshold.map_or(-1, |first| first as i64));
    fields
        .into_iter()
        .map(|field| field as i64)
        .chain(thresholds)
        .collect()
}

/// The low and the high gain along y, and then along x.
pub(super) fn gains(sweep: &Sweep, wavelet: [f64; 2]) -> Vec<f64> {
    let of_line = |line| match line {
        Line::Lifted(_) => wavelet,
        Line::Scaled(gain) => [gain; 2],
    };
    [sweep.y, sweep.x].map(of_line).concat()
}
