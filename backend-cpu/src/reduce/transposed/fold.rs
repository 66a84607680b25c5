//! Folds the terms of many blocks at once, given a vector for each column. [`sum`](super::sum) has the
//! drawing.

use std::array::from_fn;

use isokern_core::reduce::{BLOCK, Float};
use isokern_core::{Pool, Result, Scratch};
use isokern_host::stream::map;
use isokern_host::{Cache, multiversioned};

use crate::reduce::block::{Real, fold_halves, fold_order};
use crate::reduce::strips::PIECE;

/// How many evenly spaced terms fold in registers.
const FAN: usize = 4;

/// How far ahead each vector is prefetched. Those of several windows are read side by side.
const AHEAD_BYTES: usize = 512;

/// The vectors of the terms that fold in registers, in one window.
type Fan<'a, T> = [&'a [T]; FAN];

/// Folds term `first` and every `step`-th after it, into a vector for each window. `starts` has for each
/// lane the column of a window at which its block starts.
pub(super) fn block_sums<T: Real>(
    pool: &Pool,
    vectors: &[&[T]],
    starts: &[u32],
    windows: usize,
    [first, step]: [usize; 2],
) -> Result<Scratch<T::Wide>> {
    let (count, len) = (BLOCK / FAN / step, windows * starts.len());
    let terms: Vec<_> = (0..count)
        .map(|index| first + step * fold_order(index, count))
        .collect();
    let mut fans = Vec::with_capacity(count * (windows + 1));
    for term in &terms {
        // Where no row needs a column, the last stands in.
        let vector = |column: usize| vectors[(column + term).min(vectors.len() - 1)];
        let fan = |window| from_fn(|index| vector(window * BLOCK + index * (BLOCK / FAN)));
        fans.extend((0..=windows).map(fan));
    }
    let mut stack = pool.scratch((count.ilog2() as usize + 1) * len)?;
    Fold { starts, windows }.terms(&terms, &fans, &mut stack);
    let mut sums = pool.scratch(len)?;
    sums.copy_from_slice(&stack[..len]);
    Ok(sums)
}

struct Fold<'a> {
    starts: &'a [u32],
    windows: usize,
}

impl Fold<'_> {
    /// Adds the fans of some first terms in neighbouring pairs, into the start of `stack`. Each term
    /// has a fan for each window, and one more.
    fn terms<T: Real>(&self, terms: &[usize], fans: &[Fan<'_, T>], stack: &mut [T::Wide]) {
        let len = self.windows * self.starts.len();
        if let [term] = *terms {
            return fold_fans(self, term, fans, &mut stack[..len]);
        }
        let (earlier, later) = terms.split_at(terms.len() / 2);
        self.terms(earlier, fans, stack);
        let (sums, deeper) = stack.split_at_mut(len);
        self.terms(later, &fans[earlier.len() * (self.windows + 1)..], deeper);
        add(sums, deeper);
    }
}

/// Folds the first term's fans. A piece of the lanes goes through all the windows, so that each vector
/// is loaded once, and serves two windows from registers.
#[multiversioned]
fn fold_fans<T: Real>(fold: &Fold<'_>, term: usize, fans: &[Fan<'_, T>], sums: &mut [T::Wide]) {
    let (lanes, count) = (fold.starts.len(), fold.windows + 1);
    let (coming, fans) = (fans.get(count..2 * count).unwrap_or(fans), &fans[..count]);
    let ahead = (AHEAD_BYTES / size_of::<T>()).min(lanes);
    for start in (0..lanes.div_ceil(PIECE)).map(|piece| (piece * PIECE).min(lanes - PIECE)) {
        let (later, at) = match (start + ahead).checked_sub(lanes) {
            None => (fans, start + ahead),
            Some(at) => (coming, at),
        };
        let starts = &fold.starts[start..][..PIECE];
        let mut own = load(&fans[0], start, &later[0], at);
        for window in 0..fold.windows {
            let next = load(&fans[window + 1], start, &later[window + 1], at);
            let mut piece = [T::Wide::default(); PIECE];
            for (lane, sum) in piece.iter_mut().enumerate() {
                let mut values = [T::Wide::default(); FAN];
                for (index, value) in values.iter_mut().enumerate() {
                    let has_started = (term + index * (BLOCK / FAN)) as i32 >= starts[lane] as i32;
                    *value = std::hint::select_unpredictable(
                        has_started,
                        own[index][lane],
                        next[index][lane],
                    );
                }
                *sum = fold_halves(values, |a, b| a + b);
            }
            sums[window * lanes + start..][..PIECE].copy_from_slice(&piece);
            own = next;
        }
    }
}

/// A piece of each vector from `start` on. That of each `later` one from `at` on is prefetched.
#[inline(always)]
fn load<T: Real>(
    fan: &Fan<'_, T>,
    start: usize,
    later: &Fan<'_, T>,
    at: usize,
) -> [[T::Wide; PIECE]; FAN] {
    let mut pieces = [[T::Wide::default(); PIECE]; FAN];
    for index in 0..FAN {
        Cache::L1.load(&later[index][..PIECE], at * size_of::<T>());
        map(&mut pieces[index], &fan[index][start..][..PIECE], T::widen);
    }
    pieces
}

#[multiversioned]
pub(super) fn add<F: Float>(sums: &mut [F], later: &[F]) {
    for (sum, &later) in sums.iter_mut().zip(later) {
        *sum = *sum + later;
    }
}
