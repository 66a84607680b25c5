//! A block of core's tree in L1, and its fold in halves.

use bytemuck::{cast_slice, cast_slice_mut};
use isokern_core::reduce::{BLOCK, Float, Numeric};
use isokern_core::{ElementType, Item, f16};
use isokern_host::stream::map;
use isokern_host::{Cache, multiversioned, simd};

/// The width of the rows that a block folds in: a few vectors, so that their additions overlap.
const LANES: usize = 64;

/// The lengths to which a block is filled up. Filling further would change no sum.
const LENGTHS: [usize; 3] = [LANES, 4 * LANES, BLOCK];

/// Room for a block. It is aligned because stores that straddle cache lines are slow to read back.
#[repr(align(64))]
pub(super) struct Block<T>(pub(super) [T; BLOCK]);

impl<T: Numeric> Block<T> {
    pub(super) fn new() -> Self {
        Self([T::default(); BLOCK])
    }

    /// The first `len` values, filled up to a length that [`fold`] takes.
    #[inline]
    pub(super) fn filled_up(&mut self, len: usize, filler: T) -> &[T] {
        let end = LENGTHS.into_iter().find(|&end| end >= len).unwrap_or(BLOCK);
        self.0[len..end].fill(filler);
        &self.0[..end]
    }
}

impl<F: Float> Block<F> {
    /// The terms of the sum of some items, which are `cold` if they are unlikely to be in cache.
    pub(super) fn widened<T: Real<Wide = F>>(&mut self, items: &[T], cold: bool) -> &[F] {
        widen(items, cold, &mut self.0);
        self.filled_up(items.len(), (-0.0).into())
    }
}

#[multiversioned]
fn widen<T: Real>(items: &[T], cold: bool, to: &mut [T::Wide]) {
    let prefetch_ahead = |items: &[T]| Cache::L1.prefetch_ahead(if cold { items } else { &[] });
    let done = match T::TYPE {
        ElementType::F16 => simd::widen_halves(cast_slice(items), cast_slice_mut(to)),
        _ => 0,
    };
    prefetch_ahead(&items[..done]);
    let ((runs, rest), to) = (items[done..].as_chunks::<LANES>(), &mut to[done..]);
    for (to, run) in to.as_chunks_mut::<LANES>().0.iter_mut().zip(runs) {
        prefetch_ahead(run);
        map(to, run, T::widen);
    }
    prefetch_ahead(rest);
    map(&mut to[runs.len() * LANES..], rest, T::widen);
}

/// Folds a term for each value of a [filled-up](Block::filled_up) block.
#[inline(always)]
pub(super) fn fold<F: Float>(values: &[F], term: impl Fn(F) -> F) -> F {
    let rows = values.as_chunks().0;
    let lanes = match rows.len() {
        1 => fold_rows::<F, 1>(rows, term),
        4 => fold_rows::<F, 4>(rows, term),
        _ => fold_rows::<F, { BLOCK / LANES }>(rows, term),
    };
    fold_halves(lanes, F::add)
}

/// The first steps of a fold, which take each lane through registers.
#[inline(always)]
fn fold_rows<F: Float, const ROWS: usize>(
    rows: &[[F; LANES]],
    term: impl Fn(F) -> F,
) -> [F; LANES] {
    let rows = &rows[..ROWS];
    let mut sums = [F::default(); LANES];
    for (lane, sum) in sums.iter_mut().enumerate() {
        let mut terms = [F::default(); ROWS];
        for (slot, row) in terms.iter_mut().zip(rows) {
            *slot = term(row[lane]);
        }
        *sum = fold_halves(terms, F::add);
    }
    sums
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

/// A fold in halves adds the even terms to the odd ones last. So if each of `count` tasks, a power of
/// two, folds every `count`-th term from this one on, their results merge in neighbouring pairs.
pub(super) fn fold_order(task: usize, count: usize) -> usize {
    task.reverse_bits().rotate_left(count.ilog2())
}

/// A float element.
pub(super) trait Real: Numeric {
    /// The type in which it adds.
    type Wide: Float;

    #[inline(always)]
    fn widen(self) -> Self::Wide {
        bytemuck::cast(self)
    }

    /// The items themselves, if they need no widening.
    fn as_wide(items: &[Self]) -> Option<&[Self::Wide]> {
        (Self::TYPE == Self::Wide::TYPE).then(|| bytemuck::cast_slice(items))
    }
}

impl Real for f32 {
    type Wide = Self;
}

impl Real for f64 {
    type Wide = Self;
}

impl Real for f16 {
    type Wide = f32;

    /// Unlike the conversions of `half`, this vectorises.
    ///
    /// Moving the fields to their places in an `f32` and changing the exponent's bias gives a normal
    /// number, and too much for a subnormal one. That is found by a subtraction, which in turn gives
    /// too much for a normal one.
    #[inline(always)]
    fn widen(self) -> f32 {
        const INFINITY: u32 = 0x1f << 23;
        const REBIAS: u32 = (127 - 15) << 23;
        const LEAST_NORMAL: u32 = REBIAS + (1 << 23);

        let bits = (i32::from(bytemuck::cast::<_, i16>(self)) << 13) as u32;
        let fields = bits & (0x7fff << 13);
        let subnormal = f32::from_bits(fields + LEAST_NORMAL) - f32::from_bits(LEAST_NORMAL);
        let finite = subnormal.to_bits().min(fields + REBIAS);
        let magnitude = if fields < INFINITY {
            finite
        } else {
            fields + 2 * REBIAS
        };
        f32::from_bits(magnitude | (bits & (1 << 31)))
    }
}

/// Reads bytes into cache in order, ahead of work that would jump about in them. The processor
/// prefetches only one stream of reads in each page.
#[multiversioned]
pub(super) fn warm(bytes: &[u8]) {
    let mut all = 0;
    for byte in bytes {
        all |= byte;
    }
    std::hint::black_box(all);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_f16_widens_to_its_value() {
        for item in (0..=u16::MAX).map(f16::from_bits) {
            assert_eq!(
                format!("{:?}", item.widen()),
                format!("{:?}", item.to_f32())
            );
        }
    }
}
