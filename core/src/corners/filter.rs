//! The numbers behind the response, worked out once for every backend.

use super::frames::Channels;
use super::options::{Gradient, ResponseOptions};
use super::scale::Scaling;
use crate::exponent::exponent_of;
use crate::{ElementType, Result};

/// The constants of steps 1 to 3 of the [meaning](super#meaning), for one type of pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Filter {
    /// How a colour pixel becomes grey. Only a backend that supports
    /// [`Color`](crate::Feature::Color) gets one.
    pub channels: Option<Channels>,
    /// How each `f32` frame finds the factor that takes the place of `pixel_scale`. Only a backend
    /// that supports [`ScaledImages`](crate::Feature::ScaledImages) gets one.
    pub scaling: Option<Scaling>,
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
    /// Undoes a frame's factor in one of its responses.
    #[inline(always)]
    pub fn unscale(&self, response: f32, factor: f32) -> f32 {
        let inverse = 1.0 / factor;
        let twice = response * inverse * inverse;
        if self.harris.is_some() {
            twice * inverse * inverse
        } else {
            twice
        }
    }

    /// The power of an image's scale with which its response grows.
    pub(super) fn degree(&self) -> i32 {
        if self.harris.is_some() { 4 } else { 2 }
    }

    /// The type in which a backend gets an image of `element`.
    pub(super) fn pixel_type(element: ElementType) -> ElementType {
        match element {
            ElementType::U8 | ElementType::U16 => element,
            _ => ElementType::F32,
        }
    }

    pub(super) fn for_corners(
        options: &ResponseOptions,
        element: ElementType,
        channels: Option<Channels>,
    ) -> Result<Self> {
        let filter = Self::for_response(options, element)?;
        Ok(Self {
            channels,
            scaling: filter.scaling.and(Some(Scaling::CORNERS)),
            ..filter
        })
    }

    pub(super) fn for_response(options: &ResponseOptions, element: ElementType) -> Result<Self> {
        options.check()?;
        let pixel = Self::pixel_type(element);
        let (white, pixel_scale) = match pixel {
            ElementType::U8 => (255.0, 1.0),
            ElementType::U16 => (65535.0, 1.0 / 256.0),
            _ => (1.0, 1.0),
        };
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
        let (reach, harris) = (
            steepest(smoothing, derivative) * block as u64,
            options.harris.map(|k| k as f32),
        );
        // Below 2^(target + 1), pixels keep the root of A and of C below 2³⁰, and k × (A + C)² finite.
        let for_k = harris.map_or(0, |k| exponent_of(k.into()).max(0) / 4);
        let target = 28 - reach.next_power_of_two().ilog2() as i32 - for_k;
        Ok(Self {
            channels: None,
            scaling: (pixel == ElementType::F32).then(|| Scaling::for_response(target)),
            pixel_scale,
            radius,
            smoothing,
            derivative,
            block,
            sums: match pixel {
                ElementType::U8 => exact_sums(255 * reach),
                _ => ElementType::F32,
            },
            harris,
            scale: if options.harris.is_some() {
                square * square
            } else {
                square
            } as f32,
        })
    }
}

/// The largest gradient between pixels from 0 to 1.
fn steepest(smoothing: [i16; 4], derivative: [i16; 4]) -> u64 {
    let total = |weights: [i16; 4]| weights.iter().sum::<i16>() as u64;
    (2 * total(smoothing) - smoothing[0] as u64) * total(derivative)
}

/// The cheapest type that holds whole numbers up to the square of `root` exactly.
fn exact_sums(root: u64) -> ElementType {
    match root.pow(2) {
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
            Filter::for_response(&options, ElementType::U8)
                .unwrap()
                .sums
                .name()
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
