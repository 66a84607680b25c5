//! The arithmetic of the axis reductions.

use std::marker::PhantomData;
use std::num::Wrapping;
use std::ops::Add;

use bytemuck::{Pod, cast_slice};
use isokern_core::reduce::Numeric;
use isokern_host::multiversioned;

use crate::reduce::block::{Block, Real, fold_halves};
use crate::reduce::key::{Keyed, all_bits_if};
use crate::reduce::sum::{BYTE_ROW, add_byte_columns, float_sum};

/// What is computed for one lane.
pub(super) trait Op: Copy + Sync {
    type In: Pod;
    type Partial: Pod;
    type Out: Pod;

    /// Whether the order of a lane's items makes no difference.
    const ORDER_FREE: bool = true;

    /// The element that changes no result.
    fn neutral(self) -> Self::In;
    fn lift(self, item: Self::In) -> Self::Partial;
    fn combine(a: Self::Partial, b: Self::Partial) -> Self::Partial;
    /// The result, and whether it fits.
    fn lower(self, partial: Self::Partial) -> (Self::Out, bool);

    /// Folds a power of two of items in halves.
    #[inline(always)]
    fn fold<const N: usize>(self, items: [Self::In; N]) -> Self::Partial {
        let mut terms = [self.lift(items[0]); N];
        for (term, item) in terms.iter_mut().zip(items) {
            *term = self.lift(item);
        }
        fold_halves(terms, Self::combine)
    }

    /// Folds the columns of a whole narrow matrix, if there is a faster way than row by row.
    fn fold_narrow(self, items: &[Self::In], partials: &mut [Self::Partial]) -> bool {
        Self::ORDER_FREE && fold_one_lane(self, items, partials)
    }

    /// Folds lanes that each lie in one piece.
    fn fold_lanes(self, items: &[Self::In], partials: &mut [Self::Partial]) {
        fold_in_any_order(self, items, partials);
    }
}

/// Folds a matrix of one column where it lies, and returns `false` for any other.
fn fold_one_lane<O: Op>(op: O, items: &[O::In], partials: &mut [O::Partial]) -> bool {
    if partials.len() == 1 {
        fold_in_any_order(op, items, partials);
    }
    partials.len() == 1
}

#[multiversioned]
fn fold_in_any_order<O: Op>(op: O, items: &[O::In], partials: &mut [O::Partial]) {
    let (lanes, neutral) = (
        items.chunks_exact(items.len() / partials.len()),
        op.lift(op.neutral()),
    );
    for (lane, partial) in lanes.zip(partials) {
        let mut result = neutral;
        for &item in lane {
            result = O::combine(result, op.lift(item));
        }
        *partial = result;
    }
}

/// The sum of integers of up to 32 bits, in partial sums of a type that cannot overflow.
#[derive(Clone, Copy)]
pub(super) struct NarrowSum<T, P>(pub(super) PhantomData<(T, P)>);

impl<T: Numeric + Into<P> + Into<i64>, P: Numeric + From<i16> + Into<i64>> Op for NarrowSum<T, P>
where
    Wrapping<P>: Add<Output = Wrapping<P>>,
{
    type In = T;
    type Partial = P;
    type Out = i64;

    #[inline(always)]
    fn neutral(self) -> T {
        T::default()
    }

    #[inline(always)]
    fn lift(self, item: T) -> P {
        item.into()
    }

    /// A few bytes add in 16 bits, of which a vector holds twice as many.
    #[inline(always)]
    fn fold<const N: usize>(self, items: [T; N]) -> P {
        let (mut sum, mut of_bytes) = (P::default(), 0i16);
        for item in items {
            sum = Self::combine(sum, item.into());
            of_bytes = of_bytes.wrapping_add(Into::<i64>::into(item) as i16);
        }
        if size_of::<T>() == 1 {
            of_bytes.into()
        } else {
            sum
        }
    }

    /// The channels of an image of bytes.
    fn fold_narrow(self, items: &[T], partials: &mut [P]) -> bool {
        if size_of::<T>() > 1 || !BYTE_ROW.is_multiple_of(partials.len()) {
            return fold_one_lane(self, items, partials);
        }
        let sums = &mut [0; BYTE_ROW][..partials.len()];
        add_byte_columns(cast_slice(items), T::TYPE.is_signed(), sums);
        for (partial, &mut sum) in partials.iter_mut().zip(sums) {
            *partial = P::from_number(sum.into());
        }
        true
    }

    /// An unsigned sum may pass `i64::MAX`.
    #[inline(always)]
    fn combine(a: P, b: P) -> P {
        (Wrapping(a) + Wrapping(b)).0
    }

    #[inline(always)]
    fn lower(self, sum: P) -> (i64, bool) {
        (sum.into(), true)
    }
}

/// The sum of 64-bit integers.
#[derive(Clone, Copy)]
pub(super) struct WideSum<T>(pub(super) PhantomData<T>);

impl<T: Numeric + Into<i128> + TryFrom<i128>> Op for WideSum<T> {
    type In = T;
    type Partial = i128;
    type Out = T;

    #[inline(always)]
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
#[derive(Clone, Copy)]
pub(super) struct FloatSum<T>(pub(super) PhantomData<T>);

impl<T: Real> Op for FloatSum<T> {
    type In = T;
    type Partial = T::Wide;
    type Out = T::Wide;

    const ORDER_FREE: bool = false;

    #[inline(always)]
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

    fn fold_lanes(self, items: &[T], sums: &mut [T::Wide]) {
        let mut block = Block::new();
        for (lane, sum) in items.chunks_exact(items.len() / sums.len()).zip(sums) {
            *sum = T::Wide::from_number(float_sum(lane, true, &mut block));
        }
    }
}

/// The least or the greatest element: the one closest to that end of the numbers.
#[derive(Clone, Copy)]
pub(super) struct Extreme<T> {
    greatest: bool,
    element: PhantomData<T>,
}

impl<T: Keyed> Extreme<T> {
    pub(super) const LEAST: Self = Self {
        greatest: false,
        element: PhantomData,
    };
    pub(super) const GREATEST: Self = Self {
        greatest: true,
        element: PhantomData,
    };

    /// Inverts keys for the greatest, so that either end is the lowest.
    #[inline(always)]
    fn facing(self, key: T::Key) -> T::Key {
        key ^ all_bits_if::<T>(self.greatest)
    }

    #[inline(always)]
    fn end(self) -> T::Key {
        self.facing(T::ENDS[usize::from(self.greatest)].key())
    }
}

impl<T: Keyed> Op for Extreme<T> {
    type In = T;
    type Partial = T::Key;
    type Out = T;

    #[inline(always)]
    fn neutral(self) -> T {
        self.lower(all_bits_if::<T>(true)).0
    }

    #[inline(always)]
    fn lift(self, item: T) -> T::Key {
        self.facing(item.key()) - self.end()
    }

    #[inline(always)]
    fn combine(a: T::Key, b: T::Key) -> T::Key {
        a.min(b)
    }

    #[inline(always)]
    fn lower(self, distance: T::Key) -> (T, bool) {
        (T::from_key(self.facing(self.end() + distance)), true)
    }
}
