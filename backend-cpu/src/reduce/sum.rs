//! Sums: exact for integers, and in core's tree for floats.

use isokern_core::reduce::{BLOCK, Float, Number, pairwise};
use isokern_core::{f16, multiversioned};
use macro_rules_attribute::apply;

use super::block::{Block, Real, fold};

/// An element that can be added up.
pub(super) trait Summed: Sized {
    /// The sum of a tile, which is `cold` if it is unlikely to be in cache.
    fn sum(items: &[Self], cold: bool) -> Number;
}

macro_rules! summed {
    (|$items:ident, $cold:pat_param| $sum:expr, $($type:ty)*) => {$(
        impl Summed for $type {
            fn sum($items: &[Self], $cold: bool) -> Number {
                $sum
            }
        }
    )*};
}

summed!(|items, _| integer_sum(items).into(), u8 i8 u16 i16 u32 i32 u64 i64);
summed!(|items, cold| float_sum(items, cold, &mut Block::new()), f16 f32 f64);

/// The most 16-bit integers whose sum always fits an `i32`.
const EXACT_RUN: usize = 1 << 15;

#[apply(multiversioned!)]
fn integer_sum<T: Copy + Into<i128>>(items: &[T]) -> i128 {
    let mut sum = 0;
    for run in items.chunks(EXACT_RUN) {
        sum += exact_sum(run);
    }
    sum
}

/// Adds up to [`EXACT_RUN`] integers, in lanes that are no wider than they must be.
#[inline(always)]
pub(super) fn exact_sum<T: Copy + Into<i128>>(run: &[T]) -> i128 {
    let mut sums = (0i32, 0i64, WideSum::default());
    for &item in run {
        let value: i128 = item.into();
        match size_of::<T>() {
            1 | 2 => sums.0 = sums.0.wrapping_add(value as i32),
            4 => sums.1 = sums.1.wrapping_add(value as i64),
            _ => sums.2.add(value),
        }
    }
    i128::from(sums.0) + i128::from(sums.1) + sums.2.total()
}

/// A sum of 64-bit values that needs no carries: the sum of their high halves recovers what wrapped.
#[derive(Clone, Copy, Default)]
pub(super) struct WideSum {
    wrapped: u64,
    high: i64,
}

impl WideSum {
    #[inline(always)]
    pub(super) fn add(&mut self, value: i128) {
        self.wrapped = self.wrapped.wrapping_add(value as u64);
        self.high = self.high.wrapping_add((value >> 32) as i64);
    }

    #[inline(always)]
    pub(super) fn total(self) -> i128 {
        let low = self.wrapped.wrapping_sub((self.high as u64) << 32);
        (i128::from(self.high) << 32) + i128::from(low)
    }
}

/// A fold jumps about in its block, which defeats the processor's prefetching. So cold items are
/// first copied to `block` in order, as are those that must be widened or filled up.
pub(super) fn float_sum<T: Real>(items: &[T], cold: bool, block: &mut Block<T::Wide>) -> Number {
    pairwise(0..items.len(), BLOCK, &mut |range| {
        let items = &items[range];
        let in_place = T::as_wide(items).filter(|_| !cold && items.len() == BLOCK);
        block_sum(in_place.unwrap_or_else(|| block.widened(items))).into()
    })
}

#[apply(multiversioned!)]
fn block_sum<F: Float>(terms: &[F]) -> F {
    fold(
        terms,
        #[inline(always)]
        |term| term,
    )
}
