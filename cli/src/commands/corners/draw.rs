//! The picture that `--draw` writes.

use anyhow::Result;
use image::ExtendedColorType;
use isokern::ndarray::{Array2, Axis};
use isokern::reduce::StatsOptions;
use isokern::{AnyView, Conversion, ElementType};

use crate::files::{Output, picture};

type Rgb = [u8; 3];

const MARK: Rgb = [255, 32, 32];

/// Marks grow by a step for each this many pixels of the shorter side, to stay visible on a screen.
const SIDE_PER_STEP: usize = 1000;

/// The radius of a mark in steps. Its line is one step thick.
const RADIUS: isize = 4;

/// Writes one frame, with a ring around each `[x, y]` point. A colour frame is shown in grey.
pub fn write(
    output: &Output,
    image: AnyView<'_>,
    points: impl Iterator<Item = [f32; 2]>,
) -> Result<()> {
    let (mut canvas, shape) = (stretch(&image)?, &image.shape()[..2]);
    let ring = ring(shape[0].min(shape[1]).div_ceil(SIDE_PER_STEP) as isize);
    for [x, y] in points.map(|point| point.map(|at| at.round() as usize)) {
        for &(dx, dy) in &ring {
            let at = [y.wrapping_add_signed(dy), x.wrapping_add_signed(dx)];
            if let Some(pixel) = canvas.get_mut(at) {
                *pixel = MARK;
            }
        }
    }
    let (pixels, _) = canvas.into_raw_vec_and_offset();
    output.write_with(&mut |file| {
        picture::encode(file, shape, pixels.as_flattened(), ExtendedColorType::Rgb8)
    })
}

/// Shows the image's lowest finite value as black and its highest as white.
fn stretch(image: &AnyView<'_>) -> Result<Array2<Rgb>> {
    let cpu = isokern::cpu();
    let converted = cpu.convert(image.clone().into(), ElementType::F32, Conversion::Nearest)?;
    let mut samples = converted
        .view()
        .expect("it is on the host")
        .typed::<f32>()?;
    if samples.ndim() == 3 {
        // Green carries most of the brightness, whatever the order of the channels.
        let green = samples.len_of(Axis(2)).min(2) - 1;
        samples.index_axis_inplace(Axis(2), green);
    }
    let finite = StatsOptions::default()
        .min_valid(f32::MIN)
        .max_valid(f32::MAX);
    let extrema = cpu.stats(&samples, &finite)?.extrema;
    let (low, high) = extrema.map_or((0.0, 0.0), |extrema| (extrema.min, extrema.max));
    let shape = (samples.shape()[0], samples.shape()[1]);
    let mut canvas = Array2::from_shape_vec(shape, isokern::zeroed(samples.len())?)?;
    canvas.zip_mut_with(&samples, |pixel, value| {
        *pixel = [((value - low) / (high - low) * 255.0 + 0.5) as u8; 3];
    });
    Ok(canvas)
}

/// The offsets of a ring's pixels from its centre.
fn ring(step: isize) -> Vec<(isize, isize)> {
    let radius = RADIUS * step;
    let square = (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dx, dy)));
    let distance = |dx, dy| (dx as f64).hypot(dy as f64).round() as isize;
    square
        .filter(|&(dx, dy)| (radius - step + 1..=radius).contains(&distance(dx, dy)))
        .collect()
}
