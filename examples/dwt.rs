//! Denoises an image: first by shrinking its bands by hand, and then with `denoise`.
//!
//! `cargo run --release --example dwt [DEVICE]`

use isokern::Result;
use isokern::dwt::{Band, DenoiseOptions, DwtOptions, Shrink, Wavelet};
use isokern::ndarray::Array2;
use isokern_conformance::generate;

fn main() -> Result<()> {
    let device = isokern::open(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    let clean = Array2::from_shape_fn((480, 640), |(y, x)| {
        100.0 * (x as f32 / 40.0).sin() * (y as f32 / 30.0).cos()
    });
    let noise = generate::random::<i8, _>(clean.dim(), 1).mapv(|byte| f32::from(byte) / 8.0);
    let noisy = &clean + noise;
    let report = |name, image: &Array2<f32>| {
        println!("{name}: an error of {:.2}", (image - &clean).std(0.0))
    };
    report("noisy", &noisy);

    let wavelet: Wavelet = "db2".parse()?;
    let options = DwtOptions::default().levels(3);
    let coefficients = device
        .dwt::<f32, _>(&noisy, &wavelet, &options)?
        .into_array()?;
    // An orthogonal wavelet leaves noise of the same strength in every band.
    let sigma = options.band(coefficients.view(), 1, Band::HH)?.std(0.0);
    let shrink = Shrink::soft(3.0 * f64::from(sigma));
    let shrunk = device.idwt_shrunk(&coefficients, &wavelet, &options, &shrink)?;
    report("shrunk by three sigma", &shrunk.into_array()?);

    let denoised = device.denoise::<f32, _>(&noisy, &wavelet, &DenoiseOptions::default())?;
    report("denoised", &denoised.into_array()?);
    Ok(())
}
