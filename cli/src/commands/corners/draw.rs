//! The picture that `--draw` writes.

use anyhow::Result;
use image::{ImageFormat, Rgb, RgbImage};
use isokern::ndarray::Array2;

use crate::files::Output;

const MARK: Rgb<u8> = Rgb([255, 32, 32]);

/// Marks grow by a step for each this many pixels of the shorter side, to stay visible on a screen.
const SIDE_PER_STEP: u32 = 1000;

/// The radius of a mark in steps. Its line is one step thick.
const RADIUS: i32 = 4;

/// Writes the image in grey, with a ring around each `[x, y]` point.
pub fn write(
    output: &Output,
    image: &Array2<f32>,
    points: impl Iterator<Item = [f32; 2]>,
) -> Result<()> {
    let mut picture = stretch(image)?;
    let ring = ring(
        picture
            .width()
            .min(picture.height())
            .div_ceil(SIDE_PER_STEP) as i32,
    );
    for [x, y] in points.map(|point| point.map(|at| at.round() as u32)) {
        for &(dx, dy) in &ring {
            let (x, y) = (x.wrapping_add_signed(dx), y.wrapping_add_signed(dy));
            if let Some(pixel) = picture.get_pixel_mut_checked(x, y) {
                *pixel = MARK;
            }
        }
    }
    output.write_with(&mut |file| Ok(picture.write_to(file, ImageFormat::Png)?))
}

/// Shows the image's lowest finite value as black and its highest as white.
fn stretch(image: &Array2<f32>) -> Result<RgbImage> {
    let finite = || image.iter().copied().filter(|value| value.is_finite());
    let (low, high) = (
        finite().fold(f32::MAX, f32::min),
        finite().fold(f32::MIN, f32::max),
    );
    let (width, height) = (image.ncols().try_into()?, image.nrows().try_into()?);
    Ok(RgbImage::from_fn(width, height, |x, y| {
        let level = (image[[y as usize, x as usize]] - low) / (high - low);
        Rgb([(level * 255.0).round() as u8; 3])
    }))
}

/// The offsets of a ring's pixels from its centre.
fn ring(step: i32) -> Vec<(i32, i32)> {
    let radius = RADIUS * step;
    let square = (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dx, dy)));
    let distance = |dx: i32, dy: i32| f64::from(dx).hypot(dy.into()).round() as i32;
    square
        .filter(|&(dx, dy)| (radius - step + 1..=radius).contains(&distance(dx, dy)))
        .collect()
}
