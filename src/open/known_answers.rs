//! The check that a GPU must pass before [`auto`](crate::auto) trusts it.
//!
//! Each call costs a compilation, so there are only three. Between them they try what drivers get
//! wrong: fused arithmetic, an inexact square root, barriers and local memory.

use crate::corners::ResponseOptions;
use crate::dwt::{DwtOptions, Wavelet};
use crate::ndarray::Array2;
use crate::{Device, Error, Result, cpu};

/// Odd, and more than one tile of any kernel.
const SHAPE: (usize, usize) = (75, 141);

/// Checks that a device gives the CPU backend's answers.
pub(super) fn check(device: &Device) -> Result<()> {
    let image = Array2::from_shape_fn(SHAPE, |(y, x)| (x * x * 7 + x * y + y * y * 13) as u8);
    let stream = cpu().encode_byte_offset(&image)?.to_vec()?;
    agree(device, "dwt", |on| {
        on.dwt::<f32, _>(&image, &Wavelet::CDF97, &DwtOptions::default().levels(1))?
            .to_vec()
    })?;
    agree(device, "corner_response", |on| {
        on.corner_response(&image, &ResponseOptions::default())?
            .to_vec()
    })?;
    agree(device, "decode_byte_offset", |on| {
        on.decode_byte_offset::<i32, _>(&stream, SHAPE)?.to_vec()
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
