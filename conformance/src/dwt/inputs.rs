//! Seeded images and wavelets for `dwt`.

use isokern_core::Element;
use isokern_core::dwt::{FloatUpdate, IntegerUpdate, Parity, Step, Taps, Wavelet};
use ndarray::Array2;
use rand::RngExt;

use crate::generate::{cast, rng};

/// Whole numbers from 0 to 255: a ramp that wraps round, under noise.
///
/// ```
/// let image = isokern_conformance::dwt::inputs::image::<f32>((480, 640), 7);
/// assert!(image.iter().all(|pixel| (0.0..256.0).contains(pixel)));
/// ```
pub fn image<T: Element>(shape: (usize, usize), seed: u64) -> Array2<T> {
    let greys: [T; 256] = std::array::from_fn(|grey| cast(grey as f64));
    let mut rng = rng(seed);
    Array2::from_shape_fn(shape, |(y, x)| {
        greys[(x / 3 + y / 5) % 224 + usize::from(rng.random::<u8>() % 32)]
    })
}

/// A wavelet for coefficients of type `T`, with a step on each of `targets` and random weights.
///
/// Float steps are symmetric and asymmetric in turn, and small enough that nothing overflows.
pub fn wavelet<T: Element>(targets: &[Parity], seed: u64) -> Wavelet {
    let mut rng = rng(seed);
    if !T::TYPE.is_float() {
        let steps = targets.iter().map(|&target| {
            let [left, right, offset] = [9, 9, 300].map(|most| rng.random_range(-most..=most));
            let update = IntegerUpdate::add(left, right, offset, rng.random_range(0..8));
            let update = if rng.random() { update } else { -update };
            Step { target, update }
        });
        return Wavelet::integer(steps.collect());
    }
    let steps = targets.iter().enumerate().map(|(number, &target)| {
        let [left, right] = [(); 2].map(|()| rng.random_range(-0.6..0.6));
        let update = match number % 2 {
            0 => FloatUpdate::Asymmetric { left, right },
            _ => FloatUpdate::Symmetric(left),
        };
        Step { target, update }
    });
    let steps = steps.collect();
    // Not reciprocals, so that a backend which derives one pair from the other is caught.
    let [forward, inverse] = [(); 2].map(|()| [(); 2].map(|()| rng.random_range(0.7..1.3)));
    Wavelet::float(steps, forward, inverse)
}

/// A periodic wavelet with random weights, whose steps have one to three taps, near and far.
pub fn periodic_wavelet(seed: u64) -> Wavelet {
    let mut rng = rng(seed);
    let shapes = [
        (Parity::Odd, 3, 1),
        (Parity::Even, -5, 3),
        (Parity::Even, 1, 2),
        (Parity::Odd, -7, 2),
    ];
    let steps = shapes.map(|(target, first, taps)| {
        let weights: Vec<_> = (0..taps).map(|_| rng.random_range(-0.6..0.6)).collect();
        Step {
            target,
            update: Taps::new(first, weights),
        }
    });
    Wavelet::periodic(steps.into(), [(); 2].map(|()| rng.random_range(0.7..1.3)))
}
