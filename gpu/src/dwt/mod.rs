//! The wavelet transform on a GPU: one launch for each of core's sweeps, whatever the batch.
//!
//! A work-group takes one [`tile`] of a [`sweep`] (`tile.cl`). Its work-items lift columns, and runs
//! of rows, in registers (`lifting.cl`), and pass them on through local memory: in one order in
//! `forward.cl` and in the other in `inverse.cl`. Each [`wavelet`] gets programs of its own.

mod sweep;
mod tile;
mod wavelet;

use bytemuck::cast_slice;
use isokern_core::dwt::{Direction, DwtJob, Lifting, Place};
use isokern_core::{ElementType, Result, with_element};

use crate::argument::Bytes;
use crate::{Argument, Gpu};
use tile::Tile;

const FORWARD: &str = concat!(
    include_str!("lifting.cl"),
    include_str!("tile.cl"),
    include_str!("forward.cl")
);
const INVERSE: &str = concat!(
    include_str!("lifting.cl"),
    include_str!("tile.cl"),
    include_str!("inverse.cl")
);

/// The samples of a group of frames: enough to make a launch's cost small, with bounded scratch.
const GROUP: usize = 16 << 20;

pub(crate) fn dwt(gpu: &Gpu, mut job: DwtJob<'_>) -> Result<()> {
    let (lifting, stencil, direction) = (job.lifting(), job.stencil(), job.direction());
    let (groups, schedule, thresholds) = (job.groups(GROUP), job.schedule(), job.thresholds());
    let (input, headroom, output) = (job.input(), job.headroom(), job.output());
    let element = output.element();
    let gains = match lifting {
        Lifting::Integer { .. } => [1.0; 2],
        Lifting::Float { gains, .. } => gains,
    };
    let rule = thresholds.map(|thresholds| thresholds.rule);
    let thresholds = thresholds
        .map(|thresholds| gpu.upload(&to_bytes(&thresholds.values, element)))
        .transpose()?;

    let tile = Tile::new(&stencil, direction);
    let defines = tile.define(wavelet::define(&lifting, &stencil, element));
    let defines = (1..)
        .zip(sweep::RULES)
        .fold(defines, |defines, (number, (_, name))| {
            defines.set(name, number)
        });
    let defines = (headroom.iter()).fold(
        defines.set("SHRINKS", u8::from(rule.is_some())),
        |defines, headroom| defines.set("LIMIT", headroom.limit().max(0)),
    );
    let is_large = headroom.map(|_| gpu.zeroed::<u32>(1)).transpose()?;
    let source = match direction {
        Direction::Forward => FORWARD,
        Direction::Inverse => INVERSE,
    };
    let reading = |read| {
        gpu.program(
            source,
            &defines.clone().element("S", read),
            tile.group(element.size()),
        )
    };
    let of_input = reading(input.element())?;
    // After pixels of another type, the second level, if there is one, needs another program.
    let mut of_coefficients = (input.element() == element).then(|| of_input.clone());

    for group in &groups {
        let schedule = schedule(group);
        let scratch = gpu.scratch::<u8>(schedule.scratch * element.size())?;
        let array = |place| -> &dyn Argument {
            match place {
                Place::Input => &input,
                Place::Output => &output,
                Place::Scratch(_) => &scratch,
            }
        };
        for sweep in &schedule.sweeps {
            let program = match &mut of_coefficients {
                _ if sweep.image.place == Place::Input => &of_input,
                Some(program) => program,
                unbuilt => unbuilt.insert(reading(element)?),
            };
            let (kernel, work_groups) = tile.launch_of(sweep, program.group_size());
            let bands = sweep::bands(sweep, kernel);
            let fields = sweep::fields(sweep, &bands, rule);
            let gains = to_bytes(&sweep::gains(sweep, gains), element);
            let gain = |index| Bytes(&gains[index * element.size()..][..element.size()]);
            let [ll, hl, lh, hh] = bands.map(|band| array(band.place));
            #[rustfmt::skip]
            program.launch(kernel.name(), work_groups, &[
                &Bytes(cast_slice(&fields)), &gain(0), &gain(1), &gain(2), &gain(3),
                array(sweep.image.place), ll, hl, lh, hh, &thresholds, &is_large,
            ])?;
        }
    }
    if let Some((headroom, is_large)) = headroom.zip(is_large) {
        headroom.report(gpu.read_array::<u32, 1>(&is_large, 0)? == [0]);
    }
    Ok(())
}

/// Numbers as coefficients. An integer's gain of a half becomes 0.
fn to_bytes(numbers: &[f64], element: ElementType) -> Vec<u8> {
    with_element!(element, T in [I16, I32, F32] => {
        numbers.iter().flat_map(|&number| (number as T).to_ne_bytes()).collect()
    }, else cast_slice(numbers).to_vec())
}
