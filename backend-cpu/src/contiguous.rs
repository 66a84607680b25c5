//! Operands that core has made contiguous, as slices.

use bytemuck::Pod;
use isokern_core::{Input, Output, Result};

const CONTIGUOUS: &str = "the job promises a contiguous operand";

pub(crate) fn slice<'a, T: Pod>(input: Input<'a>) -> Result<&'a [T]> {
    Ok(input.host()?.to_slice().expect(CONTIGUOUS))
}

pub(crate) fn slice_mut<'a, T: Pod>(output: Output<'a>) -> Result<&'a mut [T]> {
    Ok(output.host()?.into_slice().expect(CONTIGUOUS))
}

/// Splits the first `len` elements off `rest`.
pub(crate) fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len).expect("the lengths were counted")
}
