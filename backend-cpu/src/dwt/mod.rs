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
//! memory's latency. [`watch`] looks out for integers that may overflow.

mod arrays;
mod forward;
mod inverse;
mod line;
mod ring;
mod rows;
mod sample;
mod tile;
mod traffic;
mod watch;

use isokern_core::dwt::{Direction, DwtJob, FRAME_AXES, Group, Lifting};
use isokern_core::{ElementType, Result, Threads};
use isokern_host::strided;

use crate::Cpu;
use arrays::{Arrays, Input, ViewMut};
use line::Wavelet;
use sample::{LANES, Sample};
use tile::Tiling;

/// The samples of a group of small frames. It goes through all its levels in one thread's L2.
const GROUP: usize = 64 << 10;

/// The largest group that a thread takes alone. Threads share a larger one, and its scratch.
const LONE_GROUP: usize = 1 << 20;

/// The longest row for which a group's two transpositions cost less than they save.
const NARROW_ROW: usize = 128;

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
    let headroom = job.headroom().inspect(|headroom| headroom.report(true));
    let (input, [input_shape, output_shape]) = (job.input(), job.shapes());
    let (groups, lens) = (job.groups(GROUP), [input.len(), job.output().len()]);
    let outputs = arrays::cut(job.output().host()?, output_shape, &groups);

    let transform = |threads: &Threads,
                     group: &Group,
                     input: Input<'_, T>,
                     mut output: ViewMut<'_, T>,
                     lens| {
        let schedule = schedule(group);
        let mut scratch = cpu.pool.scratch::<T>(schedule.scratch)?;
        schedule.sweeps.iter().try_for_each(|sweep| {
            let tiling = Tiling::new(sweep, &wavelet, headroom, lens);
            let arrays = Arrays::new(sweep, &input, &mut output, &mut scratch);
            match direction {
                Direction::Forward => forward::split(threads, &cpu.pool, &tiling, arrays),
                Direction::Inverse => {
                    inverse::merge(threads, &cpu.pool, &tiling, arrays, thresholds)
                }
            }
        })
    };
    let run_group = |threads: &Threads, (group, mut output): (&Group, ViewMut<'_, T>)| {
        let input = Input::new(input, input_shape, group)?;
        let [frames, _, _, width, channels] = group.shape();
        if width * channels > NARROW_ROW || frames < LANES.max(width * channels) {
            return transform(threads, group, input, output, lens);
        }
        // Short rows would leave vectors half empty, so the frames go side by side as channels.
        let mut group = group.clone();
        group.axes.swap(0, 4);
        let input_frame_len: usize = FRAME_AXES.iter().map(|&axis| input_shape[axis]).product();
        let mut from = cpu.pool.scratch(frames * channels * input_frame_len)?;
        let mut to = cpu.pool.scratch::<T>(output.len())?;
        let mut result =
            ViewMut::from_shape(group.shape(), &mut to).expect("it has the group's length");
        transform(
            Threads::CALLER,
            &group,
            input.transposed(&mut from),
            result.view_mut(),
            [output.len(); 2],
        )?;
        output.swap_axes(0, 4);
        strided::copy(Threads::CALLER, output.into_dyn(), result.view().into_dyn());
        Ok(())
    };
    let is_many_small = groups.len() > 1
        && outputs[0].len() <= LONE_GROUP
        && groups.len() >= 2 * cpu.threads.count();
    let mut tasks = groups.iter().zip(outputs);
    if is_many_small {
        cpu.threads
            .try_for_each(tasks, |task| run_group(Threads::CALLER, task))
    } else {
        tasks.try_for_each(|task| run_group(&cpu.threads, task))
    }
}
