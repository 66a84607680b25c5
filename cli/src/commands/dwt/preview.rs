//! Draws wavelet coefficients, each band with its own contrast.

use anyhow::{Result, bail, ensure};
use isokern::dwt::{Band, DwtOptions};
use isokern::ndarray::{ArrayD, ArrayViewD, Axis, Slice};
use isokern::{AnyView, with_element};

/// The share of a band that may be clipped at each end, so that hot pixels do not flatten the rest.
const CLIPPED: f64 = 0.005;

/// A band's range is judged from at most this many places along each axis. Ranking all its values
/// would take longer than the transform.
const PLACES: usize = 512;

/// A picture of the coefficients' shape, without alpha. In the detail bands, zero is mid-grey.
pub fn draw(
    mut coefficients: AnyView<'_>,
    options: &DwtOptions,
    colour: bool,
) -> Result<ArrayD<u8>> {
    let shape = coefficients.shape().to_vec();
    ensure!(
        shape.len() <= 2 + usize::from(colour),
        "a preview shows one picture, but the coefficients have shape {shape:?}"
    );
    if colour {
        coefficients = coefficients.slice_axis(2, 0..3);
    }
    let mut picture = with_element!(coefficients.element(), T in [I16, I32, F32, F64] => {
        stretch_bands(coefficients.typed::<T>()?, options)?
    }, else bail!("{} values are not coefficients", coefficients.element()));
    if picture.ndim() == 1 {
        picture.insert_axis_inplace(Axis(0));
    }
    Ok(picture)
}

fn stretch_bands<T: Copy + Into<f64>>(
    all: ArrayViewD<'_, T>,
    options: &DwtOptions,
) -> Result<ArrayD<u8>> {
    let mut picture = ArrayD::zeros(all.raw_dim());
    let details = (1..=options.levels).flat_map(|level| Band::DETAILS.map(|band| (level, band)));
    for (level, band) in details.chain([(options.levels, Band::LL)]) {
        let values = options.band(all.view(), level, band)?;
        let (middle, reach) = match (band, bulk(&values)) {
            (Band::LL, (low, high)) => (low.midpoint(high), (high - low) / 2.0),
            (_, (low, high)) => (0.0, high.max(-low)),
        };
        // A band that is mostly flat shows whatever differs in black and white.
        let reach = reach.max(f64::MIN_POSITIVE);
        let mut greys = options.band(picture.view_mut(), level, band)?;
        greys.zip_mut_with(&values, |grey, &value| {
            *grey = ((value.into() - middle) / reach * 128.0 + 128.0) as u8;
        });
    }
    Ok(picture)
}

/// The range of the finite values, without the outliers.
fn bulk<T: Copy + Into<f64>>(values: &ArrayViewD<'_, T>) -> (f64, f64) {
    let spread = values
        .slice_each_axis(|axis| Slice::from(..).step_by(axis.len.div_ceil(PLACES).max(1) as isize));
    let mut finite = Vec::with_capacity(spread.len());
    spread.for_each(|&value| finite.extend(Some(value.into()).filter(|value| value.is_finite())));
    let Some(last) = finite.len().checked_sub(1) else {
        return (0.0, 0.0);
    };
    let outliers = (last as f64 * CLIPPED) as usize;
    let mut ranked = |rank| *finite.select_nth_unstable_by(rank, f64::total_cmp).1;
    (ranked(outliers), ranked(last - outliers))
}
