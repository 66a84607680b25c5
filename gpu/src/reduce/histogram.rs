//! Launches `histogram`.

use isokern_core::Result;
use isokern_core::reduce::{BLOCK, HistogramJob, pairwise};

use super::{GROUP_SIZE, Teams, WINDOW, local_counters};
use crate::Gpu;

const SOURCE: &str = concat!(
    include_str!("element.cl"),
    include_str!("block.cl"),
    include_str!("histogram.cl")
);

/// The most counters in local memory: a copy of the 256 bins for each of a GPU's 32 banks.
const MOST_COUNTERS: usize = 256 * 32;

/// Enough groups to hide the wait for memory. Each more clears and adds up its counters too.
const GROUPS_PER_UNIT: usize = 4;

pub(super) fn histogram(gpu: &Gpu, job: HistogramJob<'_>) -> Result<()> {
    let input = job.input();
    let bins = 1 << (8 * input.item_size());
    let counters = local_counters(gpu, MOST_COUNTERS);
    let local_bins = counters.min(bins);
    let teams = Teams::of(input.element());
    let defines = teams
        .defines()
        .set("LOCAL_BINS", local_bins)
        .set("COPIES", counters / local_bins);
    let program = gpu.program(SOURCE, &defines, GROUP_SIZE)?;

    let counts: Result<Vec<u64>> = pairwise(0..input.len(), WINDOW, &mut |range| {
        let groups = range
            .len()
            .div_ceil(teams.turn_len(&program))
            .min(GROUPS_PER_UNIT * gpu.compute_units());
        let totals = gpu.zeroed::<u32>(bins)?;
        program.launch(
            "histogram",
            groups,
            &[&input, &range.start, &(range.len() as u32), &totals],
        )?;
        let mut counts = vec![0u32; bins];
        gpu.read(&totals, 0, &mut counts)?;
        let padding = range.len().next_multiple_of(BLOCK) - range.len();
        counts[0] = counts[0].wrapping_sub(padding as u32);
        Ok(counts.into_iter().map(u64::from).collect())
    });
    job.finish(counts?)
}
