//! Runs the five operations on a detector-like frame, on each device, and compares the results.

use std::process::ExitCode;
use std::time::Instant;

use isokern::corners::{Corner, CornerOptions};
use isokern::csr::{Csr, DensifyOptions, Keep};
use isokern::dwt::{DwtOptions, Wavelet};
use isokern::ndarray::Array2;
use isokern::reduce::{Stats, StatsOptions};
use isokern::{Device, Result};

const SHAPE: (usize, usize) = (1679, 1475);

/// What the operations made of the frame.
#[derive(PartialEq)]
struct Results {
    pixels: Array2<i32>,
    stats: Stats<i32, (usize, usize)>,
    bright: Array2<i32>,
    corners: Vec<Corner>,
    coefficients: Array2<i32>,
}

fn main() -> Result<ExitCode> {
    let frame = detector_frame();
    let stream = isokern::cpu().encode_byte_offset(&frame)?.to_vec()?;
    println!(
        "A frame of {} × {} pixels, compressed to {} bytes",
        SHAPE.0,
        SHAPE.1,
        stream.len()
    );

    let devices = isokern::devices();
    let mut all = Vec::new();
    for (name, info) in &devices.available {
        println!("\n{name}: {}", info.name);
        all.push(tour(&isokern::open(name)?, &frame, &stream)?);
    }
    for problem in &devices.problems {
        println!("\n{problem}");
    }

    let Results {
        pixels,
        stats,
        corners,
        ..
    } = &all[0];
    println!("\n{} photons and {} corners", stats.sum, corners.len());
    if *pixels != frame || all.iter().any(|results| *results != all[0]) {
        println!("The results differ.");
        return Ok(ExitCode::FAILURE);
    }
    match all.len() {
        1 => println!("There is only one device, so no other to compare it with."),
        count => println!("The results are identical on all {count} devices."),
    }
    Ok(ExitCode::SUCCESS)
}

fn tour(device: &Device, frame: &Array2<i32>, stream: &[u8]) -> Result<Results> {
    // `pixels` stays on the device, where the later calls find it.
    let pixels = timed("decode", || {
        device.decode_byte_offset::<i32, _>(stream, SHAPE)
    })?;

    let without_gaps = StatsOptions::default().min_valid(0);
    let stats = timed("stats", || device.stats(&pixels, &without_gaps))?;

    let sparse: Csr<i32> = device.sparsify(&pixels, Keep::Above(20))?;
    let bright = timed("densify", || {
        device.densify(&sparse, &DensifyOptions::default())
    })?;

    let image = device.upload(&frame.mapv(|count| count.clamp(0, 255) as u8))?;
    let strongest = CornerOptions::default().max_corners(500);
    let corners = timed("corners", || device.corners(&image, &strongest))?;

    let levels = DwtOptions::default().levels(5);
    let coefficients = timed("dwt", || device.dwt(&pixels, &Wavelet::CDF53, &levels))?;

    Ok(Results {
        pixels: pixels.into_array()?,
        stats,
        bright: bright.into_array()?,
        corners,
        coefficients: coefficients.into_array()?,
    })
}

/// Times the second of two calls, since the first may compile kernels.
fn timed<R>(name: &str, call: impl Fn() -> Result<R>) -> Result<R> {
    call()?;
    let start = Instant::now();
    let result = call()?;
    println!("  {name:8}{:8.2} ms", start.elapsed().as_secs_f64() * 1e3);
    Ok(result)
}

/// A few counts of noise and a lattice of bright spots, with −1 in the gaps between modules.
fn detector_frame() -> Array2<i32> {
    Array2::from_shape_fn(SHAPE, |(y, x)| {
        let noise = ((y * SHAPE.1 + x) as u32)
            .wrapping_mul(0x9e37_79b9)
            .count_ones() as i32
            / 6;
        let from_spot = (y % 97).abs_diff(48).pow(2) + (x % 89).abs_diff(44).pow(2);
        let in_gap = y % 212 >= 195 || x % 494 >= 487;
        if in_gap {
            -1
        } else {
            noise + ((x + y) as i32 >> from_spot.min(31))
        }
    })
}
