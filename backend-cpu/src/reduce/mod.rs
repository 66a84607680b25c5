//! Reductions at the speed of memory.
//!
//! A sequence is cut into tiles that fit in cache. Each kernel reduces one tile on one thread, and
//! the results merge in core's tree, so neither the tiles' size nor the threads change any bit.

mod axis;
mod bins;
mod block;
mod extrema;
mod find;
mod groups;
mod histogram;
mod key;
mod ordinal;
mod quantile;
mod sample;
mod stats;
mod strips;
mod sum;
mod tally;
mod tiles;
mod transposed;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use isokern_core::reduce::{CustomJob, Merge, MinMaxJob, ReduceJob, Sequence, StatsJob, SumJob};
use isokern_core::{Error, Output, Result, Threads, with_element};

use crate::Cpu;
use key::Bounds;
use sum::Summed;
use tiles::{Effort, Tiling};

pub(crate) fn reduce(cpu: &Cpu, job: ReduceJob<'_>) -> Result<()> {
    match job {
        ReduceJob::Sum(job) => sum(cpu, job),
        ReduceJob::MinMax(job) => min_max(cpu, job),
        ReduceJob::Stats(job) => stats(cpu, job),
        ReduceJob::Find(job) => find::find(cpu, job),
        ReduceJob::Histogram(job) => histogram::histogram(cpu, job),
        ReduceJob::Axis(job) => axis::reduce_axis(cpu, job),
        ReduceJob::Bins(job) => bins::histogram(cpu, job),
        ReduceJob::Quantile(job) => quantile::quantiles(cpu, job),
        ReduceJob::AxisQuantile(job) => quantile::axis_quantiles(cpu, job),
        ReduceJob::GroupStats(job) => groups::group_stats(cpu, job),
        ReduceJob::Custom(job) => custom(cpu, job),
        _ => Err(Error::unsupported(&cpu.info, "this reduction")),
    }
}

fn sum(cpu: &Cpu, job: SumJob<'_>) -> Result<()> {
    let input = job.input();
    if let Some(sum) = transposed::try_sum(cpu, input) {
        return job.finish(sum?);
    }
    let cold = input.is_packed() && Effort::Light.needs_threads(input.as_bytes().len());
    let sum = in_tiles(
        cpu,
        input,
        None,
        Effort::Light,
        &|_, bytes, _| with_element!(input.element(), T => T::sum(cast_slice(bytes), cold)),
    )?;
    job.finish(sum)
}

fn min_max(cpu: &Cpu, job: MinMaxJob<'_>) -> Result<()> {
    let input = job.input();
    let extrema = in_tiles(cpu, input, None, Effort::Light, &|start, bytes, _| {
        let extrema = with_element!(input.element(), T => extrema::min_max::<T>(cast_slice(bytes)));
        extrema.map(|extrema| extrema.offset(start))
    })?;
    job.finish(extrema)
}

fn stats(cpu: &Cpu, job: StatsJob<'_>) -> Result<()> {
    let (input, valid) = (job.input(), job.valid());
    let summary = in_tiles(
        cpu,
        input,
        job.include(),
        Effort::Heavy,
        &|start, bytes, include| {
            with_element!(input.element(), T => {
                stats::summarise::<T>(cast_slice(bytes), include, Bounds::of(&valid)).offset(start)
            })
        },
    )?;
    job.finish(summary)
}

/// Reduces a subtree, given its position, its bytes and its part of the mask.
type Kernel<'k, M> = dyn Fn(usize, &[u8], Option<&[u8]>) -> M + Sync + 'k;

/// Runs `kernel` on subtrees that make up the input, and merges the results.
fn in_tiles<M: Merge + Send>(
    cpu: &Cpu,
    input: Sequence<'_>,
    include: Option<Sequence<'_>>,
    effort: Effort,
    kernel: &Kernel<'_, M>,
) -> Result<M> {
    let in_order = |range: Range<usize>| {
        let include = include.map(|mask| mask.read(range.clone())).transpose()?;
        let bytes = input.read_bytes(Threads::CALLER, range.clone())?;
        Ok(kernel(range.start, &bytes, include.as_deref()))
    };
    match transposed::Bands::of(input, include) {
        Some(bands) => bands.reduce(cpu, kernel, &in_order),
        None => {
            Tiling::of(&[input, include.unwrap_or(input)], effort).reduce(&cpu.threads, &in_order)
        }
    }
}

fn custom(cpu: &Cpu, job: CustomJob<'_>) -> Result<()> {
    let total = Tiling::of(job.inputs(), Effort::Heavy)
        .reduce(&cpu.threads, &|range| job.accumulate(range))?;
    job.finish(total)
}

/// The bytes of an output, which in a reduction has no gaps.
fn output_bytes(output: Output<'_>) -> Result<&mut [u8]> {
    with_element!(output.element(), T => {
        Ok(cast_slice_mut(crate::contiguous::slice_mut::<T>(output)?))
    })
}
