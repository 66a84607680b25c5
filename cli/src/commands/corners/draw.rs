//! The picture that `--draw` writes.

use anyhow::Result;
use image::ExtendedColorType;
use isokern::ndarray::{ArrayD, ArrayRefD};
use isokern::reduce::StatsOptions;

use crate::convert;
use crate::files::{Output, picture};

type Rgb = [u8; 3];

const MARK: Rgb = [255, 32, 32];

/// Marks grow by a step for each this many pixels of the shorter side, to stay visible on a screen.
const SIDE_PER_STEP: usize = 1000;

/// The radius of a mark in steps. Its line is one step thick.
const RADIUS: isize = 4;

/// Writes a 2-D image in grey, with a ring around each `[x, y]` point.
pub fn write(
    output: &Output,
    image: &ArrayRefD<f32>,
    points: impl Iterator<Item = [f32; 2]>,
) -> Result<()> {
    let (mut canvas, shape) = (stretch(image)?, image.shape());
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
fn stretch(image: &ArrayRefD<f32>) -> Result<ArrayD<Rgb>> {
    let finite = StatsOptions::default()
        .min_valid(f32::MIN)
        .max_valid(f32::MAX);
    let extrema = isokern::cpu().stats(image, &finite)?.extrema;
    let (low, high) = extrema.map_or((0.0, 0.0), |extrema| (extrema.min, extrema.max));
    convert::map(image, |value| {
        [((value - low) / (high - low) * 255.0 + 0.5) as u8; 3]
    })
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
