//! Moments and extrema in one pass over memory.
//!
//! Each block is copied once, with a blank in place of every element that does not count. The sums
//! are then plain loops over that copy, in L1.

use isokern_core::reduce::{BLOCK, ExactMoments, Float, FloatMoments, Moments, Summary, pairwise};
use isokern_core::{f16, multiversioned};
use macro_rules_attribute::apply;

use super::block::{Block, fold};
use super::extrema::Leaders;
use super::key::{Bounds, Keyed, Span};
use super::sum::{WideSum, exact_sum};

pub(super) fn summarise<T: Measured>(
    items: &[T],
    include: Option<&[u8]>,
    valid: Bounds<T>,
) -> Summary {
    let (mut leaders, mut kept) = (Leaders::default(), Block::new());
    let moments = pairwise(0..items.len(), BLOCK, &mut |range| {
        let flags = include.map_or(&[1; BLOCK][..], |mask| &mask[range.clone()]);
        let (count, span) = select(&items[range.clone()], flags, valid, &mut kept.0);
        if count > 0 {
            leaders.note(range.start, span);
        }
        T::moments(count.into(), kept.filled_up(range.len(), T::BLANK))
    });
    Summary {
        moments,
        extrema: leaders.locate(items, include),
    }
}

/// Copies the items that count and blanks the others. Returns how many count, and their span.
#[apply(multiversioned!)]
fn select<T: Measured>(
    items: &[T],
    flags: &[u8],
    valid: Bounds<T>,
    kept: &mut [T],
) -> (u16, Span<T>) {
    let (mut count, mut span) = (0u16, Span::new(valid));
    for ((&item, &flag), kept) in items.iter().zip(flags).zip(kept) {
        let counts = valid.hold(item) & (flag != 0);
        *kept = if counts { item } else { T::BLANK };
        count = count.wrapping_add(counts.into());
        span.add(item, flag != 0);
    }
    (count, span)
}

/// An element that has moments.
pub(super) trait Measured: Keyed {
    /// What stands for an element that does not count.
    const BLANK: Self;

    fn moments(count: u64, block: &[Self]) -> Moments;
}

macro_rules! measured {
    ($blank:expr, $variant:ident($moments:ident): $($type:ty)*) => {$(
        impl Measured for $type {
            const BLANK: Self = $blank;

            fn moments(count: u64, block: &[Self]) -> Moments {
                Moments::$variant($moments(count, block))
            }
        }
    )*};
}

measured!(0, Integer(exact_moments): u8 i8 u16 i16 u32 i32 u64 i64);
measured!(Self::NAN, F32(half_moments): f16);
measured!(Self::NAN, F32(float_moments): f32);
measured!(Self::NAN, F64(float_moments): f64);

/// Squares in lanes that are no wider than they must be.
#[apply(multiversioned!)]
fn exact_moments<T: Copy + Into<i128>>(count: u64, block: &[T]) -> ExactMoments {
    let (mut of_bytes, mut of_halves, mut of_words) = (0u32, 0u64, WideSum::default());
    let mut squares = [0; 2];
    for &item in block {
        let value: i128 = item.into();
        let (narrow, wide) = (value as u32, value as u64);
        match size_of::<T>() {
            1 => of_bytes = of_bytes.wrapping_add(narrow.wrapping_mul(narrow)),
            2 => of_halves = of_halves.wrapping_add(narrow.wrapping_mul(narrow).into()),
            4 => of_words.add(wide.wrapping_mul(wide).into()),
            _ => {
                let square = value.wrapping_mul(value) as u128;
                squares = [
                    squares[0] + u128::from(square as u64),
                    squares[1] + (square >> 64),
                ];
            }
        }
    }
    squares[0] += u128::from(of_bytes) + u128::from(of_halves) + of_words.total() as u128;
    ExactMoments {
        count,
        sum: exact_sum(block),
        squares,
    }
}

fn half_moments(count: u64, block: &[f16]) -> FloatMoments<f32> {
    float_moments(count, Block::new().widened(block))
}

#[apply(multiversioned!)]
fn float_moments<F: Float>(count: u64, block: &[F]) -> FloatMoments<F> {
    let sum = fold_counted(block, |value| value);
    let centre = FloatMoments::centre(count, sum);
    FloatMoments {
        count,
        sum,
        deviations: fold_counted(block, |value| value - centre),
        squares: fold_counted(block, |value| (value - centre) * (value - centre)),
    }
}

/// Folds a term for each value that is not blank.
#[inline(always)]
fn fold_counted<F: Float>(block: &[F], term: impl Fn(F) -> F) -> F {
    fold(
        block,
        #[inline(always)]
        |value| {
            let is_number = value >= F::from(f32::NEG_INFINITY);
            if is_number {
                term(value)
            } else {
                F::from(-0.0)
            }
        },
    )
}
