//! Compares the Rust and the OpenCL C form of a custom reduction.

use std::fmt::Debug;

use isokern_core::reduce::{Inputs, Reduction};
use isokern_core::{Device, Error, Result};

use crate::Reference;

/// Checks that a reduction's OpenCL C form, on `device`, gives what its Rust form gives.
///
/// The inputs are host arrays. Results are compared by their `Debug` text, so that the two zeros
/// differ and NaN equals NaN. It is an error if they disagree, and also if nothing was compared:
/// when the inputs are empty, or `device` would itself run the Rust form.
///
/// ```no_run
/// # let device = isokern_core::Device::new(isokern_conformance::Reference::new());
/// use isokern_conformance::{generate, reduce};
///
/// let [a, b] = [1, 2].map(|seed| generate::random::<i32, _>(100_000, seed));
/// reduce::check_forms(&device, &reduce::reductions::XorSum, (&a, &b))?;
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub fn check_forms<R>(
    device: &Device,
    reduction: &R,
    inputs: impl Inputs<Item = R::Item>,
) -> Result<()>
where
    R: Reduction<Output: Debug>,
{
    let name = &device.info().name;
    let reference = Reference::new();
    let expected = format!(
        "{:?}",
        Device::new(reference.clone()).reduce(reduction, inputs)?
    );
    let actual = format!("{:?}", device.reduce(reduction, inputs)?);
    let problem = if !reference.was_reached() {
        "the inputs are empty, so neither form ran".into()
    } else if device.is_host() {
        format!("{name} runs the Rust form: give an OpenCL device")
    } else if expected != actual {
        format!("the Rust form gives {expected}, but the OpenCL C form gives {actual} on {name}")
    } else {
        return Ok(());
    };
    Err(Error::Invalid(problem))
}
