//! One step of sub-pixel refinement.
//!
//! Near a corner, each gradient is either zero or perpendicular to the line from the corner. The
//! point that best satisfies this over a window solves a 2 × 2 system; the window moves there, and
//! the step repeats.

use crate::{Result, zeroed};

/// Fills a slice from an image's row, from some column on, repeating the image's edge beyond it.
pub(super) type RowReader<'a> = dyn Fn(usize, isize, &mut [f32]) + 'a;

/// The neighbourhood of a point.
pub(super) struct Window {
    half: [usize; 2],
    /// A Gaussian over the window, row by row.
    weights: Vec<f64>,
    /// The pixels between which the samples lie, and where they start. Most steps stay among them.
    pixels: Vec<f32>,
    origin: Option<(isize, isize)>,
    /// The image interpolated over the window and a margin of one pixel.
    samples: Vec<f32>,
}

impl Window {
    pub(super) fn new(half: [usize; 2], zero_zone: Option<[usize; 2]>) -> Result<Self> {
        let [half_x, half_y] = half;
        let distances = |half: usize| (0..=2 * half).map(move |at| at.abs_diff(half));
        let bell = |distance: usize, half: usize| (-(distance as f32 / half as f32).powi(2)).exp();
        let weight = |dx, dy| match zero_zone {
            Some([x, y]) if dx <= x && dy <= y => 0.0,
            _ => f64::from(bell(dy, half_y) * bell(dx, half_x)),
        };
        let rows = distances(half_y).map(|dy| distances(half_x).map(move |dx| weight(dx, dy)));
        let mut weights = zeroed((2 * half_x + 1) * (2 * half_y + 1))?;
        for (to, weight) in weights.iter_mut().zip(rows.flatten()) {
            *to = weight;
        }
        Ok(Self {
            half,
            weights,
            pixels: zeroed((2 * half_x + 4) * (2 * half_y + 4))?,
            origin: None,
            samples: zeroed((2 * half_x + 4) * (2 * half_y + 3))?,
        })
    }

    /// Interpolates the image bilinearly around `centre`.
    pub(super) fn sample(&mut self, image: &RowReader<'_>, height: usize, centre: [f32; 2]) {
        let [(left, fx), (top, fy)] = [0, 1].map(|axis| {
            let corner = centre[axis] - (self.half[axis] + 1) as f32;
            (corner.floor() as isize, corner - corner.floor())
        });
        if self.origin != Some((top, left)) {
            self.read(image, height, top, left);
        }
        let weights = [
            (1.0 - fx) * (1.0 - fy),
            fx * (1.0 - fy),
            (1.0 - fx) * fy,
            fx * fy,
        ];
        let (upper, lower) = (
            self.pixels.windows(2),
            self.pixels[self.pitch()..].windows(2),
        );
        for (sample, (upper, lower)) in self.samples.iter_mut().zip(upper.zip(lower)) {
            // Paired as in OpenCV's x86 builds: a point that never settles magnifies the last bit.
            *sample = (upper[0] * weights[0] + upper[1] * weights[1])
                + (lower[0] * weights[2] + lower[1] * weights[3]);
        }
    }

    /// Reads the pixels from (`top`, `left`) on, repeating the image's edge beyond it.
    fn read(&mut self, image: &RowReader<'_>, height: usize, top: isize, left: isize) {
        let pitch = self.pitch();
        for (y, pixels) in (top..).zip(self.pixels.chunks_mut(pitch)) {
            image((y.max(0) as usize).min(height - 1), left, pixels);
        }
        self.origin = Some((top, left));
    }

    /// The length of a row of `pixels` and of `samples`.
    fn pitch(&self) -> usize {
        2 * self.half[0] + 4
    }

    /// The point that the gradients around `centre` agree on best, unless they all run one way.
    pub(super) fn step(&self, centre: [f32; 2]) -> Option<[f32; 2]> {
        let [half_x, half_y] = self.half;
        let pitch = self.pitch();
        let [mut a, mut b, mut c, mut moment_x, mut moment_y] = [0.0; 5];
        let rows = self
            .samples
            .windows(3 * pitch)
            .step_by(pitch)
            .zip(self.weights.chunks(2 * half_x + 1));
        let mut y = -(half_y as f64);
        for (samples, weights) in rows {
            let [above, left, right, below] = [1, pitch, pitch + 2, 2 * pitch + 1]
                .map(|start| &samples[start..][..weights.len()]);
            let (mut x, mut row_b, mut row_c) = (-(half_x as f64), 0.0, 0.0);
            for (at, weight) in weights.iter().enumerate() {
                let (dx, dy) = (
                    f64::from(right[at] - left[at]),
                    f64::from(below[at] - above[at]),
                );
                let (xx, xy, yy) = (weight * dx * dx, weight * dx * dy, weight * dy * dy);
                (a, row_b, row_c) = (a + xx, row_b + xy, row_c + yy);
                (moment_x, moment_y) = (moment_x + xx * x, moment_y + xy * x);
                x += 1.0;
            }
            (b, c) = (b + row_b, c + row_c);
            (moment_x, moment_y) = (moment_x + row_b * y, moment_y + row_c * y);
            y += 1.0;
        }
        let determinant = a * c - b * b;
        // OpenCV's bound suits pixels from 1 up. In a fainter window it shrinks with them.
        let least = f64::EPSILON * f64::EPSILON;
        let brightest = || {
            self.pixels
                .iter()
                .fold(0.0, |most, pixel| pixel.abs().max(most))
        };
        let is_regular =
            determinant.abs() > least || determinant.abs() > least * f64::from(brightest()).powi(4);
        is_regular.then(|| {
            let shift = [c * moment_x - b * moment_y, a * moment_y - b * moment_x];
            [0, 1].map(|axis| (f64::from(centre[axis]) + shift[axis] / determinant) as f32)
        })
    }
}
