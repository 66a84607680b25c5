//! The exact totals of one label's integers.

use bytemuck::{Pod, Zeroable};
use isokern_core::reduce::Merge;

use crate::reduce::groups::table::{Table, column_mut};
use crate::reduce::ordinal::SmallInteger;

/// The elements of one label.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub(in crate::reduce::groups) struct Totals {
    pub(super) count: u64,
    pub(super) sum: i64,
    /// Wraps.
    pub(super) squares: u64,
    /// The least and the greatest ordinal.
    pub(super) extrema: [u32; 2],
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

/// Whether the squares have not wrapped, and `f64` holds their sum.
pub(super) fn is_exact<T: SmallInteger>(totals: &Totals) -> bool {
    let [low, high] = totals
        .extrema
        .map(|ordinal| Into::<i64>::into(T::from_ordinal(ordinal)).unsigned_abs());
    low.max(high).pow(2).checked_mul(totals.count).is_some()
        && totals.squares < 1 << f64::MANTISSA_DIGITS
}

/// Puts some groups' totals in a table, as the first pass would have.
pub(in crate::reduce::groups) fn tabulate(groups: &[Totals], table: &mut Table) {
    let [counts, sums, squares, least, greatest] = &mut **table;
    for (lane, totals) in groups.iter().enumerate() {
        column_mut(counts, groups.len())[lane] = totals.count as u32;
        (sums[lane], squares[lane]) = (totals.sum as u64, (totals.squares as f64).to_bits());
        column_mut(least, groups.len())[lane] = !totals.extrema[0];
        column_mut(greatest, groups.len())[lane] = totals.extrema[1];
    }
}
