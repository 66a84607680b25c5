//! The first pass over small integers, such as photon counts, whose sums fit 32 bits.
//!
//! That puts twice as many in a vector as the general pass does, and converts none.

use isokern_core::reduce::CHAINS;
use isokern_host::multiversioned;

use super::table::{Table, column_mut};
use crate::reduce::ordinal::{SmallInteger, Word};
use crate::reduce::strips::{MAX_WIDTH, PIECE, Rows};

/// The most rows that are added at once: as many as a long lane prefetches ahead.
pub(super) const MOST_ROWS: usize = CHAINS;

/// Narrower rows, and single ones, would not pay for setting the sums up.
const LEAST_WIDTH: usize = 4 * PIECE;

#[repr(align(64))]
struct Sums<const N: usize> {
    counts: [u32; N],
    sums: [i32; N],
    squares: [u32; N],
    /// Inverted, as in a table.
    least: [u32; N],
    greatest: [u32; N],
}

/// Adds up to [`MOST_ROWS`] to a table of totals. If an element is too large, or the elements too few, it
/// adds nothing and returns `false`.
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
    rows: Rows<'_>,
    valid: [u32; 2],
    table: &mut Table,
) -> bool {
    let pays = rows.width >= LEAST_WIDTH && rows.len() > 1;
    let Some(starts) = rows.piece_starts().filter(|_| pays) else {
        return false;
    };
    // Below this magnitude, the squares of a column fit a `u32`.
    let limit = 1 << ((u32::BITS - 1 - rows.len().ilog2()) / 2);
    let mut all = Sums::<MAX_WIDTH>::ZERO;
    for start in starts {
        let (mut sums, mut magnitudes) = (Sums::<PIECE>::ZERO, [0; PIECE]);
        for (items, flags) in rows.pieces::<T, PIECE>(start) {
            match flags {
                None => sums.add::<T, EXTREMA>(items, &[1; _], valid, &mut magnitudes),
                Some(flags) => sums.add::<T, EXTREMA>(items, flags, valid, &mut magnitudes),
            }
        }
        if magnitudes.iter().fold(0, |all, bits| all | bits) >= limit {
            return false;
        }
        all.counts[start..][..PIECE].copy_from_slice(&sums.counts);
        all.sums[start..][..PIECE].copy_from_slice(&sums.sums);
        all.squares[start..][..PIECE].copy_from_slice(&sums.squares);
        if EXTREMA {
            all.least[start..][..PIECE].copy_from_slice(&sums.least);
            all.greatest[start..][..PIECE].copy_from_slice(&sums.greatest);
        }
    }
    all.add_to::<EXTREMA>(table, rows.width);
    true
}

impl<const N: usize> Sums<N> {
    const ZERO: Self = Self {
        counts: [0; _],
        sums: [0; _],
        squares: [0; _],
        least: [0; _],
        greatest: [0; _],
    };

    /// Adds a row, and notes the bits of its magnitudes.
    #[inline(always)]
    fn add<T: SmallInteger, const EXTREMA: bool>(
        &mut self,
        items: &[T; N],
        flags: &[u8; N],
        valid: [u32; 2],
        magnitudes: &mut [u32; N],
    ) {
        for lane in 0..N {
            let ordinal = items[lane].ordinal();
            let all = u32::from(ordinal.is_within(valid) & (flags[lane] != 0)).wrapping_neg();
            let value = (Into::<i64>::into(items[lane]) as u32 & all) as i32;
            magnitudes[lane] |= if T::TYPE.is_signed() {
                value.unsigned_abs()
            } else {
                value as u32
            };
            self.counts[lane] = self.counts[lane].wrapping_sub(all);
            self.sums[lane] = self.sums[lane].wrapping_add(value);
            self.squares[lane] = self.squares[lane].wrapping_add(value.wrapping_mul(value) as u32);
            if EXTREMA {
                self.least[lane] = self.least[lane].max(!ordinal & all);
                self.greatest[lane] = self.greatest[lane].max(ordinal & all);
            }
        }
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
