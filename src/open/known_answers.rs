//! The check that a GPU must pass before [`auto`](crate::auto) trusts it.
//!
//! Each call costs a compilation, so there is one for each operation. Between them they try what
//! drivers get wrong: fused arithmetic, an inexact square root, unrolled loops, barriers, atomics
//! and local memory.

use crate::corners::ResponseOptions;
use crate::csr::{Csr, DensifyOptions, Keep};
use crate::dwt::{DwtOptions, Wavelet};
use crate::ndarray::Array2;
use crate::reduce::StatsOptions;
use crate::series::{Accumulator, Frame, Projection};
use crate::{AsInput, Device, Error, Result, cpu};

/// Odd, and more than one tile of any kernel.
const SHAPE: (usize, usize) = (75, 141);

/// Checks that a device gives the CPU backend's answers. Each call has an operand in the device's
/// memory, so that a paired device computes there.
pub(super) fn check(device: &Device) -> Result<()> {
    let image = Array2::from_shape_fn(SHAPE, |(y, x)| (x * x * 7 + x * y + y * y * 13) as u8);
    let floats = image.mapv(|pixel| f32::from(pixel) / 7.0);
    let stream = cpu().encode_byte_offset(&image)?.to_vec()?;
    let chunk = cpu().encode_bitshuffle(&floats)?;
    let sparse = cpu().sparsify::<i32, _>(&image, Keep::Above(200))?;
    let (row_pointers, columns, values) = sparse.into_vecs()?;
    let matrix = Csr::new(SHAPE, row_pointers, columns, values)?;

    agree(device, "dwt", |on| {
        let options = DwtOptions::default().levels(1);
        let bands = on.dwt::<f32, _>(&on.upload(&image)?, &Wavelet::CDF97, &options)?;
        bands.to_vec()
    })?;
    agree(device, "corner_response", |on| {
        let response = on.corner_response(&on.upload(&image)?, &ResponseOptions::default())?;
        response.to_vec()
    })?;
    agree(device, "decode_byte_offset", |on| {
        let frame = on.decode_byte_offset::<i32, _>(&on.upload(&stream)?, SHAPE)?;
        frame.to_vec()
    })?;
    agree(device, "decode_bitshuffle", |on| {
        let mut frame = on.zeros::<f32, _>(SHAPE)?;
        on.decode_bitshuffle_into(&[&chunk], &mut frame)?;
        frame.to_vec()
    })?;
    agree(device, "a series' sum", |on| {
        let (frame, mut series) = (
            on.upload_any(floats.source().into())?,
            Accumulator::new(on, Default::default())?,
        );
        let frames = [Frame::pixels(&frame), Frame::pixels(&frame)];
        series
            .add(&frames)
            .into_iter()
            .try_for_each(|added| added.map(drop))?;
        series.read(Projection::Sum)
    })?;
    agree(device, "densify", |on| {
        let mut dense = on.zeros(SHAPE)?;
        on.densify_into(&matrix, &DensifyOptions::default(), &mut dense)?;
        dense.to_vec()
    })?;
    agree(device, "stats", |on| {
        on.stats(&on.upload(&floats)?, &StatsOptions::default())
    })
}

fn agree<T: PartialEq>(
    device: &Device,
    name: &str,
    call: impl Fn(&Device) -> Result<T>,
) -> Result<()> {
    if call(device)? != call(&cpu())? {
        return Err(Error::Driver(format!("it gave a wrong answer for {name}")));
    }
    Ok(())
}
