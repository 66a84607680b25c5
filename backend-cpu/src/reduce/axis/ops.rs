//! The arithmetic of the axis reductions, and their three loops over rows of lanes.

use std::marker::PhantomData;

use bytemuck::Pod;
use isokern_core::reduce::Numeric;
use isokern_core::{Item, multiversioned};
use macro_rules_attribute::apply;

use crate::reduce::key::{Bounds, Keyed};
use crate::reduce::sum::{Real, fold_halves};

/// How many rows fold in registers. More would outnumber the streams that a core prefetches.
pub(super) const FAN: usize = 8;

/// What is computed for one lane.
pub(super) trait Op: Copy + Sync {
    type In: Item;
    type Partial: Pod + Send + Sync;
    type Out: Pod + Send;

    /// The element that changes no result.
    fn neutral(self) -> Self::In;
    fn lift(self, item: Self::In) -> Self::Partial;
    fn combine(a: Self::Partial, b: Self::Partial) -> Self::Partial;
    /// The result, and whether it fits.
    fn lower(self, partial: Self::Partial) -> (Self::Out, bool);
}

/// The sum of integers of up to 32 bits, which core has checked cannot overflow.
#[derive(Clone, Copy, Default)]
pub(super) struct NarrowSum<T>(PhantomData<T>);

impl<T: Numeric + Into<i64>> Op for NarrowSum<T> {
    type In = T;
    type Partial = i64;
    type Out = i64;

    fn neutral(self) -> T {
        T::default()
    }

    #[inline(always)]
    fn lift(self, item: T) -> i64 {
        item.into()
    }

    #[inline(always)]
    fn combine(a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn lower(self, sum: i64) -> (i64, bool) {
        (sum, true)
    }
}

/// The sum of 64-bit integers.
#[derive(Clone, Copy, Default)]
pub(super) struct WideSum<T>(PhantomData<T>);

impl<T: Numeric + Into<i128> + TryFrom<i128>> Op for WideSum<T> {
    type In = T;
    type Partial = i128;
    type Out = T;

    fn neutral(self) -> T {
        T::default()
    }

    #[inline(always)]
    fn lift(self, item: T) -> i128 {
        item.into()
    }

    #[inline(always)]
    fn combine(a: i128, b: i128) -> i128 {
        a + b
    }

    #[inline(always)]
    fn lower(self, sum: i128) -> (T, bool) {
        T::try_from(sum).map_or((T::default(), false), |sum| (sum, true))
    }
}

/// The sum of floats.
#[derive(Clone, Copy, Default)]
pub(super) struct FloatSum<T>(PhantomData<T>);

impl<T: Real> Op for FloatSum<T> {
    type In = T;
    type Partial = T::Wide;
    type Out = T::Wide;

    fn neutral(self) -> T {
        T::from_number((-0.0).into())
    }

    #[inline(always)]
    fn lift(self, item: T) -> T::Wide {
        item.widen()
    }

    #[inline(always)]
    fn combine(a: T::Wide, b: T::Wide) -> T::Wide {
        a + b
    }

    #[inline(always)]
    fn lower(self, sum: T::Wide) -> (T::Wide, bool) {
        (sum, true)
    }
}

/// The least key, or the greatest when keys are inverted on the way in and out.
#[derive(Clone, Copy)]
pub(super) struct Extreme<T: Keyed> {
    inversion: T::Key,
}

impl<T: Keyed> Extreme<T> {
    pub(super) fn new(greatest: bool) -> Self {
        Self {
            inversion: T::KEYS[0] ^ T::KEYS[usize::from(greatest)],
        }
    }
}

impl<T: Keyed> Op for Extreme<T> {
    type In = T;
    type Partial = T::Key;
    type Out = T;

    fn neutral(self) -> T {
        self.lower(T::KEYS[1]).0
    }

    #[inline(always)]
    fn lift(self, item: T) -> T::Key {
        if Bounds::NUMBERS.hold(item) {
            item.key() ^ self.inversion
        } else {
            T::KEYS[1]
        }
    }

    #[inline(always)]
    fn combine(a: T::Key, b: T::Key) -> T::Key {
        a.min(b)
    }

    #[inline(always)]
    fn lower(self, key: T::Key) -> (T, bool) {
        (T::from_key(key ^ self.inversion), true)
    }
}

/// Folds rows in halves, lane by lane.
#[apply(multiversioned!)]
pub(super) fn fold_rows<O: Op>(op: O, mut rows: [&[O::In]; FAN], to: &mut [O::Partial]) {
    let width = to.len();
    for row in &mut rows {
        *row = &row[..width];
    }
    for lane in 0..width {
        let mut terms = [op.lift(rows[0][lane]); FAN];
        for (term, row) in terms.iter_mut().zip(rows) {
            *term = op.lift(row[lane]);
        }
        to[lane] = fold_halves(terms, O::combine);
    }
}

#[apply(multiversioned!)]
pub(super) fn combine_row<O: Op>(row: &mut [O::Partial], later: &[O::Partial]) {
    for (partial, &later) in row.iter_mut().zip(later) {
        *partial = O::combine(*partial, later);
    }
}

/// Returns whether every result fits.
#[apply(multiversioned!)]
pub(super) fn lower_row<O: Op>(op: O, row: &[O::Partial], to: &mut [O::Out]) -> bool {
    let mut all_fit = true;
    for (result, &partial) in to.iter_mut().zip(row) {
        let fits;
        (*result, fits) = op.lower(partial);
        all_fit &= fits;
    }
    all_fit
}
