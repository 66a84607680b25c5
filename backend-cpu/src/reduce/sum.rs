//! Sums: exact for integers, and in core's tree for floats.

use bytemuck::cast_slice;
use isokern_core::reduce::{BLOCK, Float, Number, pairwise};
use isokern_core::{Item, f16};
use isokern_host::stream::LINE;
use isokern_host::{Cache, multiversioned};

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

/// Bytes are added in rows of this many: a few vectors, and a whole number of pixels of any colour.
pub(super) const BYTE_ROW: usize = 192;

/// The most bytes whose sum always fits a `u16`.
const BYTE_ROWS: usize = 256;

/// Loads that straddle cache lines are slower, so all but the first few items start on one.
fn integer_sum<T: Item + Into<i128>>(items: &[T]) -> i128 {
    let (head, rest) = items.split_at(items.as_ptr().align_offset(LINE).min(items.len()));
    if size_of::<T>() > 1 || rest.len() < BYTE_ROW {
        return sum_of_runs(head) + sum_of_runs(rest);
    }
    let mut sum = [0];
    add_byte_columns(cast_slice(rest), T::TYPE.is_signed(), &mut sum);
    sum_of_runs(head) + i128::from(sum[0])
}

#[multiversioned]
fn sum_of_runs<T: Item + Into<i128>>(items: &[T]) -> i128 {
    let mut sum = 0;
    for run in items.chunks(EXACT_RUN) {
        sum += exact_sum(run);
    }
    sum
}

/// Adds each column of a matrix of bytes to its sum. The width divides [`BYTE_ROW`].
///
/// Bytes are added in pairs, with no widening: the sum of the high bytes recovers that of the low ones
/// from what wrapped. Inverting its sign makes a signed byte 128 more.
#[multiversioned]
pub(super) fn add_byte_columns(bytes: &[u8], is_signed: bool, sums: &mut [i64]) {
    let (sign, (rows, rest)) = (u8::from(is_signed) << 7, bytes.as_chunks::<BYTE_ROW>());
    let mut totals = [0i64; BYTE_ROW];
    for rows in rows.chunks(BYTE_ROWS) {
        let (mut wrapped, mut high) = ([0u16; BYTE_ROW / 2], [0u16; BYTE_ROW / 2]);
        for row in rows {
            for (lane, &pair) in row.as_chunks().0.iter().enumerate() {
                let pair = u16::from_le_bytes(pair) ^ u16::from_le_bytes([sign; 2]);
                wrapped[lane] = wrapped[lane].wrapping_add(pair);
                high[lane] = high[lane].wrapping_add(pair >> 8);
            }
        }
        for (lane, [first, second]) in totals.as_chunks_mut().0.iter_mut().enumerate() {
            *first += i64::from(wrapped[lane].wrapping_sub(high[lane] << 8));
            *second += i64::from(high[lane]);
        }
    }
    for (total, byte) in totals.iter_mut().zip(rest) {
        *total += i64::from(byte ^ sign);
    }
    let (width, excess) = (sums.len(), usize::from(sign) * (bytes.len() / sums.len()));
    for (column, sum) in sums.iter_mut().enumerate() {
        let total = match width {
            1 => totals.iter().sum::<i64>(),
            _ => totals[column..].iter().step_by(width).sum(),
        };
        *sum += total - excess as i64;
    }
}

/// Adds up to [`EXACT_RUN`] integers, in lanes that are no wider than they must be.
#[inline(always)]
pub(super) fn exact_sum<T: Item + Into<i128>>(run: &[T]) -> i128 {
    let mut sums = (0i32, 0i64, CarrylessSum::default());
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

/// A sum of 64-bit values that needs no carries: the sum of their high bits recovers what wrapped.
#[derive(Clone, Copy, Default)]
pub(super) struct CarrylessSum {
    wrapped: u64,
    high: i64,
}

impl CarrylessSum {
    /// Not 32, for which the compiler would multiply a square again to get its high half.
    const LOW_BITS: u32 = 31;

    #[inline(always)]
    pub(super) fn add(&mut self, value: i128) {
        self.wrapped = self.wrapped.wrapping_add(value as u64);
        self.high = self.high.wrapping_add((value >> Self::LOW_BITS) as i64);
    }

    #[inline(always)]
    pub(super) fn total(self) -> i128 {
        let low = self
            .wrapped
            .wrapping_sub((self.high as u64) << Self::LOW_BITS);
        (i128::from(self.high) << Self::LOW_BITS) + i128::from(low)
    }
}

/// Items that must be widened or filled up are first copied to `block`.
pub(super) fn float_sum<T: Real>(items: &[T], cold: bool, block: &mut Block<T::Wide>) -> Number {
    pairwise(0..items.len(), BLOCK, &mut |range| {
        let items = &items[range];
        match T::as_wide(items).and_then(|items| items.as_array()) {
            Some(whole) if cold => cold_block_sum(whole, block).into(),
            Some(whole) => block_sum(whole).into(),
            None => block_sum(block.widened(items, cold)).into(),
        }
    })
}

/// A fold jumps about in its block, which defeats the processor's prefetching. So its first steps are
/// taken in runs, between which a later block is asked for in order, a few cache lines at a time.
#[multiversioned]
fn cold_block_sum<F: Float>(terms: &[F; BLOCK], halved: &mut Block<F>) -> F {
    const RUN: usize = 16;
    const QUARTER: usize = BLOCK / 4;

    let runs = halved.0[..QUARTER].as_chunks_mut::<RUN>().0;
    for (run, sums) in runs.iter_mut().enumerate() {
        // Hiding the run's place keeps the compiler from gathering all the prefetches in one burst.
        let run = std::hint::black_box(run) % (QUARTER / RUN);
        Cache::L1.prefetch_ahead(&terms[4 * run * RUN..][..4 * RUN]);
        for (lane, sum) in sums.iter_mut().enumerate() {
            let at = run * RUN + lane;
            *sum = (terms[at] + terms[at + 2 * QUARTER])
                + (terms[at + QUARTER] + terms[at + 3 * QUARTER]);
        }
    }
    fold(
        &halved.0[..QUARTER],
        #[inline(always)]
        |term| term,
    )
}

#[multiversioned]
fn block_sum<F: Float>(terms: &[F]) -> F {
    fold(
        terms,
        #[inline(always)]
        |term| term,
    )
}
