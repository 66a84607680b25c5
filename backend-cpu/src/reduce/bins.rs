//! Histograms with equal bins over a range.

use bytemuck::cast_slice;
use isokern_core::reduce::{BLOCK, Bins, BinsJob, Counted};
use isokern_core::{Result, Threads, with_element};
use isokern_host::Cache;
use isokern_host::multiversioned;

use super::ordinal::{Ordered, Word};
use super::tally::tally;
use super::tiles::{Effort, Tiling};
use crate::Cpu;

/// Short enough for counting one run to overlap with loading the next ones.
const RUN: usize = BLOCK / 4;

pub(super) fn histogram(cpu: &Cpu, job: BinsJob<'_>) -> Result<()> {
    let (Counted { input, include, .. }, bins) = (job.counted(), job.bins());
    let Some(valid) = bins.ordinals(job.counted()) else {
        return job.finish(isokern_host::zeroed(bins.count())?);
    };
    let size = input.item_size();
    let find_bins: FindBins = with_element!(input.element(), T => find_bins::<T>);
    let tiling = Tiling::of(&[input, include.unwrap_or(input)], Effort::Heavy);
    let counts = tally::<()>(
        cpu,
        &cpu.threads,
        tiling,
        bins.count(),
        &|(), range, tally| {
            let flags = include
                .map(|mask| mask.read::<u8>(range.clone()))
                .transpose()?;
            let mut found = [0; RUN];
            for (index, run) in input
                .read_bytes(Threads::CALLER, range)?
                .chunks(RUN * size)
                .enumerate()
            {
                Cache::L2.prefetch_ahead(run);
                let flags = flags
                    .as_ref()
                    .map_or(&[1; RUN][..], |flags| &flags[index * RUN..]);
                find_bins(run, flags, valid, bins, &mut found);
                tally.add(&found[..run.len() / size]);
            }
            Ok(())
        },
    )?;
    job.finish(counts)
}

type FindBins = fn(&[u8], &[u8], [u64; 2], Bins, &mut [u32]);

#[multiversioned]
fn find_bins<T: Ordered>(
    bytes: &[u8],
    flags: &[u8],
    valid: [u64; 2],
    bins: Bins,
    found: &mut [u32],
) {
    let valid = valid.map(Word::of);
    for ((bin, &item), &flag) in found.iter_mut().zip(cast_slice::<u8, T>(bytes)).zip(flags) {
        let counts = item.ordinal().is_within(valid) & (flag != 0);
        let inside = bins.index_of(Ordered::to_f64(item));
        *bin = if counts { inside } else { bins.count() as u32 };
    }
}
