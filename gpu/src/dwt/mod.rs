//! The wavelet transform on a GPU: one launch for each level.
//!
//! A work-group takes one [`tile`] of the level (`tile.cl`). Its work-items lift columns, and runs
//! of rows, in registers (`lifting.cl`), and pass them on through local memory: in one order in
//! `forward.cl` and in the other in `inverse.cl`. Each [`wavelet`] gets programs of its own.

mod tile;
mod wavelet;

use isokern_core::Result;
use isokern_core::dwt::{Direction, DwtJob, Level, Pass, Place};

use crate::Argument;
use crate::Gpu;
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

pub(crate) fn dwt(gpu: &Gpu, mut job: DwtJob<'_>) -> Result<()> {
    let (plan, lifting, direction) = (job.plan(), job.lifting(), job.direction());
    let (input, output) = (job.input(), job.output());
    let element = output.element();
    let scratch = gpu.scratch::<u8>(plan.scratch * element.size())?;
    // An array, the element at which an image starts in it, and the distance between its rows.
    let locate = |place, level: Level| -> (&dyn Argument, usize, usize) {
        match place {
            Place::Input => (&input, 0, input.shape().1),
            Place::Output => (&output, 0, output.shape().1),
            Place::Scratch(start) => (&scratch, start, level.x.len),
        }
    };
    let (source, details) = match direction {
        Direction::Forward => (FORWARD, Place::Output),
        Direction::Inverse => (INVERSE, Place::Input),
    };
    let tile = Tile::new(&lifting, direction);
    let defines = tile.define(wavelet::define(&lifting, direction, element));

    for pass in plan.passes {
        let Pass {
            level, from, to, ..
        } = pass;
        let read = if from == Place::Input {
            input.element()
        } else {
            element
        };
        let program = gpu.program(
            source,
            &defines.clone().element("S", read),
            tile.group(element.size()),
        )?;
        let (kernel, groups) = tile.launch_of(pass, program.group_size());
        let (from, to) = match pass.direction {
            Some(Direction::Forward) => (locate(from, level), locate(to, level.next())),
            Some(Direction::Inverse) => (locate(from, level.next()), locate(to, level)),
            None => (locate(from, level), locate(to, level)),
        };
        let (details, _, details_stride) = locate(details, level);
        let (height, width) = level.shape();
        let [x_parity, y_parity] = [level.x, level.y].map(|extent| extent.parity(0) as i32);
        #[rustfmt::skip]
        program.launch(kernel, groups, &[
            from.0, &from.1, &from.2,
            to.0, &to.1, &to.2,
            details, &details_stride,
            &width, &height, &x_parity, &y_parity,
        ])?;
    }
    Ok(())
}
