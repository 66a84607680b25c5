//! The totals of labelled integers, in one pass in the order of memory.
//!
//! Integers add exactly in any order, so each goes straight to its label's totals, and the labels need
//! no sorting. A label's extrema soon stop changing. One test for a value outside them, which is
//! seldom true, therefore serves both to update them and to leave out what is not valid.

use bytemuck::{Pod, Zeroable, cast_slice};
use isokern_core::reduce::{BLOCK, Counted, Labelled, Merge};
use isokern_core::{Result, Threads, with_element};
use isokern_host::zeroed;

use super::counting::{self, FindCounters, Window};
use super::passes::{Table, column_mut};
use crate::Cpu;
use crate::reduce::ordinal::{Ordered, Word};
use crate::reduce::tiles::Effort;

/// With more labels, their totals do not stay in L2.
const MOST_LABELS: usize = 1 << 14;

/// Neighbours often share a label, and would wait for each other at one copy of its totals.
const COPIES: usize = 4;

type Copies = [Totals; COPIES];

/// The fewest elements that a task adds for each label whose totals it clears and merges.
const ELEMENTS_PER_LABEL: usize = 64;

/// An integer of up to 32 bits.
pub(super) trait SmallInteger: Ordered<Ordinal = u32> + Into<i64> {}

impl<T: Ordered<Ordinal = u32> + Into<i64>> SmallInteger for T {}

/// The elements of one label.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub(super) struct Totals {
    count: u64,
    sum: i64,
    /// Wraps.
    squares: u64,
    /// The least and the greatest ordinal.
    extrema: [u32; 2],
}

pub(super) const NOTHING: Totals = Totals {
    count: 0,
    sum: 0,
    squares: 0,
    extrema: [u32::MAX, 0],
};

impl Totals {
    /// `count` elements that are all the same.
    pub(super) fn of(ordinal: u32, value: i64, count: u64) -> Self {
        Self {
            count,
            sum: value * count as i64,
            squares: (value.wrapping_mul(value) as u64).wrapping_mul(count),
            extrema: [ordinal; 2],
        }
    }
}

impl Merge for Totals {
    fn merge(self, later: Self) -> Self {
        Self {
            count: self.count + later.count,
            sum: self.sum + later.sum,
            squares: self.squares.wrapping_add(later.squares),
            extrema: [
                self.extrema[0].min(later.extrema[0]),
                self.extrema[1].max(later.extrema[1]),
            ],
        }
    }
}

/// The totals of every group, unless a deviation would need a second pass.
pub(super) fn totals(
    cpu: &Cpu,
    counted: Counted<'_>,
    labels: Labelled<'_>,
) -> Result<Option<Vec<Totals>>> {
    let (ids, groups) = (labels.ids(), labels.groups());
    let (add, find_counters, is_exact): (Add, FindCounters, fn(&Totals) -> bool) = with_element!(
        counted.input.element(), T in [U8, I8, U16, I16, U32, I32] => {
            (add::<T>, counting::find_counters::<T>, is_exact::<T>)
        }, else return Ok(None)
    );
    if groups > MOST_LABELS {
        return Ok(None);
    }
    let is_large = Effort::Heavy.needs_threads(counted.input.len() * size_of::<u32>());
    let threads = if is_large {
        &cpu.threads
    } else {
        Threads::CALLER
    };
    let frames = counted.input.len() / ids.len();
    let parts = (2 * threads.count())
        .div_ceil(frames)
        .min(ids.len().div_ceil(ELEMENTS_PER_LABEL * groups));
    let found = threads.map(0..frames * parts, |task| {
        let (frame, part) = (task / parts, task % parts);
        let range = part * ids.len() / parts..(part + 1) * ids.len() / parts;
        let (start, ids) = (frame * ids.len() + range.start, &ids[range]);
        match Window::around(counted, start..start + ids.len(), groups) {
            Some(window) => counting::totals(cpu, counted, start, ids, window, find_counters),
            None => scatter(add, counted, start, ids, groups),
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

/// The totals of each label in the elements from `start` on, whose labels are `ids`.
fn scatter(
    add: Add,
    counted: Counted<'_>,
    start: usize,
    ids: &[u32],
    groups: usize,
) -> Result<Vec<Totals>> {
    let (valid, size) = (counted.ordinals().map(Word::of), counted.input.item_size());
    let elements = start..start + ids.len();
    let items = (counted.input).read_bytes(Threads::CALLER, elements.clone())?;
    // What has no label, or is not included, goes to the last totals.
    let mut totals = zeroed(groups + 1)?;
    totals.fill([NOTHING; COPIES]);
    if let Some(mask) = counted.include {
        let (flags, mut masked) = (mask.read::<u8>(elements)?, [0; BLOCK]);
        let blocks = items.chunks(BLOCK * size).zip(ids.chunks(BLOCK));
        for ((items, ids), flags) in blocks.zip(flags.chunks(BLOCK)) {
            for ((masked, &id), &flag) in masked.iter_mut().zip(ids).zip(flags) {
                *masked = if flag != 0 { id } else { groups as u32 };
            }
            add(items, &masked, valid, &mut totals);
        }
    } else {
        add(&items, ids, valid, &mut totals);
    }
    let merged = |copies: &Copies| copies.iter().copied().fold(NOTHING, Totals::merge);
    Ok(totals[..groups].iter().map(merged).collect())
}

type Add = fn(&[u8], &[u32], [u32; 2], &mut [Copies]);

fn add<T: SmallInteger>(items: &[u8], ids: &[u32], valid: [u32; 2], all: &mut [Copies]) {
    let (runs, rest) = cast_slice::<u8, T>(items).as_chunks::<COPIES>();
    for (items, ids) in runs.iter().zip(ids.as_chunks::<COPIES>().0) {
        for copy in 0..COPIES {
            add_one(items[copy], valid, &mut all[ids[copy] as usize][copy]);
        }
    }
    for (&item, &id) in rest.iter().zip(&ids[runs.len() * COPIES..]) {
        add_one(item, valid, &mut all[id as usize][0]);
    }
}

#[inline(always)]
fn add_one<T: SmallInteger>(item: T, valid: [u32; 2], totals: &mut Totals) {
    let (ordinal, value): (_, i64) = (item.ordinal(), item.into());
    if ordinal < totals.extrema[0] || ordinal > totals.extrema[1] {
        if !ordinal.is_within(valid) {
            return;
        }
        totals.extrema = [
            totals.extrema[0].min(ordinal),
            totals.extrema[1].max(ordinal),
        ];
    }
    totals.count = totals.count.wrapping_add(1);
    totals.sum = totals.sum.wrapping_add(value);
    totals.squares = totals
        .squares
        .wrapping_add(value.wrapping_mul(value) as u64);
}

/// Whether the squares have not wrapped, and `f64` holds their sum.
fn is_exact<T: SmallInteger>(totals: &Totals) -> bool {
    let [low, high] = totals
        .extrema
        .map(|ordinal| Into::<i64>::into(T::from_ordinal(ordinal)).unsigned_abs());
    low.max(high).pow(2).checked_mul(totals.count).is_some()
        && totals.squares < 1 << f64::MANTISSA_DIGITS
}

/// Puts some groups' totals in a table, as the first pass would have.
pub(super) fn tabulate(groups: &[Totals], table: &mut Table) {
    let [counts, sums, squares, least, greatest] = &mut **table;
    for (lane, totals) in groups.iter().enumerate() {
        column_mut(counts, groups.len())[lane] = totals.count as u32;
        (sums[lane], squares[lane]) = (totals.sum as u64, (totals.squares as f64).to_bits());
        column_mut(least, groups.len())[lane] = !totals.extrema[0];
        column_mut(greatest, groups.len())[lane] = totals.extrema[1];
    }
}
