//! Sums: exact for integers, and in core's tree for floats.

use isokern_core::reduce::{BLOCK, Float, Number, Numeric, pairwise};
use isokern_core::{f16, multiversioned};
use macro_rules_attribute::apply;

/// An element that can be added up.
pub(super) trait Summed: Sized {
    /// The sum of a tile.
    fn sum(items: &[Self]) -> Number;
}

macro_rules! summed {
    ($kernel:ident: $($type:ty)*) => {$(
        impl Summed for $type {
            fn sum(items: &[Self]) -> Number {
                $kernel(items).into()
            }
        }
    )*};
}

summed!(integer_sum: u8 i8 u16 i16 u32 i32 u64 i64);
summed!(float_sum: f16 f32 f64);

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
    let values = run.iter().map(|&item| item.into());
    match size_of::<T>() {
        1 | 2 => values
            .fold(0i32, |sum, value| sum.wrapping_add(value as i32))
            .into(),
        4 => values
            .fold(0i64, |sum, value| sum.wrapping_add(value as i64))
            .into(),
        _ => wide_sum(values),
    }
}

/// Adds 64-bit values with no carries: the sum of their high halves recovers what wrapped.
#[inline(always)]
pub(super) fn wide_sum(values: impl Iterator<Item = i128>) -> i128 {
    let (mut wrapped, mut high) = (0u64, 0i64);
    for value in values {
        wrapped = wrapped.wrapping_add(value as u64);
        high = high.wrapping_add((value >> 32) as i64);
    }
    let low = wrapped.wrapping_sub((high as u64) << 32);
    (i128::from(high) << 32) + i128::from(low)
}

/// A float element.
pub(super) trait Real: Numeric {
    /// The type in which it adds.
    type Wide: Float;

    fn widen(self) -> Self::Wide;
}

impl Real for f32 {
    type Wide = Self;

    #[inline(always)]
    fn widen(self) -> Self {
        self
    }
}

impl Real for f64 {
    type Wide = Self;

    #[inline(always)]
    fn widen(self) -> Self {
        self
    }
}

impl Real for f16 {
    type Wide = f32;

    /// Unlike `to_f32`, this vectorises.
    #[inline(always)]
    fn widen(self) -> f32 {
        const EXPONENT: u32 = 0x1f << 23;
        const REBIAS: u32 = (127 - 15) << 23;
        const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

        let bits = (i32::from(self.to_bits() as i16) << 13) as u32;
        let magnitude = bits & (0x7fff << 13);
        let magnitude = match magnitude & EXPONENT {
            0 => {
                (f32::from_bits(magnitude + LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL)).to_bits()
            }
            EXPONENT => magnitude + 2 * REBIAS,
            _ => magnitude + REBIAS,
        };
        f32::from_bits(magnitude | (bits & (1 << 31)))
    }
}

fn float_sum<T: Real>(items: &[T]) -> Number {
    pairwise(0..items.len(), BLOCK, &mut |range| {
        let items = &items[range];
        match items.try_into() {
            Ok(block) => block_sum(block).into(),
            Err(_) => {
                let mut block = [T::from_number((-0.0).into()); BLOCK];
                block[..items.len()].copy_from_slice(items);
                block_sum(&block).into()
            }
        }
    })
}

#[apply(multiversioned!)]
fn block_sum<T: Real>(block: &[T; BLOCK]) -> T::Wide {
    fold_block(
        block,
        #[inline(always)]
        |item| item.widen(),
    )
}

/// Folds the terms of a block in halves. The first four steps take each lane through registers.
#[inline(always)]
pub(super) fn fold_block<T: Copy, F: Float>(block: &[T; BLOCK], term: impl Fn(T) -> F) -> F {
    const LANES: usize = BLOCK / 16;

    let mut lanes = [F::default(); LANES];
    for (lane, sum) in lanes.iter_mut().enumerate() {
        let mut terms = [F::default(); 16];
        for (row, slot) in terms.iter_mut().enumerate() {
            *slot = term(block[row * LANES + lane]);
        }
        *sum = fold_halves(terms, |a, b| a + b);
    }
    fold_halves(lanes, |a, b| a + b)
}

/// Folds a power of two of values in halves.
#[inline(always)]
pub(super) fn fold_halves<A: Copy, const N: usize>(
    mut values: [A; N],
    combine: impl Fn(A, A) -> A,
) -> A {
    for level in (0..N.ilog2()).rev() {
        let half = 1 << level;
        for index in 0..half {
            values[index] = combine(values[index], values[index + half]);
        }
    }
    values[0]
}
