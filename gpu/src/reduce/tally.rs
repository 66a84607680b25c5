//! Launches `tally`: histograms with bins, and the passes of core's selection of quantiles.

use bytemuck::bytes_of;
use isokern_core::reduce::{BinsJob, Lanes, pairwise, select_quantiles};
use isokern_core::{Result, zeroed};

use super::members::{Members, with_members};
use super::{GROUP_SIZE, WINDOW, local_counters};
use crate::{Argument, Bytes, Defines, Gpu};

const SOURCE: &str = with_members!("tally.cl");

/// The most counters in local memory, which leaves room for several groups on a compute unit.
const MOST_COUNTERS: usize = 4096;

/// More copies of a counter would take longer to add up than they save.
const MOST_COPIES: usize = 8;

/// Enough groups to hide the wait for memory. Each more clears and adds up its counters too.
const GROUPS_PER_UNIT: usize = 2;

/// The members that a work-item loads at once, as in `members.cl`.
const FAN: usize = 8;

pub(super) fn histogram(gpu: &Gpu, job: BinsJob<'_>) -> Result<()> {
    let (lanes, bins) = (Lanes::whole(job.counted().input.len()), job.bins());
    let Some(valid) = bins.ordinals(job.counted()) else {
        return job.finish(zeroed(bins.count())?);
    };
    let mut members = Members::new(gpu, job.counted(), Some(lanes))?;
    members.valid = valid;
    let [first, last] = bins.range();
    let per_unit = bins.count() as f64 / (last - first);
    let rule: [&dyn Argument; _] = [&first, &bins.width(), &per_unit, &(bins.count() as u32)];
    let defines = members.defines().with_f64().set("IN_WINDOWS", 0);
    job.finish(tally(
        gpu,
        &members,
        defines,
        (lanes, 0),
        bins.count(),
        &rule,
    )?)
}

/// The quantiles of one long lane.
pub(super) fn quantiles(
    gpu: &Gpu,
    members: &mut Members<'_>,
    lane: (Lanes<'_>, usize),
    fractions: &[f64],
) -> Result<Vec<f64>> {
    select_quantiles(
        members.counted,
        fractions,
        local_counters(gpu, MOST_COUNTERS),
        &mut |windows, bins| {
            members.valid = [windows[0].low, windows[windows.len() - 1].high];
            let all = (windows.len() > 2)
                .then(|| gpu.upload(windows))
                .transpose()?;
            let [first, last] =
                [0, windows.len() - 1].map(|index| Bytes(bytes_of(&windows[index])));
            let rule: [&dyn Argument; _] =
                [&first, &last, &all, &(windows.len() as u32), &(bins as u32)];
            tally(
                gpu,
                members,
                members.defines().set("IN_WINDOWS", 1),
                lane,
                windows.len() * bins,
                &rule,
            )
        },
    )
}

fn tally(
    gpu: &Gpu,
    members: &Members<'_>,
    defines: Defines,
    (lanes, lane): (Lanes<'_>, usize),
    counters: usize,
    rule: &[&dyn Argument],
) -> Result<Vec<u64>> {
    let [_, len, inner] = lanes.shape;
    let program = gpu.program(
        SOURCE,
        &defines.set("COUNTERS", local_counters(gpu, MOST_COUNTERS)),
        4 * GROUP_SIZE,
    )?;
    let copies = 1u32
        << (local_counters(gpu, MOST_COUNTERS) / counters)
            .clamp(1, MOST_COPIES)
            .ilog2();
    pairwise(0..len, WINDOW, &mut |range| {
        let groups = range
            .len()
            .div_ceil(FAN * program.group_size())
            .min(GROUPS_PER_UNIT * gpu.compute_units());
        let (totals, count) = (gpu.zeroed::<u32>(counters)?, range.len() as u32);
        let arguments: [&dyn Argument; _] = [
            &lane,
            &len,
            &inner,
            &range.start,
            &count,
            &(counters as u32),
            &copies,
            &totals,
        ];
        members.launch(&program, "tally", groups, &[&arguments, rule].concat())?;
        let mut counts = zeroed::<u32>(counters)?;
        gpu.read(&totals, 0, &mut counts)?;
        Ok(counts.into_iter().map(u64::from).collect())
    })
}
