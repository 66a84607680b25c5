//! Histograms with a bin for each value.
//!
//! An increment must wait for the last one of the same counter. So neighbouring bytes count in
//! different tables, and a run of one value counts at once.

use std::mem::take;
use std::sync::Mutex;

use isokern_core::reduce::{HistogramJob, Sequence};
use isokern_core::{ElementType, Item, Result, zeroed};
use isokern_host::{Cache, lock};

use super::tally::in_turns;
use super::tiles::{Effort, Tiling};
use crate::Cpu;

/// Enough tables for bytes to hide the wait. They fill one page: counters a page apart delay each other.
const BYTE_TABLES: usize = 4;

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

fn count<T, const BINS: usize, const TABLES: usize>(
    cpu: &Cpu,
    input: Sequence<'_>,
) -> Result<Vec<u64>>
where
    T: Item + Eq + Into<usize>,
{
    let totals = Mutex::new(zeroed::<u64>(BINS)?);
    in_turns(
        &cpu.threads,
        Tiling::of(&[input], Effort::Heavy),
        BINS,
        &|tiles| {
            let mut counts = cpu.pool.scratch(BINS * TABLES)?;
            counts.fill(0);
            for range in tiles {
                count_tile::<T, BINS, TABLES>(&input.read(range)?, &mut counts);
            }
            let mut totals = lock(&totals);
            for table in counts.chunks(BINS) {
                for (total, &count) in totals.iter_mut().zip(table) {
                    *total += u64::from(count);
                }
            }
            Ok(())
        },
    )?;
    Ok(take(&mut lock(&totals)))
}

fn count_tile<T, const BINS: usize, const TABLES: usize>(items: &[T], counts: &mut [u32])
where
    T: Copy + Eq + Into<usize>,
{
    let tables: &mut [[u32; BINS]] = &mut counts.as_chunks_mut().0[..TABLES];
    let (runs, rest) = items.as_chunks::<RUN>();
    for run in runs {
        Cache::L1.prefetch_ahead(run);
        let constant = || {
            run.iter()
                .fold(true, |constant, &item| constant & (item == run[0]))
        };
        if run[..8] == run[RUN - 8..] && constant() {
            tables[0][run[0].into()] += RUN as u32;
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
