//! The first pass over small integers, such as photon counts, whose sums fit 32 bits.
//!
//! That puts twice as many in a vector as the general pass does, and converts none.

use isokern_core::reduce::BLOCK;
use isokern_host::multiversioned;

use super::table::{FAN, Table, column_mut};
use crate::reduce::ordinal::{SmallInteger, Word};
use crate::reduce::strips::{MAX_WIDTH, Rows};

/// How many columns are prefetched at once. Longer bursts would stall the additions.
const PIECE: usize = 64;

#[repr(align(64))]
struct Sums {
    counts: [u32; MAX_WIDTH],
    sums: [i32; MAX_WIDTH],
    squares: [u32; MAX_WIDTH],
    /// Inverted, as in a table.
    least: [u32; MAX_WIDTH],
    greatest: [u32; MAX_WIDTH],
}

/// Adds some rows to a table of totals. If an element is too large, it adds nothing and returns `false`.
pub(super) type TryAdd = fn(Rows<'_>, [u64; 2], bool, &mut Table) -> bool;

#[multiversioned]
pub(super) fn try_add<T: SmallInteger>(
    rows: Rows<'_>,
    valid: [u64; 2],
    wants_extrema: bool,
    table: &mut Table,
) -> bool {
    if wants_extrema {
        try_add_all::<T, true>(rows, valid.map(Word::of), table)
    } else {
        try_add_all::<T, false>(rows, valid.map(Word::of), table)
    }
}

#[inline(always)]
fn try_add_all<T: SmallInteger, const EXTREMA: bool>(
    mut rows: Rows<'_>,
    valid: [u32; 2],
    table: &mut Table,
) -> bool {
    let (width, len) = (rows.width, rows.len());
    // Narrow rows, and single ones, would not pay for clearing the sums.
    if width < PIECE || !(2..=BLOCK).contains(&len) {
        return false;
    }
    // Below this magnitude, `len` squares fit a `u32`.
    let limit = 1 << ((u32::BITS - 1 - len.ilog2()) / 2);
    let mut sums = Sums {
        counts: [0; _],
        sums: [0; _],
        squares: [0; _],
        least: [0; _],
        greatest: [0; _],
    };
    let mut magnitudes = 0;
    while let Some(fan) = rows.take_plain::<T, FAN>() {
        for start in (0..width / PIECE).map(|piece| piece * PIECE) {
            let mut pieces = fan;
            for piece in &mut pieces {
                *piece = &piece[start..][..PIECE];
            }
            rows.prefetch_ahead_of(pieces);
            magnitudes |= sums.add::<T, FAN, EXTREMA>(pieces, None, valid, start);
        }
        let (start, mut rest) = (width / PIECE * PIECE, fan);
        for row in &mut rest {
            *row = &row[start..];
        }
        magnitudes |= sums.add::<T, FAN, EXTREMA>(rest, None, valid, start);
        if magnitudes >= limit {
            return false;
        }
    }
    for (items, flags) in rows.iter::<T>() {
        magnitudes |= sums.add::<T, 1, EXTREMA>([items], Some(flags), valid, 0);
        if magnitudes >= limit {
            return false;
        }
    }
    sums.add_to::<EXTREMA>(table, width);
    true
}

impl Sums {
    /// Adds rows to the columns from `start` on, and returns the bits of all their magnitudes.
    #[inline(always)]
    fn add<T: SmallInteger, const N: usize, const EXTREMA: bool>(
        &mut self,
        mut rows: [&[T]; N],
        flags: Option<&[u8]>,
        valid: [u32; 2],
        start: usize,
    ) -> u32 {
        let width = rows[0].len();
        assert!(start <= MAX_WIDTH && width <= MAX_WIDTH - start);
        for row in &mut rows {
            *row = &row[..width];
        }
        let (flags, mut magnitudes) = (flags.map(|flags| &flags[..width]), 0);
        for (lane, at) in (start..start + width).enumerate() {
            for row in rows {
                let ordinal = row[lane].ordinal();
                let counts = ordinal.is_within(valid) & flags.is_none_or(|flags| flags[lane] != 0);
                let all = u32::from(counts).wrapping_neg();
                let value = (Into::<i64>::into(row[lane]) as u32 & all) as i32;
                magnitudes |= if T::TYPE.is_signed() {
                    value.unsigned_abs()
                } else {
                    value as u32
                };
                self.counts[at] = self.counts[at].wrapping_sub(all);
                self.sums[at] = self.sums[at].wrapping_add(value);
                self.squares[at] = self.squares[at].wrapping_add(value.wrapping_mul(value) as u32);
                if EXTREMA {
                    self.least[at] = self.least[at].max(!ordinal & all);
                    self.greatest[at] = self.greatest[at].max(ordinal & all);
                }
            }
        }
        magnitudes
    }

    #[inline(always)]
    fn add_to<const EXTREMA: bool>(&self, table: &mut Table, width: usize) {
        let [counts, sums, squares, least, greatest] = &mut **table;
        for (to, &count) in column_mut::<u32>(counts, width)
            .iter_mut()
            .zip(&self.counts)
        {
            *to = to.wrapping_add(count);
        }
        for (to, &sum) in column_mut::<i64>(sums, width).iter_mut().zip(&self.sums) {
            *to = to.wrapping_add(sum.into());
        }
        for (to, &square) in column_mut::<f64>(squares, width)
            .iter_mut()
            .zip(&self.squares)
        {
            *to += f64::from(square);
        }
        for (to, from) in [(least, &self.least), (greatest, &self.greatest)]
            .into_iter()
            .filter(|_| EXTREMA)
        {
            for (to, &ordinal) in column_mut::<u32>(to, width).iter_mut().zip(from) {
                *to = ordinal.max(*to);
            }
        }
    }
}
