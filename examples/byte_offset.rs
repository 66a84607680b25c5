//! Compresses a detector-like frame, and decodes it as `i32` and as `f32`.
//!
//! Run it with `cargo run --release --example byte_offset [DEVICE]`.

use isokern_conformance::byte_offset::inputs::{PILATUS_6M, pilatus};

fn main() -> isokern::Result<()> {
    let device = isokern::open(std::env::args().nth(1).as_deref().unwrap_or("auto"))?;
    let frame = pilatus(PILATUS_6M, 1);
    let (rows, columns) = frame.dim();

    let bytes = device.encode_byte_offset(&frame)?.to_vec()?;
    let name = &device.info().name;
    println!(
        "{name} encoded {} pixels in {} bytes",
        frame.len(),
        bytes.len()
    );

    // Only the compressed bytes go to the device, and the pixels stay there for the next call.
    let decoded = device.decode_byte_offset::<i32, _>(&bytes, (rows, columns))?;
    println!("their sum is {}", device.sum(&decoded)?);
    assert_eq!(decoded.into_array()?, frame);

    let floats = device.decode_byte_offset::<f32, _>(&bytes, (rows, columns))?;
    println!("as f32, their sum is {}", device.sum(&floats)?);

    if let Err(error) =
        device.decode_byte_offset::<i32, _>(&bytes[..bytes.len() - 9], (rows, columns))
    {
        println!("without its last 9 bytes, {error}");
    }
    Ok(())
}
