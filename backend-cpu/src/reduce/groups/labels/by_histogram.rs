//! The totals of labelled photon counts, from a histogram for each label.
//!
//! Most of a frame's values lie in a narrow range, which a sample finds. Counting those takes one
//! increment for an element, where [`scatter`](super::scatter) takes three additions and two tests. The
//! few others are added as it adds them. The counters have a row for each value and a column for each
//! label, so neighbouring rings share cache lines. A last row and a last column take all else.

use std::ops::Range;
use std::sync::Mutex;

use bytemuck::cast_slice;
use isokern_core::reduce::{BLOCK, Counted, Merge, Number};
use isokern_core::{Result, Threads};
use isokern_host::{Cache, lock, multiversioned};

use super::totals::{NOTHING, Totals};
use crate::Cpu;
use crate::reduce::ordinal::{SmallInteger, Word};
use crate::reduce::sample::{Positions, sample};
use crate::reduce::tally::tally;
use crate::reduce::tiles::{Effort, Tiling};

/// The elements that are sampled. The range leaves out the few least and greatest of them, which may
/// be peaks.
const SAMPLE: usize = 256;
const LEFT_OUT: usize = 2;

/// The most counters of values in the range, which stay in L2.
const MOST_COUNTERS: usize = 1 << 17;

/// With fewer elements for each counter, clearing and merging the counters costs more than they save.
const ELEMENTS_PER_COUNTER: usize = 4;

/// With room for fewer values than this, a sample is not worth taking.
const FEWEST_VALUES: usize = 4;

/// Short enough for counting one run to overlap with loading the next ones, and to search for the
/// elements outside the range.
const RUN: usize = BLOCK / 4;

/// Which elements are counted, and where.
#[derive(Clone, Copy)]
pub(super) struct CountedRange {
    valid: [u32; 2],
    /// The least ordinal, and how many there are. All are valid.
    first: u32,
    values: u32,
    labels: u32,
}

impl CountedRange {
    /// A range for the elements at some positions, unless their values are spread too widely.
    pub(super) fn around(
        counted: Counted<'_>,
        positions: Range<usize>,
        labels: usize,
    ) -> Option<Self> {
        let most_values = MOST_COUNTERS.min(positions.len() / ELEMENTS_PER_COUNTER) / labels;
        if most_values < FEWEST_VALUES {
            return None;
        }
        let valid = counted.ordinals();
        let frame = Positions {
            start: positions.start,
            len: positions.len(),
            step: 1,
        };
        let mut sample =
            sample(counted, frame, SAMPLE).filter(|sample| sample.len() > 2 * LEFT_OUT)?;
        sample.sort_unstable();
        let (low, high) = (sample[LEFT_OUT], sample[sample.len() - 1 - LEFT_OUT]);
        // Counts have a longer tail above than below.
        let first = low.saturating_sub((high - low) / 4 + 1).max(valid[0]);
        let values = (high + (high - low) + 1).min(valid[1]) - first + 1;
        (values <= most_values as u64).then(|| Self {
            valid: valid.map(Word::of),
            first: first as u32,
            values: values as u32,
            labels: labels as u32,
        })
    }

    /// A row has a last column for what has no label.
    #[inline(always)]
    fn columns(self) -> u32 {
        self.labels + 1
    }

    /// An element's row, and whether it counts although that is the last. What has no label also gets
    /// the last row, and so one counter, whose runs are counted at once.
    #[inline(always)]
    fn row(self, ordinal: u32, label: u32, is_included: bool) -> (u32, bool) {
        let is_included = is_included & (label != self.labels);
        let left_out = u32::from(is_included).wrapping_sub(1);
        let row = (ordinal.wrapping_sub(self.first) | left_out).min(self.values);
        (
            row,
            (row == self.values) & is_included & ordinal.is_within(self.valid),
        )
    }
}

/// Finds the counters of a run of elements, given their labels and mask. Each element that counts but
/// lies outside the range goes to the list, with its label.
pub(super) type FindCounters =
    fn(&[u8], &[u32], Option<&[u8]>, CountedRange, &mut [u32], &mut Vec<[u32; 2]>);

/// The totals of each label in the elements from `start` on, whose labels are `ids`.
pub(super) fn totals(
    cpu: &Cpu,
    counted: Counted<'_>,
    start: usize,
    ids: &[u32],
    range: CountedRange,
    find_counters: FindCounters,
) -> Result<Vec<Totals>> {
    let (input, labels) = (counted.input, range.labels as usize);
    let zero = Number::Integer(0).ordinal(input.element()) as i64;
    let of = |ordinal: u32, count| Totals::of(ordinal, i64::from(ordinal) - zero, count);
    let totals = Mutex::new(vec![NOTHING; labels]);
    let tiling = Tiling::new(ids.len(), size_of::<u32>(), Effort::Heavy);
    let columns = range.columns() as usize;
    let counters = (range.values as usize + 1) * columns;
    let counts = tally::<Vec<_>>(
        cpu,
        Threads::CALLER,
        tiling,
        counters,
        &|outside, tile, tally| {
            let elements = start + tile.start..start + tile.end;
            let flags = (counted
                .include
                .map(|mask| mask.read::<u8>(elements.clone())))
            .transpose()?;
            let items = input.read_bytes(Threads::CALLER, elements)?;
            let mut found = [0; RUN];
            let runs = items
                .chunks(RUN * input.item_size())
                .zip(ids[tile].chunks(RUN));
            for (index, (items, ids)) in runs.enumerate() {
                Cache::L2.prefetch_ahead(items);
                Cache::L2.prefetch_ahead(ids);
                let flags = flags.as_ref().map(|flags| &flags[index * RUN..]);
                find_counters(items, ids, flags, range, &mut found, outside);
                tally.add(&found[..ids.len()]);
            }
            let mut totals = lock(&totals);
            for [label, ordinal] in outside.drain(..) {
                totals[label as usize] = totals[label as usize].merge(of(ordinal, 1));
            }
            Ok(())
        },
    )?;
    let mut totals = std::mem::take(&mut *lock(&totals));
    for (row, counts) in (0..range.values).zip(counts.chunks(columns)) {
        for (totals, &count) in totals
            .iter_mut()
            .zip(counts)
            .filter(|(_, count)| **count > 0)
        {
            *totals = totals.merge(of(range.first + row, count));
        }
    }
    Ok(totals)
}

#[multiversioned]
pub(super) fn find_counters<T: SmallInteger>(
    bytes: &[u8],
    ids: &[u32],
    flags: Option<&[u8]>,
    range: CountedRange,
    found: &mut [u32],
    outside: &mut Vec<[u32; 2]>,
) {
    let (items, found) = (
        &cast_slice::<u8, T>(bytes)[..ids.len()],
        &mut found[..ids.len()],
    );
    let flags = flags.map(|flags| &flags[..ids.len()]);
    let is_included = |index: usize| flags.is_none_or(|flags| flags[index] != 0);
    let mut last_row = 0;
    for index in 0..ids.len() {
        let (row, _) = range.row(items[index].ordinal(), ids[index], is_included(index));
        found[index] = row.wrapping_mul(range.columns()).wrapping_add(ids[index]);
        last_row = last_row.max(row);
    }
    if last_row < range.values {
        return;
    }
    // Most of the last row is gaps. A vector loop shows that, and saves the scalar search.
    let mut count = 0u32;
    for index in 0..ids.len() {
        let (_, is_outside) = range.row(items[index].ordinal(), ids[index], is_included(index));
        count = count.wrapping_add(is_outside.into());
    }
    for index in (0..ids.len()).take_while(|_| count > 0) {
        let (ordinal, label) = (items[index].ordinal(), ids[index]);
        if range.row(ordinal, label, is_included(index)).1 {
            outside.push([label, ordinal]);
        }
    }
}
