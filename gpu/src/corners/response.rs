//! Launches `response.cl`.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of};
use isokern_core::corners::{Filter, Frames};
use isokern_core::{Error, Input, Output, Result};

use super::layout::Layout;
use crate::{Argument, Bytes, Defines, Gpu, Program, Scratch};

const SOURCE: &str = concat!(include_str!("layout.cl"), include_str!("response.cl"));

/// With [`ROWS`], this keeps a group's 64-bit sums within 32 KB of local memory.
const GROUP_SIZE: usize = 128;

/// The rows that a work-group makes. More share more products, but take more registers.
const ROWS: usize = 8;

/// The pixels that a work-item reads in the search for the largest.
const ITEM_PIXELS: usize = 32;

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
    channels: i32,
    weights: [u32; 3],
    is_scaled: i32,
    target: i32,
    max_exponent: i32,
    is_harris: i32,
    k: f32,
    pixel_scale: f32,
    scale: f32,
}

/// Where responses go.
pub(super) enum Map<'a> {
    /// The job's output, for all its frames.
    Result(&'a Output<'a>),
    /// Scratch for the frames of one launch. Their scale is not undone, and their largest responses
    /// go to the tallies.
    Scratch(&'a Scratch),
}

/// A job's image, with the program for its response.
pub(super) struct Response<'a> {
    program: Arc<Program>,
    image: Input<'a>,
    mask: Option<Input<'a>>,
    filter: Filter,
    constants: Constants,
}

impl<'a> Response<'a> {
    pub(super) fn new(
        gpu: &Gpu,
        image: Input<'a>,
        frames: Frames,
        filter: Filter,
        mask: Option<Input<'a>>,
    ) -> Result<Self> {
        let (height, width) = frames.shape();
        if height.max(width) > MAX_SIDE {
            let what =
                format!("corners of {height} × {width} pixels, with a side above {MAX_SIDE}");
            return Err(Error::unsupported(gpu.info(), what));
        }
        let is_usual = (filter.radius, filter.block) == (1, 3);
        let defines = Defines::new()
            .element("PIXEL", image.element())
            .element("SUM", filter.sums)
            .set("ROWS", ROWS)
            .set("ITEM_PIXELS", ITEM_PIXELS)
            .set("IS_USUAL", u8::from(is_usual));
        let program = gpu.program(SOURCE, &defines, GROUP_SIZE)?;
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
            channels: filter.channels.map_or(1, |channels| channels.count as i32),
            weights: filter
                .channels
                .map_or([0; 3], |channels| channels.weights.map(u32::from)),
            is_scaled: filter.scaling.is_some().into(),
            target: filter.scaling.map_or(0, |scaling| scaling.target),
            max_exponent: filter.scaling.map_or(0, |scaling| scaling.max_exponent),
            is_harris: filter.harris.is_some().into(),
            k: filter.harris.unwrap_or_default(),
            pixel_scale: filter.pixel_scale,
            scale: filter.scale,
        };
        Ok(Self {
            program,
            image,
            mask,
            filter,
            constants,
        })
    }

    /// Writes the responses of one launch's frames. Only an unscaled result needs no `tallies`.
    pub(super) fn write(
        &self,
        layout: Layout,
        tallies: Option<&Scratch>,
        map: Map<'_>,
    ) -> Result<()> {
        let (
            frames,
            Constants {
                height, width, run, ..
            },
        ) = (layout.range().len(), self.constants);
        if let Some(scaling) = self.filter.scaling {
            self.program.launch(
                "largest_pixel",
                frames
                    * layout
                        .pixels()
                        .div_ceil(self.program.group_size() * ITEM_PIXELS),
                &[&self.image, &layout, &self.mask, &scaling.limit, &tallies],
            )?;
        }
        let (map, is_result): (&dyn Argument, u32) = match map {
            Map::Result(output) => (output, 1),
            Map::Scratch(scratch) => (scratch, 0),
        };
        let constants = Bytes(bytes_of(&self.constants));
        self.program.launch(
            "corner_response",
            frames * (height as usize).div_ceil(ROWS) * (width as usize).div_ceil(run as usize),
            &[
                &self.image,
                &layout,
                &constants,
                map,
                &is_result,
                &self.mask,
                &tallies,
            ],
        )
    }
}
