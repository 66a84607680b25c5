//! Checks of shapes that every operation needs.

use crate::Result;
use crate::error::ensure;

/// Checks the shape of the array that plays `role` in a call, such as "mask" or "output".
pub(crate) fn check_shape(role: &str, actual: &[usize], expected: &[usize]) -> Result<()> {
    ensure!(
        actual == expected,
        "the {role} has shape {actual:?}, but shape {expected:?} is needed"
    );
    Ok(())
}

/// The shape of an array as an operand: its last axis, under all the others.
#[inline]
pub(crate) fn rows_and_columns(shape: &[usize]) -> (usize, usize) {
    shape.split_last().map_or((1, 1), |(&columns, outer)| {
        (outer.iter().product(), columns)
    })
}
