//! The sums of a strip's groups, side by side.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::reduce::strips::MAX_WIDTH;

/// How many rows without a mask are added in registers, which saves storing their sums.
pub(super) const FAN: usize = 4;

/// One quantity for each group of a strip, in any type of up to 64 bits. It is longer than it need
/// be, so that a store to one column does not delay the loads at the same offset in a page.
pub(super) type Column = [u64; MAX_WIDTH + 24];

/// The quantities of a strip's groups, with their types erased. All start as zero.
///
/// | Table | Columns |
/// | --- | --- |
/// | Totals | The count, the [two sums](super::passes::Summand::add_all), the least ordinal inverted, the greatest |
/// | Centres | The mean, the centre, the scale, one over the scale |
/// | Deviations | Their sum, the sum of their squares |
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Table([Column; 5]);

impl Deref for Table {
    type Target = [Column; 5];

    #[inline(always)]
    fn deref(&self) -> &[Column; 5] {
        &self.0
    }
}

impl DerefMut for Table {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Column; 5] {
        &mut self.0
    }
}

pub(super) const EMPTY: Table = Table([[0; _]; _]);

#[inline(always)]
pub(super) fn column<A: Pod>(column: &Column, width: usize) -> &[A] {
    &cast_slice(column)[..width]
}

#[inline(always)]
pub(super) fn column_mut<A: Pod>(column: &mut Column, width: usize) -> &mut [A] {
    &mut cast_slice_mut(column)[..width]
}

pub(super) fn clear(table: &mut Table, width: usize) {
    table.iter_mut().for_each(|column| column[..width].fill(0));
}

/// Repeats the first `width` entries of each 64-bit column, to suit rows joined by `count`.
pub(super) fn repeat_columns(table: &mut Table, width: usize, count: usize) {
    for column in &mut table.0 {
        (width..width * count).for_each(|index| column[index] = column[index - width]);
    }
}
