//! The wavelet transform on the CPU: one pass over memory for each level.
//!
//! [`tile`] cuts a level up. In [`forward`], a tile's rows come from the [`image`], are lifted down
//! the [`columns`] and then along the [`rows`], and go straight to their bands. [`inverse`] runs
//! the same stages backwards. The arithmetic is all in [`sample`], [`traffic`] hides memory's
//! latency, and [`places`] finds each pass's arrays.

mod columns;
mod forward;
mod image;
mod inverse;
mod places;
mod rows;
mod sample;
mod tile;
mod traffic;

use isokern_core::dwt::{Direction, DwtJob, Extent, Lifting, Step};
use isokern_core::{ElementType, Result, RowsMut};
use ndarray::ArrayViewMut2;

use crate::Cpu;
use image::Image;
use places::Places;
use sample::{Sample, Shifts};
use tile::{Line, Tiling};

pub(crate) fn dwt(cpu: &Cpu, mut job: DwtJob<'_>) -> Result<()> {
    let unit = [Shifts::NONE; 2];
    match (job.lifting(), job.output().element()) {
        (Lifting::Integer { steps }, ElementType::I16) => run::<i16>(cpu, job, &steps, unit),
        (Lifting::Integer { steps }, _) => run::<i32>(cpu, job, &steps, unit),
        (Lifting::Float { steps, gains }, ElementType::F32) => run::<f32>(cpu, job, &steps, gains),
        (Lifting::Float { steps, gains }, _) => run::<f64>(cpu, job, &steps, gains),
    }
}

fn run<T: Sample>(
    cpu: &Cpu,
    mut job: DwtJob<'_>,
    steps: &[Step<T::Update>],
    gains: [T::Gain; 2],
) -> Result<()> {
    let (plan, direction) = (job.plan(), job.direction());
    let line = |extent: Extent| {
        let (steps, gains) = match extent.len {
            1 => (&[][..], T::lone_gains(direction)),
            _ => (steps, gains),
        };
        Line {
            extent,
            steps,
            gains,
        }
    };
    let mut scratch = cpu.pool.scratch::<T>(plan.scratch)?;
    for pass in plan.passes {
        let [x, y] = [pass.level.x, pass.level.y].map(line);
        let tiling = Tiling::new(x, y, job.output().len());
        let mut places = Places {
            input: job.input(),
            output: job.output().host()?,
            scratch: &mut scratch,
        };
        match pass.direction {
            Some(Direction::Forward) => {
                let (image, bands) = places.of_split(pass)?;
                forward::split(cpu, &tiling, image, bands)?;
            }
            Some(Direction::Inverse) => {
                let (bands, image) = places.of_merge(pass)?;
                inverse::merge(cpu, &tiling, bands, image)?;
            }
            None => {
                let (from, to) = places.of_copy(pass)?;
                copy(cpu, &tiling, from, to);
            }
        }
    }
    Ok(())
}

fn copy<T: Sample>(
    cpu: &Cpu,
    tiling: &Tiling<'_, T>,
    from: Image<'_, T>,
    to: ArrayViewMut2<'_, T>,
) {
    cpu.threads
        .for_each(tiling.blocks_of(cpu, to), |(block, to)| {
            for (y, row) in block.rows.zip(to.into_row_slices()) {
                from.load(y, block.columns.clone(), row);
            }
        });
}
