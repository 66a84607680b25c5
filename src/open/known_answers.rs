//! The check that a GPU must pass before [`auto`](crate::auto) trusts it.

use crate::{Device, Error, Result};

/// Checks that data survives the way to the device and back.
pub(super) fn check(device: &Device) -> Result<()> {
    let values: Vec<u32> = (0..1000).collect();
    if device.upload(&values)?.to_vec()? != values {
        return Err(Error::Driver("it gave a wrong answer for a copy".into()));
    }
    Ok(())
}
