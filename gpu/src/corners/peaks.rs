//! Launches `peaks.cl`.

use isokern_core::corners::Score;
use isokern_core::{Input, Result};

use crate::Argument;
use crate::{Bytes, Defines, Gpu, Scratch};

const GROUP_SIZE: usize = 256;

/// The pixels that a work-item tests. Its peaks are the bits of a `u32`.
const ROWS: usize = 16;

/// A map to search on the device.
pub(super) struct Search<'a, T> {
    pub map: &'a dyn Argument,
    pub shape: (usize, usize),
    pub mask: Option<Input<'a>>,
    pub threshold: T,
    /// A number on the device by which the threshold is multiplied.
    pub unit: Option<&'a Scratch>,
}

/// Candidates on the device, in no order.
pub(super) struct Candidates {
    pub list: Scratch,
    pub len: usize,
}

impl<T: Score> Search<'_, T> {
    /// Only on a plateau can two neighbours both be peaks, so a quarter of the pixels is room enough
    /// for most maps. The others are searched again, with the room that they turned out to need.
    pub(super) fn run(&self, gpu: &Gpu) -> Result<Candidates> {
        let room = self.shape.0 * self.shape.1 / 4;
        match self.list(gpu, room)? {
            Candidates { len, .. } if len > room => self.list(gpu, len),
            all => Ok(all),
        }
    }

    fn list(&self, gpu: &Gpu, room: usize) -> Result<Candidates> {
        let defines = Defines::new().element("SCORE", T::TYPE).set("ROWS", ROWS);
        let program = gpu.program(include_str!("peaks.cl"), &defines, GROUP_SIZE)?;
        let (height, width) = self.shape;
        let (list, count) = (gpu.scratch::<u64>(room)?, gpu.zeroed::<u32>(1)?);
        program.launch(
            "list_peaks",
            (height - 2).div_ceil(ROWS) * width.div_ceil(program.group_size()),
            &[
                self.map,
                &(height as u32),
                &(width as u32),
                &self.mask,
                &Bytes(bytemuck::bytes_of(&self.threshold)),
                &self.unit,
                &list,
                &(room as u32),
                &count,
            ],
        )?;
        let [len] = gpu.read_array::<u32, 1>(&count, 0)?;
        Ok(Candidates {
            list,
            len: len as usize,
        })
    }
}
