//! The wavelet transform on the CPU.
//!
//! Core turns a job into sweeps: passes over memory that each lift along y and x. A sweep is cut
//! into blocks for the threads and a block into tiles ([`tile`]), whose rows stream through a few
//! kilobytes of cache ([`ring`]):
//!
//! ```text
//! forward   image ─ split ─► four rings ─ lift down ─ lift across ─► four bands
//! inverse   four bands ─ shrink ─► four rings ─ lift across ─ lift down ─ merge ─► image
//! ```
//!
//! The rings keep even and odd samples apart along both axes, so that a step in either direction is
//! the same flat loop over three slices. That loop and the other arithmetic are in [`sample`].
//! [`arrays`] borrows a sweep's memory, [`rows`] moves samples in and out, and [`traffic`] hides
//! memory's latency.

mod arrays;
mod forward;
mod inverse;
mod line;
mod ring;
mod rows;
mod sample;
mod tile;
mod traffic;

use isokern_core::dwt::{Direction, DwtJob, Group, Lifting, Schedule};
use isokern_core::{ElementType, Result, Threads};

use crate::Cpu;
use arrays::{Arrays, ViewMut};
use line::Wavelet;
use sample::Sample;
use tile::Tiling;

/// The samples of a group of small frames. It goes through all its levels in one thread's L2.
const GROUP: usize = 64 << 10;

/// The largest group that a thread takes alone. Threads share a larger one, and its scratch.
const LONE_GROUP: usize = 1 << 20;

pub(crate) fn dwt(cpu: &Cpu, mut job: DwtJob<'_>) -> Result<()> {
    match (job.lifting(), job.output().element()) {
        (Lifting::Integer { steps }, element) => {
            let updates = steps.iter().map(|step| step.update);
            match element {
                ElementType::I16 => run::<i16>(cpu, job, updates, [1.0; 2]),
                _ => run::<i32>(cpu, job, updates, [1.0; 2]),
            }
        }
        (Lifting::Float { steps, gains }, element) => {
            let updates = steps.iter().map(|step| step.update);
            match element {
                ElementType::F32 => run::<f32>(cpu, job, updates, gains),
                _ => run::<f64>(cpu, job, updates, gains),
            }
        }
    }
}

fn run<T: Sample>(
    cpu: &Cpu,
    mut job: DwtJob<'_>,
    updates: impl Iterator<Item = T::Update>,
    gains: [f64; 2],
) -> Result<()> {
    let wavelet = Wavelet::<T>::new(updates, gains, job.stencil(), job.direction());
    let (direction, thresholds, schedule) = (job.direction(), job.thresholds(), job.schedule());
    let (input, [input_shape, output_shape]) = (job.input(), job.shapes());
    let (groups, job_len) = (job.groups(GROUP), job.output().len());
    let outputs = arrays::cut(job.output().host()?, output_shape, &groups);

    let transform = |threads: &Threads, (group, mut output): (&Group, ViewMut<'_, T>)| {
        let Schedule {
            scratch, sweeps, ..
        } = schedule(group);
        let mut scratch = cpu.pool.scratch::<T>(scratch)?;
        let input = arrays::Input::new(input, input_shape, group)?;
        for sweep in &sweeps {
            let tiling = Tiling::new(sweep, &wavelet, job_len);
            let arrays = Arrays::new(sweep, &input, &mut output, &mut scratch);
            match direction {
                Direction::Forward => forward::split(threads, &cpu.pool, &tiling, arrays)?,
                Direction::Inverse => {
                    inverse::merge(threads, &cpu.pool, &tiling, arrays, thresholds)?
                }
            }
        }
        Ok(())
    };
    let is_many_small = groups.len() > 1
        && outputs[0].len() <= LONE_GROUP
        && groups.len() >= 2 * cpu.threads.count();
    let mut tasks = groups.iter().zip(outputs);
    if is_many_small {
        cpu.threads
            .try_for_each(tasks, |task| transform(Threads::CALLER, task))
    } else {
        tasks.try_for_each(|task| transform(&cpu.threads, task))
    }
}
