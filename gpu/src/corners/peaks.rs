//! Launches `peaks.cl`.

use isokern_core::{ElementType, Input, Result, zeroed};

use super::layout::Layout;
use crate::threshold::Test;
use crate::{Argument, Bytes, Gpu, Scratch};

const SOURCE: &str = concat!(
    include_str!("layout.cl"),
    include_str!("../threshold/pixel_test.cl"),
    include_str!("peaks.cl")
);

const GROUP_SIZE: usize = 256;

/// The pixels that a work-item tests. Its peaks are the bits of a `u32`.
const ROWS: usize = 16;

/// Maps to search on the device.
pub(super) struct PeakSearch<'a> {
    pub maps: &'a dyn Argument,
    pub element: ElementType,
    pub layout: Layout,
    pub mask: Option<Input<'a>>,
    pub test: &'a Test<'a>,
    /// For corners, and otherwise 0.
    pub quality: f32,
    pub tallies: Scratch,
}

/// Candidates on the device, in no order.
pub(super) struct Candidates {
    /// A list for each frame, `room` candidates apart.
    pub lists: Scratch,
    pub room: usize,
    /// The `u64`s in a candidate.
    pub words: usize,
    /// The length of each list.
    pub lens: Vec<u32>,
}

impl PeakSearch<'_> {
    /// Lists the peaks, and also returns the bits of each frame's largest pixel from the tallies.
    ///
    /// Only on a plateau can two neighbours both be peaks, so a quarter of the pixels is room enough
    /// for most maps. The others are searched again, with the room that they turned out to need.
    pub(super) fn run(&self, gpu: &Gpu) -> Result<(Candidates, Vec<u32>)> {
        let (frames, words) = (self.layout.frames as usize, self.element.size().div_ceil(4));
        let mut room = self.layout.pixels() / 4;
        let mut lists = self.list(gpu, room, words, &self.tallies)?;
        let mut lens = zeroed::<u32>(2 * frames)?;
        gpu.read(&self.tallies, 0, &mut lens)?;
        let largest = lens.split_off(frames);
        let longest = lens.iter().fold(0, |most, &len| most.max(len as usize));
        if longest > room {
            drop(lists);
            (room, lists) = (
                longest,
                self.list(gpu, longest, words, &gpu.zeroed::<u32>(frames)?)?,
            );
        }
        Ok((
            Candidates {
                lists,
                room,
                words,
                lens,
            },
            largest,
        ))
    }

    fn list(&self, gpu: &Gpu, room: usize, words: usize, counts: &Scratch) -> Result<Scratch> {
        let defines = self.test.defines.clone().set("ROWS", ROWS);
        let program = gpu.program(SOURCE, &defines, GROUP_SIZE)?;
        let [frames, height, width] =
            [self.layout.frames, self.layout.height, self.layout.width].map(|len| len as usize);
        let lists = gpu.scratch::<u64>(frames * room * words)?;
        program.launch(
            "list_peaks",
            frames * (height - 2).div_ceil(ROWS) * width.div_ceil(program.group_size()),
            &[
                self.maps,
                &self.layout,
                &self.mask,
                &Bytes(&self.test.bytes),
                &self.test.thresholds,
                &self.test.period(),
                &self.quality,
                &self.tallies,
                &lists,
                &(room as u32),
                counts,
            ],
        )?;
        Ok(lists)
    }
}
