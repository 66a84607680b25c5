//! The numbers behind the response, worked out once for every backend.

use super::{Gradient, ResponseOptions};
use crate::{ElementType, Error, Result};

/// The constants of steps 1 to 3 of the [meaning](super#meaning), for one type of pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Filter {
    /// What a pixel is multiplied by once it is a float: 1 / 256 for `u16`, and otherwise 1.
    pub pixel_scale: f32,
    /// How far the gradient reaches from its centre: 1, 2 or 3.
    pub radius: usize,
    /// The smoothing weights, by distance from the centre. Those beyond `radius` are not applied.
    pub smoothing: [i16; 4],
    /// The derivative weights, likewise.
    pub derivative: [i16; 4],
    /// The side of the box.
    pub block: usize,
    /// The cheapest type in which gradients, products and sums come out right: `f32`, or `i32` or
    /// `i64` for the `u8` images whose sums `f32` cannot hold exactly.
    pub sums: ElementType,
    /// Harris's `k`, or `None` for the minimum eigenvalue.
    pub harris: Option<f32>,
    /// The last factor of the response.
    pub scale: f32,
}

impl Filter {
    pub(super) fn new(options: &ResponseOptions, pixel: ElementType) -> Result<Self> {
        options.check()?;
        let (white, pixel_scale) = pixel_range(pixel)?;
        let (radius, smoothing, derivative, gain) = match options.gradient {
            Gradient::Sobel1 => (1, [1, 0, 0, 0], [0, 1, 0, 0], 1.0),
            Gradient::Sobel3 => (1, [2, 1, 0, 0], [0, 1, 0, 0], 4.0),
            Gradient::Sobel5 => (2, [6, 4, 1, 0], [0, 2, 1, 0], 16.0),
            Gradient::Sobel7 => (3, [20, 15, 6, 1], [0, 5, 4, 1], 64.0),
            Gradient::Scharr => (1, [10, 3, 0, 0], [0, 1, 0, 0], 8.0),
        };
        let block = options.block;
        let unit = 1.0 / (gain * block as f64 * white * f64::from(pixel_scale));
        let square = unit * unit;
        Ok(Self {
            pixel_scale,
            radius,
            smoothing,
            derivative,
            block,
            sums: match pixel {
                ElementType::U8 => exact_sums(smoothing, derivative, block),
                _ => ElementType::F32,
            },
            harris: options.harris.map(|k| k as f32),
            scale: if options.harris.is_some() {
                square * square
            } else {
                square
            } as f32,
        })
    }
}

/// The value of white, and [`Filter::pixel_scale`], if images may have this type.
pub(super) fn pixel_range(pixel: ElementType) -> Result<(f64, f32)> {
    match pixel {
        ElementType::U8 => Ok((255.0, 1.0)),
        ElementType::U16 => Ok((65535.0, 1.0 / 256.0)),
        ElementType::F32 => Ok((1.0, 1.0)),
        _ => Err(Error::Invalid(format!(
            "the image holds {pixel}, but corners need u8, u16 or f32: convert it to one of those"
        ))),
    }
}

/// The cheapest type that holds every sum of a `u8` image exactly.
fn exact_sums(smoothing: [i16; 4], derivative: [i16; 4], block: usize) -> ElementType {
    let total = |weights: [i16; 4]| weights.iter().sum::<i16>() as u64;
    let steepest = 255 * (2 * total(smoothing) - smoothing[0] as u64) * total(derivative);
    match (steepest * block as u64).pow(2) {
        largest if largest <= 1 << f32::MANTISSA_DIGITS => ElementType::F32,
        largest if largest <= i32::MAX as u64 => ElementType::I32,
        _ => ElementType::I64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_widen_just_before_they_would_be_inexact() {
        let sums = |gradient, block| {
            let options = ResponseOptions::default().gradient(gradient).block(block);
            Filter::new(&options, ElementType::U8).unwrap().sums.name()
        };
        assert_eq!(
            [4, 5, 45, 46].map(|block| sums(Gradient::Sobel3, block)),
            ["f32", "i32", "i32", "i64"]
        );
        assert_eq!(
            [3, 4].map(|block| sums(Gradient::Sobel5, block)),
            ["i32", "i64"]
        );
        assert_eq!(sums(Gradient::Sobel7, 16384), "i64");
    }
}
