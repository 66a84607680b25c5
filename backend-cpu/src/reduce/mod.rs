//! Reductions at the speed of memory.
//!
//! A sequence is cut into tiles that fit in cache. Each kernel reduces one tile on one thread, and
//! the results merge in core's tree, so neither the tiles' size nor the threads change any bit.

mod axis;
mod block;
mod extrema;
mod find;
mod histogram;
mod key;
mod stats;
mod sum;
mod tiles;

use isokern_core::reduce::{CustomJob, MinMaxJob, ReduceJob, StatsJob, SumJob};
use isokern_core::{Error, Result, with_element};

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
        ReduceJob::Custom(job) => custom(cpu, job),
        _ => Err(Error::unsupported(&cpu.info, "this reduction")),
    }
}

fn sum(cpu: &Cpu, job: SumJob<'_>) -> Result<()> {
    let input = job.input();
    let tiling = Tiling::of(&[input], Effort::Light);
    let cold = tiling.threaded && input.is_packed();
    let sum = tiling.reduce(
        cpu,
        &|range| with_element!(input.element(), T => Ok(T::sum(&input.read(range)?, cold))),
    )?;
    job.finish(sum)
}

fn min_max(cpu: &Cpu, job: MinMaxJob<'_>) -> Result<()> {
    let input = job.input();
    let extrema = Tiling::of(&[input], Effort::Light).reduce(cpu, &|range| {
        let start = range.start;
        let extrema =
            with_element!(input.element(), T => extrema::min_max::<T>(&input.read(range)?));
        Ok(extrema.map(|extrema| extrema.offset(start)))
    })?;
    job.finish(extrema)
}

fn stats(cpu: &Cpu, job: StatsJob<'_>) -> Result<()> {
    let (input, include, valid) = (job.input(), job.include(), job.valid());
    let tiling = Tiling::of(&[input, include.unwrap_or(input)], Effort::Heavy);
    let summary = tiling.reduce(cpu, &|range| {
        let start = range.start;
        let include = include.map(|mask| mask.read(range.clone())).transpose()?;
        let summary = with_element!(input.element(), T => {
            stats::summarise::<T>(&input.read(range)?, include.as_deref(), Bounds::of(&valid))
        });
        Ok(summary.offset(start))
    })?;
    job.finish(summary)
}

fn custom(cpu: &Cpu, job: CustomJob<'_>) -> Result<()> {
    let total =
        Tiling::of(job.inputs(), Effort::Heavy).reduce(cpu, &|range| job.accumulate(range))?;
    job.finish(total)
}
