//! The two passes over the rows of a strip: the totals, and then the deviations from a centre.

use std::marker::PhantomData;
use std::num::Wrapping;
use std::ops::Add;

use bytemuck::{Pod, Zeroable, cast};
use isokern_core::reduce::{Counted, OVERFLOW_SCALE};
use isokern_core::{f16, with_element};
use isokern_host::multiversioned;

use super::small::{MOST_ROWS, TryAdd, try_add};
use super::table::{Column, FAN, Table, column, column_mut};
use crate::reduce::ordinal::{Ordered, Word};
use crate::reduce::strips::Rows;

/// An element as the first pass adds it.
pub(super) trait Summand: Ordered {
    type Total: Pod + Add<Output = Self::Total>;
    type Extra: Pod + Add<Output = Self::Extra>;

    /// Adds elements in turn to two sums. The first is of the elements, or of the low halves of 64-bit
    /// integers. The second is of their high halves, of the squares of smaller integers, or of `f64`
    /// elements scaled so that it cannot overflow.
    fn add_all<const N: usize>(items: [Self; N], sum: &mut Self::Total, extra: &mut Self::Extra);

    /// The signed distance from a centre, whose bits are those of an element or of an `f64`.
    #[inline(always)]
    fn deviation(self, centre: u64, _scale: f64) -> f64 {
        self.to_f64() - f64::from_bits(centre)
    }
}

macro_rules! summands {
    ($($($type:ty)* => $total:ty, $extra:ty, |$items:ident, $sum:ident, $more:pat_param| $add:block $rest:tt)*) => {$($(
        summands!(@one $type, $total, $extra, $items, $sum, $more, $add, $rest);
    )*)*};
    (@one $type:ty, $total:ty, $extra:ty, $items:ident, $sum:ident, $more:pat_param, $add:block, {$($rest:tt)*}) => {
        impl Summand for $type {
            type Total = $total;
            type Extra = $extra;

            #[inline(always)]
            fn add_all<const N: usize>($items: [Self; N], $sum: &mut $total, $more: &mut $extra) $add

            $($rest)*
        }
    };
}

summands! {
    u8 i8 u16 i16 => Wrapping<i64>, f64, |items, sum, squares| {
        // A few of these add in 32 bits, and so do the squares of bytes.
        let (mut few, mut few_squares) = (0i32, 0i32);
        for item in items {
            let value = i32::from(item);
            few = few.wrapping_add(value);
            if size_of::<Self>() == 1 {
                few_squares = few_squares.wrapping_add(value.wrapping_mul(value));
            } else {
                *squares += f64::from(value) * f64::from(value);
            }
        }
        *sum += i64::from(few);
        if size_of::<Self>() == 1 {
            *squares += f64::from(few_squares);
        }
    } {}
    u32 i32 => Wrapping<i64>, f64, |items, sum, squares| {
        for item in items {
            *sum += i64::from(item);
            *squares += f64::from(item) * f64::from(item);
        }
    } {}
    u64 i64 => Wrapping<i64>, Wrapping<i64>, |items, low, high| {
        for item in items {
            *low += i64::from(item as u32);
            *high += cast::<_, i64>(item >> 32);
        }
    } {
        #[inline(always)]
        fn deviation(self, centre: u64, _scale: f64) -> f64 {
            let distance = self.abs_diff(cast(centre)) as f64;
            if self < cast(centre) { -distance } else { distance }
        }
    }
    f16 f32 => f64, f64, |items, sum, _| {
        for item in items {
            *sum += Ordered::to_f64(item);
        }
    } {}
    f64 => f64, f64, |items, sum, scaled| {
        for item in items {
            *sum += item;
            *scaled += item * OVERFLOW_SCALE;
        }
    } {
        #[inline(always)]
        fn deviation(self, centre: u64, scale: f64) -> f64 {
            self * scale - f64::from_bits(centre)
        }
    }
}

/// A pass with its element type erased, so that all else is compiled once.
pub(super) trait Pass: Sync {
    fn is_order_free(&self) -> bool;

    /// Adds each row to the sums of its columns.
    fn add(&self, rows: Rows<'_>, centres: &Table, sums: &mut Table);

    /// Adds `count` runs of `width` groups, one after another, to the first `width` sums.
    fn merge(&self, sums: &mut Table, parts: &Table, width: usize, count: usize);
}

#[derive(Clone, Copy)]
pub(super) struct TotalsPass<T> {
    valid: [u64; 2],
    /// Without them, a table's extrema mean nothing.
    wants_extrema: bool,
    try_small: Option<TryAdd>,
    element: PhantomData<T>,
}

pub(super) struct SpreadPass<T>(pub(super) TotalsPass<T>);

impl<T> TotalsPass<T> {
    pub(super) fn new(counted: Counted<'_>, wants_extrema: bool) -> Self {
        Self {
            valid: counted.ordinals(),
            wants_extrema,
            try_small: with_element!(
                counted.input.element(), S in [U8, I8, U16, I16, U32, I32] => Some(try_add::<S> as TryAdd), else None
            ),
            element: PhantomData,
        }
    }
}

impl<T: Summand> Pass for TotalsPass<T> {
    /// The squares of integers are used only if their sum is exact.
    fn is_order_free(&self) -> bool {
        !T::TYPE.is_float()
    }

    fn add(&self, mut rows: Rows<'_>, _: &Table, sums: &mut Table) {
        let (valid, wants_extrema) = (self.valid, self.wants_extrema);
        while let Some(try_small) = self.try_small
            && let (first, rest) = rows.split_at(MOST_ROWS)
            && try_small(first, valid, wants_extrema, sums)
        {
            rows = rest;
        }
        add_totals::<T>(rows, valid.map(Word::of), wants_extrema, sums);
    }

    fn merge(&self, sums: &mut Table, parts: &Table, width: usize, count: usize) {
        merge_totals::<T::Total, T::Extra, T::Ordinal>(sums, parts, width, count);
    }
}

impl<T: Summand> Pass for SpreadPass<T> {
    fn is_order_free(&self) -> bool {
        false
    }

    fn add(&self, rows: Rows<'_>, centres: &Table, sums: &mut Table) {
        add_deviations::<T>(rows, self.0.valid.map(Word::of), centres, sums);
    }

    fn merge(&self, sums: &mut Table, parts: &Table, width: usize, count: usize) {
        merge_deviations(sums, parts, width, count);
    }
}

#[inline(always)]
fn or_zero<A: Zeroable>(counts: bool, value: A) -> A {
    if counts { value } else { A::zeroed() }
}

#[multiversioned]
fn add_totals<T: Summand>(
    mut rows: Rows<'_>,
    valid: [T::Ordinal; 2],
    wants_extrema: bool,
    table: &mut Table,
) {
    while let Some(fan) = rows.take_plain::<T, FAN>() {
        rows.prefetch_ahead_of(fan);
        if const { size_of::<T>() < 8 } && !wants_extrema {
            add_total_rows::<T, FAN, false>(fan, None, valid, table);
        } else {
            add_total_rows::<T, FAN, true>(fan, None, valid, table);
        }
    }
    for (items, flags) in rows.iter::<T>() {
        add_total_rows::<T, 1, true>([items], Some(flags), valid, table);
    }
}

#[inline(always)]
fn add_total_rows<T: Summand, const N: usize, const EXTREMA: bool>(
    mut rows: [&[T]; N],
    flags: Option<&[u8]>,
    valid: [T::Ordinal; 2],
    table: &mut Table,
) {
    let width = rows[0].len();
    for row in &mut rows {
        *row = &row[..width];
    }
    let [counts, sums, extras, least, greatest] = &mut **table;
    let counts = column_mut::<u32>(counts, width);
    let sums = column_mut::<T::Total>(sums, width);
    let extras = column_mut::<T::Extra>(extras, width);
    let least = column_mut::<T::Ordinal>(least, width);
    let greatest = column_mut::<T::Ordinal>(greatest, width);
    let flags = flags.map(|flags| &flags[..width]);
    for lane in 0..width {
        let (mut count, mut low, mut high) = (counts[lane], least[lane], greatest[lane]);
        let mut items = [T::zeroed(); N];
        for index in 0..N {
            let (item, ordinal) = (rows[index][lane], rows[index][lane].ordinal());
            let counted = ordinal.is_within(valid) & flags.is_none_or(|flags| flags[lane] != 0);
            items[index] = or_zero(counted, item);
            count = count.wrapping_add(counted.into());
            low = low.max(or_zero(counted, !ordinal));
            high = high.max(or_zero(counted, ordinal));
        }
        counts[lane] = count;
        if EXTREMA {
            (least[lane], greatest[lane]) = (low, high);
        }
        T::add_all(items, &mut sums[lane], &mut extras[lane]);
    }
}

#[multiversioned]
fn add_deviations<T: Summand>(
    mut rows: Rows<'_>,
    valid: [T::Ordinal; 2],
    centres: &Table,
    table: &mut Table,
) {
    while let Some(fan) = rows.take_plain::<T, FAN>() {
        rows.prefetch_ahead_of(fan);
        add_deviation_rows(fan, None, valid, centres, table);
    }
    for (items, flags) in rows.iter::<T>() {
        add_deviation_rows([items], Some(flags), valid, centres, table);
    }
}

#[inline(always)]
fn add_deviation_rows<T: Summand, const N: usize>(
    mut rows: [&[T]; N],
    flags: Option<&[u8]>,
    valid: [T::Ordinal; 2],
    centres: &Table,
    table: &mut Table,
) {
    let width = rows[0].len();
    for row in &mut rows {
        *row = &row[..width];
    }
    let [sums, squares, ..] = &mut **table;
    let (sums, squares) = (
        column_mut::<f64>(sums, width),
        column_mut::<f64>(squares, width),
    );
    let (centres, scales) = (&centres[1][..width], column::<f64>(&centres[2], width));
    let flags = flags.map(|flags| &flags[..width]);
    for lane in 0..width {
        let (mut sum, mut square) = (sums[lane], squares[lane]);
        for row in &rows {
            let counted =
                row[lane].ordinal().is_within(valid) & flags.is_none_or(|flags| flags[lane] != 0);
            let deviation = or_zero(counted, row[lane].deviation(centres[lane], scales[lane]));
            sum += deviation;
            square += deviation * deviation;
        }
        (sums[lane], squares[lane]) = (sum, square);
    }
}

#[multiversioned]
fn merge_totals<S, E, O>(table: &mut Table, parts: &Table, width: usize, count: usize)
where
    S: Pod + Add<Output = S>,
    E: Pod + Add<Output = E>,
    O: Word,
{
    merge_column(&mut table[0], &parts[0], width, count, u32::wrapping_add);
    merge_column(&mut table[1], &parts[1], width, count, S::add);
    merge_column(&mut table[2], &parts[2], width, count, E::add);
    merge_column(&mut table[3], &parts[3], width, count, O::max);
    merge_column(&mut table[4], &parts[4], width, count, O::max);
}

#[multiversioned]
fn merge_deviations(table: &mut Table, parts: &Table, width: usize, count: usize) {
    merge_column(&mut table[0], &parts[0], width, count, f64::add);
    merge_column(&mut table[1], &parts[1], width, count, f64::add);
}

#[inline(always)]
fn merge_column<A: Pod>(
    to: &mut Column,
    parts: &Column,
    width: usize,
    count: usize,
    combine: impl Fn(A, A) -> A,
) {
    let (to, parts) = (
        column_mut::<A>(to, width),
        column::<A>(parts, width * count),
    );
    if let [sum] = to {
        let mut total = *sum;
        for &part in parts {
            total = combine(total, part);
        }
        *sum = total;
        return;
    }
    for part in parts.chunks_exact(width) {
        for (sum, &part) in to.iter_mut().zip(part) {
            *sum = combine(*sum, part);
        }
    }
}
