//! The totals of labelled integers, in one pass in the order of memory.
//!
//! Integers add exactly in any order, so each goes straight to its label's totals, and the labels need
//! no sorting. A label's extrema soon stop changing. One test for a value outside them, which is
//! seldom true, therefore serves both to update them and to leave out what is not valid.

use std::ops::Range;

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

/// With this many frames for each thread, each frame stays on one.
const FRAMES_PER_THREAD: usize = 4;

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
    let frames = counted.input.len() / ids.len();
    let is_large = |len: usize| Effort::Heavy.needs_threads(len * size_of::<u32>());
    let (for_frames, within_frame) = match &cpu.threads {
        threads if is_large(ids.len()) && frames < FRAMES_PER_THREAD * threads.count() => {
            (Threads::CALLER, threads)
        }
        threads if is_large(counted.input.len()) => (threads, Threads::CALLER),
        _ => (Threads::CALLER, Threads::CALLER),
    };
    let found = for_frames.map(0..frames, |frame| {
        let origin = frame * ids.len();
        match Window::around(counted, origin..origin + ids.len(), groups) {
            Some(window) => counting::totals(
                cpu,
                within_frame,
                counted,
                (origin, ids),
                window,
                find_counters,
            ),
            None => frame_totals(within_frame, add, counted, (origin, ids), groups),
        }
    });
    let mut all: Vec<Totals> = zeroed(frames * groups)?;
    for (totals, found) in all.chunks_mut(groups).zip(found) {
        totals.copy_from_slice(&found?);
    }
    Ok(all.iter().all(is_exact).then_some(all))
}

/// The totals of each label in the frame at `origin`.
fn frame_totals(
    threads: &Threads,
    add: Add,
    counted: Counted<'_>,
    (origin, ids): (usize, &[u32]),
    groups: usize,
) -> Result<Vec<Totals>> {
    let parts = (2 * threads.count()).min(ids.len().div_ceil(ELEMENTS_PER_LABEL * groups));
    let found = threads.map(0..parts, |part| {
        let range = part * ids.len() / parts..(part + 1) * ids.len() / parts;
        let mut totals = zeroed(groups + 1)?;
        totals.fill([NOTHING; COPIES]);
        add_part(add, counted, origin, ids, range, &mut totals).map(|()| totals)
    });
    let mut all = vec![NOTHING; groups];
    for found in found {
        for (totals, copies) in all.iter_mut().zip(found?) {
            *totals = copies.into_iter().fold(*totals, Totals::merge);
        }
    }
    Ok(all)
}

/// Adds some elements of the frame at `origin`. What is not included goes to the last totals.
fn add_part(
    add: Add,
    counted: Counted<'_>,
    origin: usize,
    ids: &[u32],
    part: Range<usize>,
    totals: &mut [Copies],
) -> Result<()> {
    let (valid, size) = (counted.ordinals().map(Word::of), counted.input.item_size());
    let elements = origin + part.start..origin + part.end;
    let items = counted
        .input
        .read_bytes(Threads::CALLER, elements.clone())?;
    let Some(mask) = counted.include else {
        add(&items, &ids[part], valid, totals);
        return Ok(());
    };
    let (flags, none, mut masked) = (
        mask.read::<u8>(elements)?,
        totals.len() as u32 - 1,
        [0; BLOCK],
    );
    for ((items, ids), flags) in items
        .chunks(BLOCK * size)
        .zip(ids[part].chunks(BLOCK))
        .zip(flags.chunks(BLOCK))
    {
        for ((masked, &id), &flag) in masked.iter_mut().zip(ids).zip(flags) {
            *masked = if flag != 0 { id } else { none };
        }
        add(items, &masked, valid, totals);
    }
    Ok(())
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
