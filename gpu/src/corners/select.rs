//! Downloads candidates strongest first, in batches that `select.cl` picks on the device.

use std::sync::Arc;

use bytemuck::cast_slice_mut;
use isokern_core::corners::Selection;
use isokern_core::{Error, Result, zeroed};
use isokern_host::Threads;

use super::layout::Layout;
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

/// Up to this many candidates, the host is done with a whole list sooner than the device is with
/// picking from it.
const SHORT_LIST: usize = 8 << 10;

/// Likewise where the host's threads share the frames, or where cells would take several picks.
const SHORT_SHARED_LIST: usize = 32 << 10;

/// Offers each frame's candidates until its selection wants no more. Short lists come down together.
pub(super) fn offer(
    gpu: &Gpu,
    candidates: &Candidates,
    layout: Layout,
    selections: &mut [Selection<'_>],
) -> Result<()> {
    let Candidates {
        lists,
        room,
        words,
        lens,
    } = candidates;
    let short = if lens.len() > 1 || layout.cells() > 1 {
        SHORT_SHARED_LIST
    } else {
        SHORT_LIST
    };
    let mut ends = zeroed::<u64>(lens.len() + 1)?;
    for (frame, selection) in selections.iter_mut().enumerate() {
        let mut len = lens[frame] as usize;
        if *words == 1 && len > short && !suffices(len, selection.wanted()) {
            let select = Select {
                gpu,
                program: program(gpu)?,
                list: lists,
                first: frame * room,
                len,
            };
            offer_in_batches(&select, selection)?;
            len = 0;
        }
        ends[frame + 1] = ends[frame] + (len * words) as u64;
    }
    let mut downloaded = selections[0].scratch::<u64>(ends[lens.len()] as usize)?;
    if lens.len() == 1 || downloaded.is_empty() {
        gpu.read(lists, 0, &mut downloaded)?;
    } else {
        let (ends, packed) = (gpu.upload(&ends)?, gpu.scratch::<u64>(downloaded.len())?);
        program(gpu)?.launch(
            "pack_lists",
            lens.len(),
            &[lists, &(room * words), &ends, &packed],
        )?;
        gpu.read(&packed, 0, &mut downloaded)?;
    }
    let mut rest = &mut *downloaded;
    let lists = ends.windows(2).map(|ends| {
        let list = rest.split_off_mut(..(ends[1] - ends[0]) as usize);
        list.expect("the lists were counted")
    });
    Threads::CURRENT.try_for_each(lists.zip(selections), |(list, selection)| match words {
        1 => selection.offer_all::<u32>(cast_slice_mut(list)),
        _ => selection.offer_all::<u64>(cast_slice_mut(list)),
    })
}

fn program(gpu: &Gpu) -> Result<Arc<Program>> {
    gpu.program(
        include_str!("select.cl"),
        &Defines::new().set("BINS", BINS),
        GROUP_SIZE,
    )
}

fn suffices(len: usize, wanted: usize) -> bool {
    len <= wanted.saturating_mul(SLACK)
}

fn offer_in_batches(select: &Select<'_>, selection: &mut Selection<'_>) -> Result<()> {
    let (mut left, mut high) = (select.len, u64::MAX);
    while left > 0 && selection.wanted() > 0 {
        let batch = match selection.wanted() {
            wanted if suffices(left, wanted) => Batch {
                low: 0,
                high,
                len: left,
            },
            wanted => select.strongest(high, wanted)?,
        };
        let list = select.gather(&batch)?;
        selection.offer_with(batch.len, |to| select.gpu.read(&list, 0, to))?;
        (left, high) = (left.saturating_sub(batch.len), batch.low.saturating_sub(1));
    }
    Ok(())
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
    /// The frame's candidates are `len` of these, from `first` on.
    list: &'a Scratch,
    first: usize,
    len: usize,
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
            self.len
        )))
    }

    fn count(&self, low: u64, high: u64, shift: u32) -> Result<[u32; BINS]> {
        let (list, first, len) = (self.list, &self.first, &self.len);
        let counts = self.gpu.zeroed::<u32>(BINS)?;
        self.program.launch(
            "count_range",
            self.groups(),
            &[list, first, len, &low, &high, &shift, &counts],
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
        let (list, first, len) = (self.list, &self.first, &self.len);
        let (batch, count) = (self.gpu.scratch::<u64>(*room)?, self.gpu.zeroed::<u32>(1)?);
        self.program.launch(
            "gather_range",
            self.groups(),
            &[list, first, len, low, high, &batch, room, &count],
        )?;
        Ok(batch)
    }

    fn groups(&self) -> usize {
        self.len.div_ceil(CANDIDATES_PER_GROUP)
    }
}
