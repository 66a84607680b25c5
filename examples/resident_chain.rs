//! Decodes a detector frame, takes its statistics, finds its peaks and transforms it, on one device.
//!
//! Only the compressed bytes go to the device, and only the statistics and the peaks come back.
//!
//! `cargo run --release --example resident_chain -- [DEVICE]`

use isokern::corners::{Peak, PeakOptions};
use isokern::dwt::{DwtOptions, Wavelet};
use isokern::ndarray::{Array2, Ix2};
use isokern::reduce::{Stats, StatsOptions};
use isokern::{Buffer, Device, Result};

/// What [`analyse`] finds in a frame.
pub struct Analysis {
    /// The statistics of the pixels outside the detector's gaps.
    pub stats: Stats<i32, (usize, usize)>,
    /// The spots that stand out from the background, strongest first.
    pub peaks: Vec<Peak<i32>>,
    /// The frame's wavelet transform, still on the device.
    pub coefficients: Buffer<i32, Ix2>,
}

/// Analyses a frame of this shape from its byte-offset stream.
pub fn analyse(device: &Device, stream: &[u8], shape: (usize, usize)) -> Result<Analysis> {
    let frame = device.decode_byte_offset::<i32, _>(stream, shape)?;
    let stats = device.stats(&frame, &StatsOptions::default().min_valid(0))?;
    let threshold = (stats.mean + 5.0 * stats.std) as i32;
    let peaks = device.find_peaks(&frame, threshold, &PeakOptions::default().max_peaks(100))?;
    let coefficients = device.dwt(&frame, &Wavelet::CDF53, &DwtOptions::default().levels(3))?;
    Ok(Analysis {
        stats,
        peaks,
        coefficients,
    })
}

fn main() -> Result<()> {
    let frame = Array2::from_shape_fn((1043, 981), |(y, x)| match (y % 200, x % 300) {
        (0..17, _) => -1,
        (100, 150) => 4000 + (x + y) as i32,
        _ => ((x * 7 + y * 13) % 5) as i32,
    });
    let stream = isokern::cpu().encode_byte_offset(&frame)?.to_vec()?;

    let device = isokern::open(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    let Analysis {
        stats,
        peaks,
        coefficients,
    } = analyse(&device, &stream, frame.dim())?;
    println!(
        "{} pixels, mean {:.3}, std {:.3}",
        stats.count, stats.mean, stats.std
    );
    for peak in peaks {
        println!("{} counts at ({}, {})", peak.score, peak.x, peak.y);
    }
    println!("{coefficients:?}");
    Ok(())
}
