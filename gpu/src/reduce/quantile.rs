//! Launches quantiles: a sorting network for short lanes, selection by bytes for many longer ones,
//! and core's selection by counting for a few long ones.

use std::fmt::Write;

use isokern_core::reduce::{AxisQuantileJob, Lanes, QuantileJob, sorting_network};
use isokern_core::{ElementType, Result};

use super::members::{Members, with_members};
use super::{GROUP_SIZE, ITEMS_PER_UNIT, tally};

use crate::{Argument, Gpu};

const SOURCE: &str = with_members!("quantile.cl");

/// The longest lane that is sorted in registers.
const LONGEST_SORTED: usize = 64;

/// One group takes about as long over this many elements as the round trips of counting a lane do,
/// and over half as many if they have gaps between them.
const LEN_PER_ROUND_TRIP: usize = 1 << 17;

/// The most teams in a group. So many neighbouring lanes of `f32` fill a sector of a cache line.
const MOST_TEAMS: usize = 8;

/// The sizes of a group of teams, which are few since each is a program.
const TEAM_GROUPS: [usize; 3] = [GROUP_SIZE / 4, GROUP_SIZE, 4 * GROUP_SIZE];

/// With fewer members than this, a work-item would spend longer on the counters than on them.
const LEAST_SHARE: usize = 16;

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
    if len / (LEN_PER_ROUND_TRIP / inner.min(2)) >= lanes || len > i32::MAX as usize {
        let mut values = vec![0.0; fractions.len() * lanes];
        for lane in 0..lanes {
            let found = tally::quantiles(gpu, &mut members, (job.lanes(), lane), fractions)?;
            (values[lane..].iter_mut().step_by(lanes).zip(found))
                .for_each(|(to, value)| *to = value);
        }
        // The output is a buffer's memory, which a launcher reaches only through a kernel.
        let (all, values) = (0..values.len(), gpu.upload(&values)?);
        return gpu.copy(ElementType::F64, (&values, all), (&job.output(), 0));
    }

    let is_short = len <= LONGEST_SORTED;
    let mut network = String::new();
    if is_short {
        sorting_network(members.hold(len), &mut |low, high| {
            write!(network, "ORDER({low},{high})").expect("a string accepts any text");
        });
    }
    let defines =
        (members.defines().with_f64().set("NETWORK", network)).set("MOST_TEAMS", MOST_TEAMS);
    let tasks = fractions.len() * lanes;
    let (teams, group_size) = teams_and_group_size(gpu, tasks, len, inner);
    let group_size = if is_short { GROUP_SIZE / 2 } else { group_size };
    let program = gpu.program(SOURCE, &defines, group_size)?;
    let teams = teams.min(program.group_size());
    let groups = match is_short {
        true => lanes.div_ceil(program.group_size()),
        false => tasks.div_ceil(teams),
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
        &(teams as u32),
    ];
    members.launch(&program, "quantiles", groups, &arguments)
}

/// A team is large enough to keep the device busy, as far as its lane is long. A group has several
/// if they are small, or if their lanes lie side by side.
fn teams_and_group_size(gpu: &Gpu, tasks: usize, len: usize, inner: usize) -> (usize, usize) {
    let [smallest, usual, largest] = TEAM_GROUPS;
    let neighbours = inner.next_power_of_two().min(MOST_TEAMS);
    let wanted = (ITEMS_PER_UNIT * gpu.compute_units() / tasks).max(usual / neighbours);
    let sharers = wanted
        .min(len / LEAST_SHARE)
        .clamp(1, largest)
        .next_power_of_two();
    let teams = (neighbours.min(largest / sharers))
        .max(smallest / sharers)
        .min(MOST_TEAMS);
    let fitting = TEAM_GROUPS
        .into_iter()
        .rfind(|&size| size <= teams * sharers);
    (teams, fitting.unwrap_or(smallest))
}
