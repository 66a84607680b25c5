//! Launches quantiles: a sorting network for short lanes, selection by digits for many longer ones,
//! and core's selection by counting for a few long ones.

use std::fmt::Write;

use isokern_core::Result;
use isokern_core::reduce::{AxisQuantileJob, Lanes, QuantileJob, sorting_network};

use super::members::{Members, with_members};
use super::{COALESCED, GROUP_SIZE, ITEMS_PER_UNIT, tally};
use crate::{Argument, Defines, Gpu, Group};

const SOURCE: &str = with_members!("quantile.cl");

const COPY: &str = "KERNEL void copy(__global const u64 *from, u64 count, __global u64 *to) {
    if (get_global_id(0) < count) to[get_global_id(0)] = from[get_global_id(0)];
}";

/// The longest lane that is sorted in registers.
const LONGEST_SORTED: usize = 64;

/// Lanes are filled up to a multiple of this, so that few programs serve all lengths.
const SORTED_STEP: usize = 4;

/// One group takes about as long over this many elements as the round trips of counting a lane do.
const LEN_PER_ROUND_TRIP: usize = 1 << 15;

/// The counters that a work-item has in selection by digits.
const COUNTERS: usize = 32;

pub(super) fn quantiles(gpu: &Gpu, job: QuantileJob<'_>) -> Result<()> {
    let lanes = Lanes::whole(job.counted().input.len());
    let mut members = Members::new(gpu, job.counted(), Some(lanes))?;
    let values = tally::quantiles(gpu, &mut members, (lanes, 0), job.fractions())?;
    job.finish(values)
}

pub(super) fn axis_quantiles(gpu: &Gpu, mut job: AxisQuantileJob<'_>) -> Result<()> {
    let (fractions, [outer, len, inner]) = (job.fractions(), job.lanes().shape);
    let (mut members, lanes) = (
        Members::new(gpu, job.counted(), Some(job.lanes()))?,
        outer * inner,
    );
    if len / LEN_PER_ROUND_TRIP >= lanes || len > i32::MAX as usize {
        let mut values = vec![0.0; fractions.len() * lanes];
        for lane in 0..lanes {
            let found = tally::quantiles(gpu, &mut members, (job.lanes(), lane), fractions)?;
            (values[lane..].iter_mut().step_by(lanes).zip(found))
                .for_each(|(to, value)| *to = value);
        }
        // The output is a buffer's memory, which a launcher reaches only through a kernel.
        let (values, program) = (
            gpu.upload(&values)?,
            gpu.program(COPY, &Defines::new(), GROUP_SIZE)?,
        );
        let count = fractions.len() * lanes;
        return program.launch(
            "copy",
            count.div_ceil(program.group_size()),
            &[&values, &count, &job.output()],
        );
    }

    let sorted = if len <= LONGEST_SORTED {
        len.next_multiple_of(SORTED_STEP)
    } else {
        0
    };
    let mut network = String::new();
    sorting_network(sorted, &mut |low, high| {
        write!(network, "ORDER({low},{high})").expect("a string accepts any text");
    });
    let defines = members
        .defines_with_f64()
        .set("SORTED", sorted)
        .set("NETWORK", network);
    let group = Group::from(GROUP_SIZE / 2).local_bytes(0, COUNTERS * size_of::<u32>());
    let program = gpu.program(SOURCE, &defines, group)?;
    // A team is large enough to read neighbouring elements and to keep the device busy, if its
    // members still have more to read than to add up.
    let wanted = (COALESCED / inner).max(ITEMS_PER_UNIT * gpu.compute_units() / lanes);
    let sharers = wanted
        .min(len / COUNTERS)
        .next_power_of_two()
        .min(program.group_size());
    let items = if sorted > 0 {
        lanes
    } else {
        fractions.len() * lanes * sharers
    };
    let all = (fractions.len() > 1)
        .then(|| gpu.upload(fractions))
        .transpose()?;
    let arguments: [&dyn Argument; _] = [
        &lanes,
        &(len as u32),
        &inner,
        &fractions[0],
        &all,
        &fractions.len(),
        &job.output(),
        &(sharers as u32),
    ];
    members.launch(
        &program,
        "quantiles",
        items.div_ceil(program.group_size()),
        &arguments,
    )
}
