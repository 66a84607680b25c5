//! Launches the reductions along an axis: each level leaves a shorter one for the next.

use isokern_core::reduce::{AxisJob, AxisOp, BLOCK};
use isokern_core::{Error, Result};

use super::members::upload_permutation;
use super::{COALESCED, GROUP_SIZE, ITEMS_PER_UNIT};
use crate::{Argument, Defines, Gpu, Scratch};

const SOURCE: &str = concat!(
    include_str!("element.cl"),
    include_str!("permutation.cl"),
    include_str!("axis.cl")
);

/// How many rows a work-item loads at once, as in `axis.cl`.
const FAN: usize = 8;

/// The longest axis that `fold_short` takes, and the lanes for each of its work-items.
const SHORT: usize = 4;

pub(super) fn reduce_axis(gpu: &Gpu, mut job: AxisJob<'_>) -> Result<()> {
    let (input, [outer, mut len, inner]) = (job.input(), job.shape());
    let element = input.element();
    let (is_sum, mirror) = match job.op() {
        AxisOp::Sum => (true, 0u32),
        AxisOp::Min => (false, 0),
        AxisOp::Max => (false, 1),
        _ => return Err(Error::unsupported(gpu.info(), "this axis reduction")),
    };
    let axes = upload_permutation(gpu, job.lanes())?;
    let defines = Defines::new()
        .set("PERMUTED", u8::from(axes.is_some()))
        .element("T", element)
        .set("BLOCK", BLOCK)
        .set("SHORT", SHORT)
        .set("IS_SUM", u8::from(is_sum));
    let program = gpu.program(SOURCE, &defines, GROUP_SIZE)?;
    let may_overflow = is_sum && !element.is_float() && element.size() == 8;
    let overflowed = may_overflow.then(|| gpu.zeroed::<u32>(1)).transpose()?;
    let partial_words = if may_overflow { 2 } else { 1 };

    let lanes = outer * inner;
    if len <= SHORT {
        let groups = lanes.div_ceil(SHORT * program.group_size());
        let arguments: [&dyn Argument; _] = [
            &input,
            &axes,
            &lanes,
            &(len as u32),
            &inner,
            &mirror,
            &job.output(),
            &overflowed,
        ];
        program.launch("fold_short", groups, &arguments)?;
    } else {
        let mut partials: Option<Scratch> = None;
        while len > 1 {
            let level = Level::new(gpu, program.group_size(), [outer, len, inner]);
            let left = level.pieces / level.merged;
            let words = lanes * left * partial_words;
            let next = (left > 1).then(|| gpu.scratch::<u64>(words)).transpose()?;
            let elements = partials.is_none().then_some(input);
            let counts = [
                level.turns,
                level.span,
                level.sharers,
                level.run,
                level.merged,
            ];
            let [turns, span, sharers, run, merged] = counts.map(|count| count as u32);
            program.launch(
                "fold_axis",
                level.groups,
                &[
                    &elements,
                    &axes,
                    &partials,
                    &outer,
                    &len,
                    &inner,
                    &level.pieces,
                    &turns,
                    &span,
                    &sharers,
                    &run,
                    &merged,
                    &mirror,
                    &job.output(),
                    &next,
                    &overflowed,
                ],
            )?;
            (partials, len) = (next, left);
        }
    }
    match overflowed {
        Some(flag) if gpu.read_array::<u32, 1>(&flag, 0)? != [0] => Err(job.overflow()),
        _ => Ok(()),
    }
}

/// How one launch of `fold_axis` shares out its work. The kernel explains the fields.
struct Level {
    pieces: usize,
    turns: usize,
    span: usize,
    sharers: usize,
    run: usize,
    merged: usize,
    groups: usize,
}

impl Level {
    fn new(gpu: &Gpu, group_size: usize, [outer, len, inner]: [usize; 3]) -> Self {
        let (blocks, busy) = (len.div_ceil(BLOCK), ITEMS_PER_UNIT * gpu.compute_units());
        // Once there are tasks enough, they grow instead, which bounds the partial results.
        let turns = 1
            << (outer * blocks * inner / busy)
                .clamp(1, blocks.next_power_of_two())
                .ilog2();
        let pieces = blocks.div_ceil(turns);
        let tasks = outer * pieces * inner;
        let span = len.min(BLOCK).next_power_of_two();
        // On a short axis, coalescing gives way to two fans of rows for each work-item.
        let coalescing = (COALESCED / inner).min((span / (2 * FAN)).max(2));
        let wanted = coalescing.max(busy / tasks).next_power_of_two();
        let sharers = wanted.min(span.div_ceil(FAN)).min(group_size);
        let per_group = group_size / sharers;
        // A group that has room for a whole row saves the next launch.
        let merges = inner == 1 && pieces <= per_group;
        let merged = if merges {
            pieces.next_power_of_two()
        } else {
            1
        };
        let pieces = pieces.max(merged);
        Self {
            merged,
            pieces,
            turns,
            span,
            sharers,
            run: inner.min(per_group).next_power_of_two(),
            groups: (outer * pieces * inner).div_ceil(per_group),
        }
    }
}
