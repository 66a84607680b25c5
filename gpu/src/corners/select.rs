//! Downloads candidates strongest first, in batches that `select.cl` picks on the device.

use std::sync::Arc;

use isokern_core::corners::Selection;
use isokern_core::{Error, Result};

use super::peaks::Candidates;
use crate::{Defines, Gpu, Program, Scratch};

const GROUP_SIZE: usize = 256;

/// Enough bins to split each octave of a float in eight, so that one pass usually finds a batch.
const BINS: usize = 1 << 12;

/// The width of a bin in each pass, as a power of two: a pass looks inside one bin of the last.
const SHIFTS: [u32; 6] = [52, 40, 28, 16, 4, 0];

/// Enough candidates for a work-group to outweigh clearing and merging its bins.
const CANDIDATES_PER_GROUP: usize = BINS;

/// A batch may be this many times what is wanted, rather than cost another pass.
const SLACK: usize = 2;

/// Offers candidates until the selection wants no more.
pub(super) fn offer(
    gpu: &Gpu,
    candidates: &Candidates,
    selection: &mut Selection<'_>,
) -> Result<()> {
    let suffices = |len: usize, wanted: usize| len <= wanted.saturating_mul(SLACK);
    if suffices(candidates.len, selection.wanted()) {
        return download(gpu, &candidates.list, candidates.len, selection);
    }
    let program = gpu.program(
        include_str!("select.cl"),
        &Defines::new().set("BINS", BINS),
        GROUP_SIZE,
    )?;
    let select = Select {
        gpu,
        program,
        candidates,
    };
    let (mut left, mut high) = (candidates.len, u64::MAX);
    while left > 0 && selection.wanted() > 0 {
        let batch = match selection.wanted() {
            wanted if suffices(left, wanted) => Batch {
                low: 0,
                high,
                len: left,
            },
            wanted => select.strongest(high, wanted)?,
        };
        download(gpu, &select.gather(&batch)?, batch.len, selection)?;
        (left, high) = (left.saturating_sub(batch.len), batch.low.saturating_sub(1));
    }
    Ok(())
}

fn download(gpu: &Gpu, list: &Scratch, len: usize, selection: &mut Selection<'_>) -> Result<()> {
    selection.offer_with(len, |to| gpu.read(list, 0, to))
}

/// The `len` candidates from `low` to `high`, inclusive.
struct Batch {
    low: u64,
    high: u64,
    len: usize,
}

struct Select<'a> {
    gpu: &'a Gpu,
    program: Arc<Program>,
    candidates: &'a Candidates,
}

impl Select<'_> {
    /// Finds about `wanted` of the strongest candidates up to `high`, where there are more.
    fn strongest(&self, high: u64, wanted: usize) -> Result<Batch> {
        // The range in which the batch ends, and the number of candidates above that range.
        let (mut low, mut top, mut above) = (0, high, 0);
        for shift in SHIFTS {
            for (bin, &count) in self.count(low, top, shift)?.iter().enumerate().rev() {
                let len = above + count as usize;
                if len < wanted {
                    above = len;
                    continue;
                }
                low += (bin as u64) << shift;
                if len <= wanted * SLACK {
                    return Ok(Batch { low, high, len });
                }
                top = top.min(low + ((1 << shift) - 1));
                break;
            }
        }
        Err(Error::Driver(format!(
            "the device miscounted {} peaks",
            self.candidates.len
        )))
    }

    fn count(&self, low: u64, high: u64, shift: u32) -> Result<[u32; BINS]> {
        let Candidates { list, len } = self.candidates;
        let counts = self.gpu.zeroed::<u32>(BINS)?;
        self.program.launch(
            "count_range",
            self.groups(),
            &[list, len, &low, &high, &shift, &counts],
        )?;
        self.gpu.read_array(&counts, 0)
    }

    fn gather(
        &self,
        Batch {
            low,
            high,
            len: room,
        }: &Batch,
    ) -> Result<Scratch> {
        let Candidates { list, len } = self.candidates;
        let (batch, count) = (self.gpu.scratch::<u64>(*room)?, self.gpu.zeroed::<u32>(1)?);
        self.program.launch(
            "gather_range",
            self.groups(),
            &[list, len, low, high, &batch, room, &count],
        )?;
        Ok(batch)
    }

    fn groups(&self) -> usize {
        self.candidates.len.div_ceil(CANDIDATES_PER_GROUP)
    }
}
