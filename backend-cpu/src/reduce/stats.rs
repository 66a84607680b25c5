//! Moments and extrema in one pass over memory.
//!
//! Each block is copied once, with a blank in place of every element that does not count. The sums
//! are then plain loops over that copy, in L1.

use isokern_core::reduce::{BLOCK, ExactMoments, FloatMoments, Moments, Summary, pairwise};
use isokern_core::{f16, multiversioned};
use macro_rules_attribute::apply;

use super::extrema::Leaders;
use super::key::{Bounds, Keyed, Span};
use super::sum::{Real, exact_sum, fold_block, wide_sum};

pub(super) fn summarise<T: Measured>(
    items: &[T],
    include: Option<&[u8]>,
    valid: Bounds<T>,
) -> Summary {
    let mut leaders = Leaders::default();
    let mut kept = Aligned([T::BLANK; BLOCK]);
    let moments = pairwise(0..items.len(), BLOCK, &mut |range| {
        let flags = include.map_or(&[1; BLOCK][..], |mask| &mask[range.clone()]);
        let (count, span) = select(&items[range.clone()], flags, valid, &mut kept.0);
        kept.0[range.len()..].fill(T::BLANK);
        leaders.note(range.start, span);
        T::moments(count.into(), &kept.0)
    });
    Summary {
        moments,
        extrema: leaders.locate(items, include),
    }
}

/// Stores that straddle cache lines are slow to read back.
#[repr(align(64))]
struct Aligned<A>(A);

/// Copies the items that count and blanks the others. Returns how many count, and their span.
#[apply(multiversioned!)]
fn select<T: Measured>(
    items: &[T],
    flags: &[u8],
    valid: Bounds<T>,
    kept: &mut [T],
) -> (u16, Span<T>) {
    let (mut count, mut span) = (0u16, Span::EMPTY);
    for ((&item, &flag), kept) in items.iter().zip(flags).zip(kept) {
        let counts = valid.hold(item) & (flag != 0);
        *kept = if counts { item } else { T::BLANK };
        count = count.wrapping_add(counts.into());
        span = span.with(item, counts);
    }
    (count, span)
}

/// An element that has moments.
pub(super) trait Measured: Keyed {
    /// What stands for an element that does not count.
    const BLANK: Self;

    fn moments(count: u64, block: &[Self; BLOCK]) -> Moments;
}

macro_rules! measured {
    ($($kernel:ident -> $variant:ident, $blank:expr, $types:tt;)*) => {
        $(measured!(@each $kernel, $variant, $blank, $types);)*
    };
    (@each $kernel:ident, $variant:ident, $blank:expr, [$($type:ty)*]) => {$(
        impl Measured for $type {
            const BLANK: Self = $blank;

            fn moments(count: u64, block: &[Self; BLOCK]) -> Moments {
                Moments::$variant($kernel(count, block))
            }
        }
    )*};
}

measured! {
    exact_moments -> Integer, 0, [u8 i8 u16 i16 u32 i32 u64 i64];
    float_moments -> F32, Self::NAN, [f16 f32];
    float_moments -> F64, Self::NAN, [f64];
}

#[apply(multiversioned!)]
fn exact_moments<T: Copy + Into<i128>>(count: u64, block: &[T]) -> ExactMoments {
    let squares = block
        .iter()
        .map(|&item| item.into().wrapping_mul(item.into()));
    let squares = match size_of::<T>() {
        1 => [
            squares
                .fold(0u32, |sum, square| sum.wrapping_add(square as u32))
                .into(),
            0,
        ],
        2 => [
            squares
                .fold(0u64, |sum, square| sum.wrapping_add(square as u64))
                .into(),
            0,
        ],
        4 => [wide_sum(squares) as u128, 0],
        _ => squares.fold([0, 0], |[low, high], square| {
            [
                low + u128::from(square as u64),
                high + (square as u128 >> 64),
            ]
        }),
    };
    ExactMoments {
        count,
        sum: exact_sum(block),
        squares,
    }
}

#[apply(multiversioned!)]
fn float_moments<T: Real>(count: u64, block: &[T; BLOCK]) -> FloatMoments<T::Wide> {
    let sum = fold_counted(block, |value| value);
    let centre = FloatMoments::centre(count, sum);
    FloatMoments {
        count,
        sum,
        deviations: fold_counted(block, |value| value - centre),
        squares: fold_counted(block, |value| (value - centre) * (value - centre)),
    }
}

/// Folds a term for each element that is not blank.
#[inline(always)]
fn fold_counted<T: Real>(block: &[T; BLOCK], term: impl Fn(T::Wide) -> T::Wide) -> T::Wide {
    fold_block(
        block,
        #[inline(always)]
        |item| {
            let value = item.widen();
            if value.partial_cmp(&value).is_some() {
                term(value)
            } else {
                (-0.0).into()
            }
        },
    )
}
