//! Histograms.
//!
//! An increment must wait for the last one of the same counter. So neighbouring bytes count in
//! different tables, and a run of one value counts at once.

use std::sync::Mutex;

use isokern_core::reduce::{HistogramJob, Merge, Sequence};
use isokern_core::{ElementType, Item, Result};

use super::tiles::{Effort, Tiling};
use crate::Cpu;

/// Enough tables for bytes to hide the wait. They take half of L1.
const BYTE_TABLES: usize = 8;

/// Below this many bytes, clearing and adding up the tables costs more than it saves.
const FEW_BYTES: usize = 2048;

/// The length of the runs that are tested for being constant.
const RUN: usize = 64;

pub(super) fn histogram(cpu: &Cpu, job: HistogramJob<'_>) -> Result<()> {
    let input = job.input();
    let counts = match input.element() {
        ElementType::U8 if input.len() < FEW_BYTES => count::<u8, 256, 1>(cpu, input),
        ElementType::U8 => count::<u8, 256, BYTE_TABLES>(cpu, input),
        _ => count::<u16, 65536, 1>(cpu, input),
    };
    job.finish(counts?)
}

/// Each thread counts the tiles that it wins in tables of its own.
fn count<T, const BINS: usize, const TABLES: usize>(
    cpu: &Cpu,
    input: Sequence<'_>,
) -> Result<Vec<u64>>
where
    T: Item + Eq + Into<usize>,
{
    let tiling = Tiling::of(&[input], Effort::Heavy);
    let workers = if tiling.threaded {
        cpu.threads.count().min(tiling.ranges().len())
    } else {
        1
    };
    let queue = Mutex::new(tiling.ranges());
    let histograms = cpu.threads.map(0..workers, |_| {
        let mut counts = isokern_core::zeroed(BINS * TABLES)?;
        while let Some(range) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            count_tile::<T, BINS, TABLES>(&input.read(range)?, &mut counts);
        }
        let (first, others) = counts.split_at_mut(BINS);
        for table in others.chunks_exact(BINS) {
            first
                .iter_mut()
                .zip(table)
                .for_each(|(count, more)| *count += more);
        }
        counts.truncate(BINS);
        Ok(counts)
    });
    histograms
        .into_iter()
        .reduce(Merge::merge)
        .expect("there is a worker")
}

fn count_tile<T, const BINS: usize, const TABLES: usize>(items: &[T], counts: &mut [u64])
where
    T: Copy + Eq + Into<usize>,
{
    let tables: &mut [[u64; BINS]] = &mut counts.as_chunks_mut().0[..TABLES];
    let (runs, rest) = items.as_chunks::<RUN>();
    for run in runs {
        if run
            .iter()
            .fold(true, |constant, &item| constant & (item == run[0]))
        {
            tables[0][run[0].into()] += RUN as u64;
            continue;
        }
        for group in run.as_chunks::<8>().0 {
            for (index, &item) in group.iter().enumerate() {
                tables[index % TABLES][item.into()] += 1;
            }
        }
    }
    for &item in rest {
        tables[0][item.into()] += 1;
    }
}
