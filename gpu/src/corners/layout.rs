//! Cuts a batch into launches, and describes one to `layout.cl`.

use bytemuck::{Pod, Zeroable, bytes_of};
use isokern_core::corners::Frames;
use isokern_core::{Input, Result};

use crate::{Argument, Gpu, Scratch, Value};

/// The most pixels of a batch in one launch. It bounds the scratch, and still fills any GPU.
const LAUNCH_PIXELS: usize = 1 << 25;

/// `Layout` in the kernels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Layout {
    pub first_frame: u64,
    pub frames: u32,
    pub height: u32,
    pub width: u32,
    has_masks: u32,
    cell_rows: u32,
    cell_columns: u32,
}

impl Layout {
    /// The launches of a job, in order.
    pub(super) fn launches(
        frames: Frames,
        mask: Option<Input<'_>>,
        (cell_rows, cell_columns): (usize, usize),
    ) -> impl Iterator<Item = Self> {
        let (step, has_masks) = (
            (LAUNCH_PIXELS / frames.pixels()).max(1),
            mask.is_some_and(|mask| mask.len() > frames.pixels()),
        );
        (0..frames.count).step_by(step).map(move |first| Self {
            first_frame: first as u64,
            frames: step.min(frames.count - first) as u32,
            height: frames.height as u32,
            width: frames.width as u32,
            has_masks: has_masks.into(),
            cell_rows: cell_rows as u32,
            cell_columns: cell_columns as u32,
        })
    }

    /// The job's frames that this launch takes.
    pub(super) fn range(&self) -> std::ops::Range<usize> {
        self.first_frame as usize..self.first_frame as usize + self.frames as usize
    }

    /// The pixels in one frame.
    pub(super) fn pixels(&self) -> usize {
        self.height as usize * self.width as usize
    }

    /// The cells in one frame.
    pub(super) fn cells(&self) -> usize {
        self.cell_rows as usize * self.cell_columns as usize
    }

    /// The tallies, all zero.
    pub(super) fn tallies(&self, gpu: &Gpu) -> Result<Scratch> {
        gpu.zeroed::<u32>(self.frames as usize * (3 + self.cells()))
    }
}

impl Argument for Layout {
    fn value(&self) -> Result<Value<'_>> {
        Ok(Value::Bytes(bytes_of(self)))
    }
}
