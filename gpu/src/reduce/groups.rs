//! Launches the statistics of lanes and of labels.

use isokern_core::Result;
use isokern_core::reduce::{BLOCK, CHAINS, GroupStatsJob, Groups, Statistic};

use super::members::{Members, with_members};
use super::{COALESCED, GROUP_SIZE, ITEMS_PER_UNIT};
use crate::{Argument, Gpu, Group, Scratch};

const SOURCE: &str = with_members!("groups.cl");

/// Room for the largest `Sums` of the kernels.
type Sums = [u64; 7];

/// A block of up to this many members would leave most of a team idle.
const SHORT: usize = 2 * CHAINS;

/// The outputs in the order that the kernels take them.
const STATISTICS: [Statistic; 7] = {
    use Statistic::*;
    [Count, Sum, Mean, Var, Std, Min, Max]
};

pub(super) fn group_stats(gpu: &Gpu, mut job: GroupStatsJob<'_>) -> Result<()> {
    let (counted, overflow) = (job.counted(), job.overflow());
    let (lanes, labels) = match job.groups() {
        Groups::Lanes(lanes) => (Some(lanes), None),
        Groups::Labels(labels) => (None, Some(labels.sorted()?)),
    };
    let mut members = Members::new(gpu, counted, lanes)?;
    if let Some(len @ ..=CHAINS) = lanes.map(|lanes| lanes.shape[1]) {
        members.hold(len);
    }
    let layout = Layout::of(gpu, job.groups(), counted.input.len())?;
    let defines = (members.defines().with_f64().set("BLOCK", BLOCK))
        .set("CHAINS", CHAINS)
        .set("MIXED", u8::from(layout.is_mixed));
    let group = Group::from(GROUP_SIZE / 2).local_bytes(0, size_of::<Sums>());
    let program = gpu.program(SOURCE, &defines, group)?;
    let team = if program.group_size() >= CHAINS {
        CHAINS
    } else {
        1
    };

    let mut outputs = STATISTICS.map(|_| None);
    for (statistic, output) in job.outputs() {
        let place = STATISTICS.iter().position(|&listed| listed == statistic);
        outputs[place.expect("every statistic is listed")] = Some(output);
    }
    let [_, sum, _, var, std, ..] = &outputs;
    let element = counted.input.element();
    let may_overflow = sum.is_some() && !element.is_float() && element.size() == 8;
    let overflowed = may_overflow.then(|| gpu.zeroed::<u32>(1)).transpose()?;
    let mut results: Vec<&dyn Argument> = outputs.iter().map(|output| output as _).collect();
    results.push(&overflowed);

    let Layout {
        groups,
        len,
        inner,
        slots,
        tasks,
        longest,
        is_solitary,
        is_mixed,
    } = layout;
    let (positions, starts) = labels
        .map(|labels| (labels.positions, labels.starts))
        .unzip();
    let shape: [&dyn Argument; _] = [&positions, &starts, &groups, &len, &inner, &slots];
    let launch = |kernel, items: usize, rest: &[&[&dyn Argument]]| {
        let arguments = [&shape[..], &rest.concat()].concat();
        members.launch(
            &program,
            kernel,
            items.div_ceil(program.group_size()),
            &arguments,
        )
    };
    let all_are_short = is_solitary && longest <= BLOCK;
    if all_are_short || is_mixed {
        launch("whole_groups", groups, &[&results])?;
    }
    if !all_are_short {
        let merges = if is_mixed { tasks / 2 } else { groups };
        let adders = if is_solitary && !is_mixed { 1 } else { team };
        let side_by_side = lanes.is_some() && inner > 1;
        let run = if side_by_side {
            program.group_size() / adders
        } else {
            1
        };
        let most = longest.div_ceil(BLOCK);
        let idle = (ITEMS_PER_UNIT * gpu.compute_units() / merges).max(team);
        let mergers = (most / 2)
            .min(idle)
            .next_power_of_two()
            .min(program.group_size());
        let passes = if var.is_some() || std.is_some() { 2 } else { 1 };
        let mut totals: Option<Scratch> = None;
        for pass in 1..=passes {
            let (blocks, is_last) = (gpu.scratch::<Sums>(tasks)?, u32::from(pass == passes));
            launch(
                "add_blocks",
                tasks * adders,
                &[&[&tasks, &(adders as u32), &(run as u32), &totals, &blocks]],
            )?;
            launch(
                "merge_blocks",
                merges * mergers,
                &[
                    &[
                        &merges,
                        &(most as u32),
                        &(mergers as u32),
                        &is_last,
                        &totals,
                        &blocks,
                    ],
                    &results,
                ],
            )?;
            totals = Some(blocks);
        }
    }
    match &overflowed {
        Some(flag) if gpu.read_array::<u32, 1>(flag, 0)? != [0] => Err(overflow),
        _ => Ok(()),
    }
}

/// The groups as `groups.cl` describes them.
struct Layout {
    groups: usize,
    len: usize,
    inner: usize,
    slots: usize,
    /// All slots together.
    tasks: usize,
    longest: usize,
    /// Whether one work-item should add a block, instead of a team.
    is_solitary: bool,
    /// Whether some labels are longer than a block, although most are short.
    is_mixed: bool,
}

impl Layout {
    fn of(gpu: &Gpu, groups: Groups<'_>, elements: usize) -> Result<Self> {
        Ok(match groups {
            Groups::Lanes(lanes) => {
                let [outer, len, inner] = lanes.shape;
                let (groups, slots) = (outer * inner, len.div_ceil(BLOCK));
                let is_busy = groups * slots >= ITEMS_PER_UNIT / 4 * gpu.compute_units();
                let is_solitary = len <= SHORT || (inner >= COALESCED / 2 && is_busy);
                Self {
                    groups,
                    len,
                    inner,
                    slots,
                    tasks: groups * slots,
                    longest: len,
                    is_solitary,
                    is_mixed: false,
                }
            }
            Groups::Labels(labels) => {
                let (len, labels) = (labels.ids().len(), labels.sorted()?);
                let members = labels.positions.len();
                let (frames, inner) = (elements / len, labels.starts.len() - 1);
                let is_solitary = members <= SHORT * inner;
                let is_mixed = is_solitary && labels.longest > BLOCK;
                let slots = members / BLOCK + if is_mixed { members / BLOCK } else { inner };
                Self {
                    groups: frames * inner,
                    len,
                    inner,
                    slots,
                    tasks: frames * slots,
                    longest: labels.longest,
                    is_solitary,
                    is_mixed,
                }
            }
        })
    }
}
