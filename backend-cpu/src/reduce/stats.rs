//! Moments and extrema in one pass over memory.
//!
//! A block in which some elements do not count is copied, with a blank in place of each. The sums are
//! then plain loops over the block or its copy, in L1.

use isokern_core::reduce::{
    BLOCK, ExactMoments, Float, FloatMoments, Moments, Number, Summary, pairwise,
};
use isokern_core::{Item, f16};
use isokern_host::multiversioned;

use super::block::{Block, fold};
use super::extrema::{Leaders, span_if_all_within};
use super::key::{Bounds, Keyed, Span};
use super::sum::{CarrylessSum, exact_sum};

pub(super) fn summarise<T: Measured>(
    items: &[T],
    include: Option<&[u8]>,
    valid: Bounds<T>,
) -> Summary {
    let (mut leaders, mut kept) = (Leaders::default(), Block::new());
    // Blocks are much like their neighbours, so these tell whether to try without a copy.
    let mut all_counted = true;
    let mut all_small = true;
    let moments = pairwise(0..items.len(), BLOCK, &mut |range| {
        let block = &items[range.clone()];
        if all_counted
            && include.is_none()
            && block.len() == BLOCK
            && let Some(span) = try_all(block, valid)
        {
            leaders.note(range.start, span);
            return T::moments(BLOCK as u64, block, span);
        }
        if all_small
            && include.is_none()
            && let Some((moments, span)) = T::try_small(block, valid)
        {
            leaders.note(range.start, span);
            all_counted = moments.count == BLOCK as u64;
            return Moments::Integer(moments);
        }
        let flags = include.map_or(&[1; BLOCK][..], |mask| &mask[range.clone()]);
        let (count, span) = select(block, flags, valid, &mut kept.0);
        if count > 0 {
            leaders.note(range.start, span);
        }
        all_counted = usize::from(count) == BLOCK;
        all_small = is_small(span);
        T::moments(count.into(), kept.filled_up(range.len(), T::BLANK), span)
    });
    Summary {
        moments,
        extrema: leaders.locate(items, include),
    }
}

#[multiversioned]
fn try_all<T: Measured>(items: &[T], valid: Bounds<T>) -> Option<Span<T>> {
    // Knowing the length, the compiler would unroll the loop and run out of registers.
    span_if_all_within(std::hint::black_box(items), valid)
}

/// Copies the items that count and blanks the others. Returns how many count, and their span.
#[multiversioned]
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

    /// The moments and the span of a block's valid items in one loop, if they are [`SMALL`] counts.
    fn try_small(_block: &[Self], _valid: Bounds<Self>) -> Option<(ExactMoments, Span<Self>)> {
        None
    }

    /// The moments of a block, in which `count` elements with some span are not blank.
    fn moments(count: u64, block: &[Self], span: Span<Self>) -> Moments;
}

macro_rules! measured {
    ($blank:expr, |$count:ident, $block:ident, $span:pat_param| $moments:expr, $($type:ty)*) => {$(
        impl Measured for $type {
            const BLANK: Self = $blank;

            fn moments($count: u64, $block: &[Self], $span: Span<Self>) -> Moments {
                $moments
            }
        }
    )*};
}

measured!(0, |count, block, span| Moments::Integer(integer_moments(count, block, span)), u8 i8 u16 i16 u64 i64);

macro_rules! measured_counts {
    ($($type:ty)*) => {$(
        impl Measured for $type {
            const BLANK: Self = 0;

            fn try_small(block: &[Self], valid: Bounds<Self>) -> Option<(ExactMoments, Span<Self>)> {
                Some(small_valid_moments(block, valid)).filter(|&(_, span)| is_small(span))
            }

            fn moments(count: u64, block: &[Self], span: Span<Self>) -> Moments {
                Moments::Integer(integer_moments(count, block, span))
            }
        }
    )*};
}

measured_counts!(u32 i32);
measured!(
    Self::NAN,
    |count, block, _| Moments::F32(float_moments(count, Block::new().widened(block, false))),
    f16
);
measured!(
    Self::NAN,
    |count, block, _| Moments::F32(float_moments(count, block)),
    f32
);
measured!(
    Self::NAN,
    |count, block, _| Moments::F64(float_moments(count, block)),
    f64
);

/// Below this magnitude, the squares of a block add up in 32 bits. Most photon counts are.
const SMALL: u128 = 1 << ((u32::BITS - BLOCK.ilog2()) / 2);

fn is_small<T: Keyed>(span: Span<T>) -> bool {
    let is_small =
        |end: T| matches!(end.into(), Number::Integer(end) if end.unsigned_abs() < SMALL);
    span.ends().into_iter().flatten().all(is_small)
}

/// The moments are right only if the span turns out to be small.
#[multiversioned]
fn small_valid_moments<T: Keyed + Into<i128>>(
    block: &[T],
    valid: Bounds<T>,
) -> (ExactMoments, Span<T>) {
    let (mut count, mut sum, mut squares, mut span) = (0u32, 0i32, 0u32, Span::new(valid));
    for &item in block {
        let value = if valid.hold(item) {
            Into::<i128>::into(item) as i32
        } else {
            0
        };
        count = count.wrapping_add(valid.hold(item).into());
        sum = sum.wrapping_add(value);
        squares = squares.wrapping_add(value.wrapping_mul(value) as u32);
        span.add(item, true);
    }
    (
        ExactMoments {
            count: count.into(),
            sum: sum.into(),
            squares: [squares.into(), 0],
        },
        span,
    )
}

fn integer_moments<T: Keyed + Into<i128>>(count: u64, block: &[T], span: Span<T>) -> ExactMoments {
    if size_of::<T>() == 1 || is_small(span) {
        small_moments(count, block)
    } else {
        large_moments(count, block)
    }
}

#[multiversioned]
fn small_moments<T: Copy + Into<i128>>(count: u64, block: &[T]) -> ExactMoments {
    let (mut sum, mut squares) = (0i32, 0u32);
    for &item in block {
        let value = item.into() as i32;
        sum = sum.wrapping_add(value);
        squares = squares.wrapping_add(value.wrapping_mul(value) as u32);
    }
    ExactMoments {
        count,
        sum: sum.into(),
        squares: [squares.into(), 0],
    }
}

/// Squares in lanes that are no wider than they must be.
#[multiversioned]
fn large_moments<T: Item + Into<i128>>(count: u64, block: &[T]) -> ExactMoments {
    let (mut of_halves, mut of_words) = (0u64, CarrylessSum::default());
    let mut squares = [0; 2];
    for &item in block {
        let value: i128 = item.into();
        let (narrow, wide) = (value as u32, value as u64);
        match size_of::<T>() {
            ..=2 => of_halves = of_halves.wrapping_add(narrow.wrapping_mul(narrow).into()),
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
    squares[0] += u128::from(of_halves) + of_words.total() as u128;
    ExactMoments {
        count,
        sum: exact_sum(block),
        squares,
    }
}

fn float_moments<F: Float>(count: u64, block: &[F]) -> FloatMoments<F> {
    if count == block.len() as u64 {
        fold_moments::<F, false>(count, block)
    } else {
        fold_moments::<F, true>(count, block)
    }
}

#[multiversioned]
fn fold_moments<F: Float, const BLANKS: bool>(count: u64, block: &[F]) -> FloatMoments<F> {
    let sum = fold_counted::<F, BLANKS>(block, |value| value);
    let centre = FloatMoments::centre(count, sum);
    FloatMoments {
        count,
        sum,
        deviations: fold_counted::<F, BLANKS>(block, |value| value - centre),
        squares: fold_counted::<F, BLANKS>(block, |value| (value - centre) * (value - centre)),
    }
}

/// Folds a term for each value that is not blank.
#[inline(always)]
fn fold_counted<F: Float, const BLANKS: bool>(block: &[F], term: impl Fn(F) -> F) -> F {
    fold(
        block,
        #[inline(always)]
        |value| {
            let counts = !BLANKS || value >= F::from(f32::NEG_INFINITY);
            if counts { term(value) } else { F::from(-0.0) }
        },
    )
}
