//! Launches the reductions along an axis: a level for each factor of [`BLOCK`] in its length.

use isokern_core::reduce::{AxisJob, AxisOp, BLOCK};
use isokern_core::{Backend, Error, Result};

use super::GROUP_SIZE;
use crate::OpenCl;
use crate::{Defines, Scratch};

const SOURCE: &str = concat!(include_str!("element.cl"), include_str!("axis.cl"));

/// How many rows a work-item loads at once, as in `axis.cl`.
const FAN: usize = 8;

/// The longest axis that `fold_short` takes, and the lanes for each of its work-items.
const SHORT: usize = 4;

/// Neighbouring work-items should read this many neighbouring elements.
const COALESCED: usize = 32;

/// The work-items that keep a compute unit busy.
const ITEMS_PER_UNIT: usize = 2048;

pub(super) fn reduce_axis(cl: &OpenCl, mut job: AxisJob<'_>) -> Result<()> {
    let (input, [outer, mut len, inner]) = (job.input(), job.shape());
    let element = input.element();
    let (is_sum, mirror) = match job.op() {
        AxisOp::Sum => (true, 0u32),
        AxisOp::Min => (false, 0),
        AxisOp::Max => (false, 1),
        _ => return Err(Error::unsupported(cl.info(), "this axis reduction")),
    };
    let defines = Defines::new()
        .element("T", element)
        .set("BLOCK", BLOCK)
        .set("SHORT", SHORT)
        .set("IS_SUM", u8::from(is_sum));
    let program = cl.program(SOURCE, &defines, GROUP_SIZE)?;
    let may_overflow = is_sum && !element.is_float() && element.size() == 8;
    let overflowed = may_overflow.then(|| cl.zeroed::<u32>(1)).transpose()?;
    let partial_words = if may_overflow { 2 } else { 1 };

    let mut partials: Option<Scratch> = None;
    loop {
        if len <= SHORT && partials.is_none() {
            let lanes = outer * inner;
            let groups = lanes.div_ceil(SHORT * program.group_size());
            program.launch(
                "fold_short",
                [groups],
                &[
                    &input,
                    &lanes,
                    &(len as u32),
                    &inner,
                    &mirror,
                    &job.output(),
                    &overflowed,
                ],
            )?;
            break;
        }
        let blocks = len.div_ceil(BLOCK);
        let tasks = outer * blocks * inner;
        let span = len.min(BLOCK).next_power_of_two();
        // On a short axis, coalescing gives way to two fans of rows for each work-item.
        let coalescing = (COALESCED / inner).min((span / (2 * FAN)).max(2));
        let wanted = coalescing.max(ITEMS_PER_UNIT * cl.compute_units() / tasks);
        let sharers = wanted
            .next_power_of_two()
            .min(span.div_ceil(FAN))
            .min(program.group_size());
        let per_group = program.group_size() / sharers;
        let run = inner.min(per_group).next_power_of_two();
        let next = (blocks > 1)
            .then(|| cl.scratch::<u64>(tasks * partial_words))
            .transpose()?;
        let elements = partials.is_none().then_some(input);
        let [span, sharers, run] = [span, sharers, run].map(|count| count as u32);
        program.launch(
            "fold_axis",
            [tasks.div_ceil(per_group)],
            &[
                &elements,
                &partials,
                &outer,
                &len,
                &inner,
                &span,
                &sharers,
                &run,
                &mirror,
                &job.output(),
                &next,
                &overflowed,
            ],
        )?;
        if next.is_none() {
            break;
        }
        (partials, len) = (next, blocks);
    }
    match overflowed {
        Some(flag) if cl.read_array::<u32, 1>(&flag, 0)? != [0] => Err(job.overflow()),
        _ => Ok(()),
    }
}
