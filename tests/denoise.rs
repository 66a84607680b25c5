//! The short cuts that denoising takes on the CPU give the bits of the plain way.

use isokern::dwt::{DenoiseOptions, Wavelet};
use isokern::ndarray::{Array3, ArrayD, Axis, IxDyn};
use isokern::{Device, Element, Result};
use isokern_conformance::{Reference, generate};

/// Noise on a ramp, from 0 to 255.
fn noisy(shape: &[usize]) -> ArrayD<u8> {
    let mut image = generate::random::<u8, _>(IxDyn(shape), 5);
    for (index, pixel) in image.iter_mut().enumerate() {
        *pixel = *pixel / 4 + (index % shape[shape.len() - 1] * 3 % 193) as u8;
    }
    image
}

fn denoised<T: Element>(
    device: &Device,
    image: &ArrayD<T>,
    name: &str,
    options: &DenoiseOptions,
) -> Result<ArrayD<u32>> {
    let clean = device.denoise::<f32, _>(image, &name.parse::<Wavelet>()?, options)?;
    Ok(clean.into_array()?.mapv(f32::to_bits))
}

/// The reference pads and crops in copies.
#[test]
fn padding_within_the_first_level_changes_no_bit() -> Result<()> {
    let (cpu, reference) = (isokern::cpu(), Device::new(Reference::new()));
    let forms: [(&[usize], &[isize]); 3] = [
        (&[64, 70], &[0, 1]),
        (&[61, 83, 3], &[0, 1]),
        (&[2, 40, 40, 40], &[1, 2, 3]),
    ];
    for (shape, axes) in forms {
        let (bytes, options) = (
            noisy(shape),
            DenoiseOptions::default()
                .levels(2)
                .axes(axes.iter().copied()),
        );
        let words = bytes.mapv(|pixel| u16::from(pixel) * 200);
        for name in ["db2", "db3", "bior4.4"] {
            let [found, expected] = [&cpu, &reference].map(|on| -> Result<_> {
                Ok([
                    denoised(on, &bytes, name, &options)?,
                    denoised(on, &words, name, &options)?,
                ])
            });
            assert!(found? == expected?, "{name} of {shape:?}");
        }
    }
    Ok(())
}

/// A long batch gets its thresholds from statistics, and one frame from bounds.
#[test]
fn a_frame_alone_gets_the_thresholds_that_it_gets_in_a_long_batch() -> Result<()> {
    let device = isokern::cpu();
    let scales = [1.0, 1e-42, 1e34, 0.0];
    let pixels = noisy(&[70, 37, 45]);
    let mut frames = Array3::from_shape_fn((70, 37, 45), |(frame, y, x)| {
        f32::from(pixels[[frame, y, x]]) * scales[frame % 4]
    })
    .into_dyn();
    (frames[[4, 3, 3]], frames[[8, 20, 20]]) = (f32::NAN, f32::INFINITY);
    let options = DenoiseOptions::default().levels(2).axes([-2, -1]);
    let alike = |bits: ArrayD<u32>| {
        bits.mapv(|bits| Some(bits).filter(|&bits| !f32::from_bits(bits).is_nan()))
    };
    for options in [options, options.sigma(9.0)] {
        let together = alike(denoised(&device, &frames, "sym4", &options)?);
        for (index, frame) in frames.outer_iter().enumerate() {
            let alone = alike(denoised(&device, &frame.to_owned(), "sym4", &options)?);
            assert!(
                alone == together.index_axis(Axis(0), index),
                "frame {index}"
            );
        }
    }
    Ok(())
}

#[test]
fn pixels_are_rounded_to_even_and_clipped() -> Result<()> {
    let (device, haar) = (isokern::cpu(), "db1".parse()?);
    let unchanged = DenoiseOptions::default().levels(0);
    let values = [-3.0f32, 0.5, 1.5, 254.5, 255.5, 65_534.5, 1e30];
    let (mut bytes, mut words) = ([0u8; 7], [0u16; 7]);
    device.denoise_into(&values, &haar, &unchanged, &mut bytes)?;
    device.denoise_into(&values, &haar, &unchanged, &mut words)?;
    assert_eq!(bytes, [0, 0, 2, 254, 255, 255, 255]);
    assert_eq!(words, [0, 0, 2, 254, 256, 65_534, 65_535]);
    assert!(
        device
            .denoise_into(&[f32::NAN; 7], &haar, &unchanged, &mut bytes)
            .is_err()
    );
    Ok(())
}
