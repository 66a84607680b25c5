//! Denoises an image with a wavelet that is not built in.
//!
//! `cargo run --release --example dwt [DEVICE]`

use std::f64::consts::SQRT_2;

use isokern::Result;
use isokern::dwt::{Band, DwtOptions, FloatUpdate, Step, Wavelet};
use isokern::ndarray::Array2;
use isokern_conformance::generate;

/// Daubechies' orthogonal wavelet with two vanishing moments, in three lifting steps.
fn daubechies_4() -> Wavelet {
    let root = 3f64.sqrt();
    let weights = |left, right| FloatUpdate::Asymmetric { left, right };
    let steps = vec![
        Step::odd(weights(0.0, -1.0 / root)),
        Step::even(weights(root / 4.0, (6.0 - 3.0 * root) / 4.0)),
        Step::odd(weights(-1.0 / 3.0, 0.0)),
    ];
    let gain = (3.0 + root) / (3.0 * SQRT_2);
    Wavelet::float(steps, [gain, 1.0 / gain], [1.0 / gain, gain])
}

fn main() -> Result<()> {
    let device = isokern::open(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    let clean = Array2::from_shape_fn((480, 640), |(y, x)| {
        100.0 * (x as f32 / 40.0).sin() * (y as f32 / 30.0).cos()
    });
    let noise = generate::random::<i8, _>(clean.dim(), 1).mapv(|byte| f32::from(byte) / 8.0);
    let error = |image: &Array2<f32>| (image - &clean).std(0.0);
    let noisy = &clean + noise;

    let (wavelet, options) = (daubechies_4(), DwtOptions::default().levels(3));
    let mut coefficients = device
        .dwt::<f32, _>(&noisy, &wavelet, &options)?
        .into_array()?;
    // An orthogonal wavelet leaves noise of the same strength in every band.
    let threshold = 3.0 * options.band(coefficients.view(), 1, Band::HH)?.std(0.0);
    for level in 1..=options.levels {
        for band in Band::DETAILS {
            let mut details = options.band(coefficients.view_mut(), level, band)?;
            details.mapv_inplace(|detail| detail - detail.clamp(-threshold, threshold));
        }
    }
    let denoised = device
        .idwt(&coefficients, &wavelet, &options)?
        .into_array()?;

    let (before, after) = (error(&noisy), error(&denoised));
    println!(
        "{}: the error fell from {before:.2} to {after:.2}",
        device.info().name
    );
    Ok(())
}
