//! Launches `response.cl`.

use bytemuck::{Pod, Zeroable, bytes_of};
use isokern_core::corners::Filter;
use isokern_core::{Error, Input, Result};

use crate::Argument;
use crate::{Bytes, Defines, Gpu, Scratch};

/// With [`ROWS`], this keeps a group's 64-bit sums within 32 KB of local memory.
const GROUP_SIZE: usize = 128;

/// The rows that a work-group makes. More share more products, but take more registers.
const ROWS: usize = 8;

/// The kernel's coordinates are `i32`, and a mirror's period is twice the side.
const MAX_SIDE: usize = 1 << 30;

/// `Filter` in the kernel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Constants {
    height: i32,
    width: i32,
    /// The columns that a work-group makes.
    run: i32,
    radius: i32,
    block: i32,
    smoothing: [i32; 4],
    derivative: [i32; 4],
    is_harris: i32,
    k: f32,
    pixel_scale: f32,
    scale: f32,
}

/// Fills `response`, and raises `largest` to the bits of the largest response in `mask`.
pub(super) fn respond(
    gpu: &Gpu,
    image: Input<'_>,
    filter: &Filter,
    response: &dyn Argument,
    mask: Option<Input<'_>>,
    largest: Option<&Scratch>,
) -> Result<()> {
    let (height, width) = image.shape();
    if height.max(width) > MAX_SIDE {
        let what = format!("corners of {height} × {width} pixels, with a side above {MAX_SIDE}");
        return Err(Error::unsupported(gpu.info(), what));
    }
    let defines = Defines::new()
        .element("PIXEL", image.element())
        .element("SUM", filter.sums)
        .set("ROWS", ROWS)
        .set(
            "IS_USUAL",
            u8::from((filter.radius, filter.block) == (1, 3)),
        );
    let program = gpu.program(include_str!("response.cl"), &defines, GROUP_SIZE)?;
    // A small box's margin takes some of the group's work-items; a large one's takes further rounds.
    let items = program.group_size();
    let run = if filter.block <= items / 2 {
        items + 1 - filter.block
    } else {
        items
    };
    let constants = Constants {
        height: height as i32,
        width: width as i32,
        run: run as i32,
        radius: filter.radius as i32,
        block: filter.block as i32,
        smoothing: filter.smoothing.map(i32::from),
        derivative: filter.derivative.map(i32::from),
        is_harris: filter.harris.is_some().into(),
        k: filter.harris.unwrap_or_default(),
        pixel_scale: filter.pixel_scale,
        scale: filter.scale,
    };
    program.launch(
        "corner_response",
        height.div_ceil(ROWS) * width.div_ceil(run),
        &[
            &image,
            &Bytes(bytes_of(&constants)),
            response,
            &mask,
            &largest,
        ],
    )
}
