//! Adds each element straight to its label's totals.
//!
//! A label's extrema soon stop changing. One test for a value outside them, which is seldom true,
//! therefore serves both to update them and to leave out what is not valid.

use bytemuck::cast_slice;
use isokern_core::reduce::{BLOCK, Counted, Merge};
use isokern_core::{Result, Threads};
use isokern_host::zeroed;

use super::totals::{NOTHING, Totals};
use crate::reduce::ordinal::{SmallInteger, Word};

/// Neighbours often share a label, and would wait for each other at one copy of its totals.
const COPIES: usize = 4;

type Copies = [Totals; COPIES];

/// The totals of each label in the elements from `start` on, whose labels are `ids`.
pub(super) fn totals(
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

pub(super) type Add = fn(&[u8], &[u32], [u32; 2], &mut [Copies]);

pub(super) fn add<T: SmallInteger>(items: &[u8], ids: &[u32], valid: [u32; 2], all: &mut [Copies]) {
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
