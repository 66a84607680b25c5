//! Sorts many short lanes at once, with no branch that depends on the data.

use std::ops::BitXor;

use bytemuck::Zeroable;
use isokern_core::reduce::sorting_network;
use isokern_host::multiversioned;

use crate::reduce::ordinal::{Ordered, Word};
use crate::reduce::strips::Rows;

/// How many lanes are sorted together: a few vectors, which hides the cost of looking a pair up.
pub(super) const LANES: usize = 32;

/// One ordinal of each lane. It is aligned because stores that straddle cache lines are slow.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
pub(super) struct Row<O, const N: usize = LANES>(pub(super) [O; N]);

/// What a network sorts.
pub(super) trait Key: Copy + Ord + BitXor<Output = Self> {}

impl<K: Copy + Ord + BitXor<Output = K>> Key for K {}

/// The pairs of rows to put in order, one pair after another.
pub(super) struct Network(Vec<[u16; 2]>);

impl Network {
    pub(super) fn new(len: usize) -> Self {
        let mut pairs = Vec::new();
        sorting_network(len, &mut |low, high| pairs.push([low as u16, high as u16]));
        Self(pairs)
    }

    pub(super) fn sort<O: Key, const N: usize>(&self, rows: &mut [Row<O, N>]) {
        sort(&self.0, rows);
    }
}

#[multiversioned]
fn sort<O: Key, const N: usize>(pairs: &[[u16; 2]], rows: &mut [Row<O, N>]) {
    for &[low, high] in pairs {
        let (mut least, mut greatest) = (rows[usize::from(low)], rows[usize::from(high)]);
        for (a, b) in least.0.iter_mut().zip(&mut greatest.0) {
            let lesser = (*a).min(*b);
            // For NEON, the compiler keeps a minimum and a maximum of one pair scalar.
            *b = match cfg!(target_arch = "aarch64") {
                true => *a ^ *b ^ lesser,
                false => (*a).max(*b),
            };
            *a = lesser;
        }
        (rows[usize::from(low)], rows[usize::from(high)]) = (least, greatest);
    }
}

/// Writes the ordinals of up to [`LANES`] lanes, and returns how many count in each.
#[multiversioned]
pub(super) fn load<T: Ordered>(
    rows: Rows<'_>,
    valid: [u64; 2],
    ordinals: &mut [Row<T::Ordinal>],
) -> [u32; LANES] {
    let (valid, mut ordinals) = (valid.map(Word::of), ordinals.iter_mut());
    let mut counts = [0; LANES];
    // In a loop of their own, whole rows keep the counts in registers.
    let (whole, rest) = rows.split_at(if rows.width == LANES {
        rows.whole_len()
    } else {
        0
    });
    for ((items, flags), to) in whole.pieces::<T, LANES>(0).zip(&mut ordinals) {
        match flags {
            None => to_ordinals(items, None, valid, &mut to.0, &mut counts),
            Some(flags) => to_ordinals(items, Some(flags), valid, &mut to.0, &mut counts),
        }
    }
    let mut all_counts = counts;
    for ((items, flags), to) in rest.iter::<T>().zip(ordinals) {
        to_ordinals(items, Some(flags), valid, &mut to.0, &mut all_counts);
    }
    all_counts
}

/// Writes a row's ordinals, and adds to the count of each column whose element counts.
#[inline(always)]
fn to_ordinals<T: Ordered>(
    items: &[T],
    flags: Option<&[u8]>,
    valid: [T::Ordinal; 2],
    ordinals: &mut [T::Ordinal],
    counts: &mut [u32],
) {
    let width = items.len();
    let (ordinals, counts) = (&mut ordinals[..width], &mut counts[..width]);
    let flags = flags.map(|flags| &flags[..width]);
    for lane in 0..width {
        let is_included = flags.is_none_or(|flags| flags[lane] != 0);
        let counted;
        (ordinals[lane], counted) = items[lane].ordinal_or_greatest(valid, is_included);
        counts[lane] = counts[lane].wrapping_add(counted.into());
    }
}
