//! The totals of labelled integers, in one pass in the order of memory.
//!
//! Integers add exactly in any order, so the labels need no sorting. Each task takes a part of a frame,
//! [`by_histogram`] if its values lie close together and otherwise by [`scatter`].

mod by_histogram;
mod scatter;
mod totals;

use isokern_core::reduce::{Counted, Labelled, Merge};
use isokern_core::{Result, with_element};
use isokern_host::zeroed;

use crate::Cpu;
use crate::reduce::tiles::Effort;
use by_histogram::{CountedRange, FindCounters};
use scatter::Add;
pub(super) use totals::tabulate;
use totals::{NOTHING, Totals, is_exact};

/// With more labels, their totals do not stay in L2.
const MOST_LABELS: usize = 1 << 14;

/// The fewest elements that a task adds for each label whose totals it clears and merges.
const ELEMENTS_PER_LABEL: usize = 64;

/// The totals of every group, unless a deviation would need a second pass.
pub(super) fn totals(
    cpu: &Cpu,
    counted: Counted<'_>,
    labels: Labelled<'_>,
) -> Result<Option<Vec<Totals>>> {
    let (ids, groups) = (labels.ids(), labels.groups());
    let (add, find_counters, is_exact): (Add, FindCounters, fn(&Totals) -> bool) = with_element!(
        counted.input.element(), T in [U8, I8, U16, I16, U32, I32] => {
            (scatter::add::<T>, by_histogram::find_counters::<T>, is_exact::<T>)
        }, else return Ok(None)
    );
    if groups > MOST_LABELS {
        return Ok(None);
    }
    let threads = Effort::Heavy.threads(&cpu.threads, counted.input.len() * size_of::<u32>());
    let frames = counted.input.len() / ids.len();
    let parts = (2 * threads.count())
        .div_ceil(frames)
        .min(ids.len().div_ceil(ELEMENTS_PER_LABEL * groups));
    let found = threads.map(0..frames * parts, |task| {
        let (frame, part) = (task / parts, task % parts);
        let positions = part * ids.len() / parts..(part + 1) * ids.len() / parts;
        let (start, ids) = (frame * ids.len() + positions.start, &ids[positions]);
        match CountedRange::around(counted, start..start + ids.len(), groups) {
            Some(range) => by_histogram::totals(cpu, counted, start, ids, range, find_counters),
            None => scatter::totals(add, counted, start, ids, groups),
        }
    });
    let mut all: Vec<Totals> = zeroed(frames * groups)?;
    all.fill(NOTHING);
    for (task, found) in found.into_iter().enumerate() {
        for (totals, found) in all[task / parts * groups..].iter_mut().zip(found?) {
            *totals = totals.merge(found);
        }
    }
    Ok(all.iter().all(is_exact).then_some(all))
}
