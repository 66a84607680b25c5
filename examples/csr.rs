//! Keeps a sparse detector frame on a device, and expands it a band of rows at a time.
//!
//! Run it with `cargo run --release --example csr [DEVICE]`.

use isokern::csr::{Csr, DensifyOptions, Keep};
use isokern::ndarray::Array2;

const SIDE: usize = 2048;
const BAND: usize = 512;

fn main() -> isokern::Result<()> {
    let device = isokern::open(std::env::args().nth(1).as_deref().unwrap_or("auto"))?;
    println!("on {}", device.info().name);

    // A background of 0 to 2 counts, with a lattice of bright spots.
    let frame = Array2::from_shape_fn((SIDE, SIDE), |(y, x)| match (y % 61, x % 47) {
        (0, 0) => 1000 + y as i32,
        _ => (x * y % 3) as i32,
    });

    let spots: Csr<i32> = device.sparsify(&frame, Keep::Above(2))?;
    println!("{} of {} pixels are kept", spots.entry_count(), frame.len());

    let mut band = Array2::zeros((BAND, SIDE));
    for top in (0..SIDE).step_by(BAND) {
        let rows = top..top + BAND;
        device.densify_into(
            &spots,
            &DensifyOptions::default().rows(rows.clone()),
            &mut band,
        )?;
        println!("rows {rows:?} hold {} counts", band.sum());
    }
    Ok(())
}
