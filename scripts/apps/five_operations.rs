//! Runs each operation once on the named device, for `scripts/check-packages`.

use isokern::corners::CornerOptions;
use isokern::csr::{Csr, DensifyOptions};
use isokern::dwt::{DwtOptions, Wavelet};
use isokern::ndarray::{Array2, array, s};

fn main() -> isokern::Result<()> {
    let device = isokern::open(&std::env::args().nth(1).unwrap_or("auto".into()))?;

    let counts = device.decode_byte_offset::<i32, _>(&[1, 1, 1, 1], 4)?;
    assert_eq!(device.sum(&counts)?, 10);

    let matrix = Csr::new((2, 2), vec![0, 1, 1], vec![1], vec![1])?;
    let dense = device.densify(&matrix, &DensifyOptions::default())?;
    let bands = device.dwt::<i32, _>(&dense, &Wavelet::CDF53, &DwtOptions::default().levels(1))?;
    assert_eq!(bands.into_array()?, array![[1, 1], [0, -1]]);

    let mut square = Array2::<u8>::zeros((12, 12));
    square.slice_mut(s![3..9, 3..9]).fill(255);
    let corners = device.corners(&square, &CornerOptions::default().min_distance(1.0))?;
    assert_eq!(corners.len(), 4);

    println!("five operations ran on {}", device.info().name);
    Ok(())
}
