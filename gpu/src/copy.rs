//! Launches `copy.cl`.

use std::ops::Range;

use isokern_core::{ElementType, Result};

use crate::{Argument, Defines, Gpu};

const GROUP_SIZE: usize = 256;

/// Copies a range of one array's elements to another's, from `start` on.
pub(crate) fn copy(
    gpu: &Gpu,
    element: ElementType,
    (from, range): (&dyn Argument, Range<usize>),
    (to, start): (&dyn Argument, usize),
) -> Result<()> {
    let defines = Defines::new().set("T", element.unsigned());
    let program = gpu.program(include_str!("copy.cl"), &defines, GROUP_SIZE)?;
    let groups = range.len().div_ceil(program.group_size());
    program.launch(
        "copy",
        groups,
        &[from, &range.start, &range.len(), to, &start],
    )
}
