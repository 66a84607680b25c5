//! Folds the terms of many blocks at once, given a vector for each column and the windows that
//! [`sum`](super::sum) draws.
//!
//! A block's first additions are of terms a quarter of a block apart. Their four vectors are a *fan*, which
//! folds in registers. The fans' sums then add in neighbouring pairs.
//!
//! ```text
//!            window 0             window 1             window 2
//! column     t  t+256 +512 +768   t  t+256 +512 +768   t  t+256 +512 +768
//! lanes      █    █    █    █  →  █    █    █    █  →  █    █    █    █     16 lanes go through
//!   ↓        ░    ░    ░    ░     ░    ░    ░    ░     ░    ░    ░    ░     every window's fan
//! ```

use std::array::from_fn;

use isokern_core::reduce::{BLOCK, Float};
use isokern_core::{Pool, Result, Scratch};
use isokern_host::stream::map;
use isokern_host::{Cache, multiversioned};

use crate::reduce::block::{Real, fold_halves, fold_order};

/// How many evenly spaced terms fold in registers.
const FAN: usize = 4;

/// The lanes that go through the windows together, and the fewest that a vector may have.
pub(super) const LANES: usize = 16;

/// How far ahead each vector is prefetched. Those of several windows are read side by side.
const AHEAD_BYTES: usize = 1024;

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
    /// Folds the fans that start at some `terms`, and adds their sums into the start of `stack`. Each
    /// term has a fan for each window, and one more.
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

/// Folds the first term's fans. A few lanes go through all the windows, so that each vector
/// is loaded once, and serves two windows from registers.
#[multiversioned]
fn fold_fans<T: Real>(fold: &Fold<'_>, term: usize, fans: &[Fan<'_, T>], sums: &mut [T::Wide]) {
    let (lanes, count) = (fold.starts.len(), fold.windows + 1);
    let (coming, fans) = (fans.get(count..2 * count).unwrap_or(fans), &fans[..count]);
    let ahead = (AHEAD_BYTES / size_of::<T>()).min(lanes);
    for start in (0..lanes.div_ceil(LANES)).map(|run| (run * LANES).min(lanes - LANES)) {
        let (later, at) = match (start + ahead).checked_sub(lanes) {
            None => (fans, start + ahead),
            Some(at) => (coming, at),
        };
        let starts = &fold.starts[start..][..LANES];
        let mut own = load(&fans[0], start, &later[0], at);
        for window in 0..fold.windows {
            let next = load(&fans[window + 1], start, &later[window + 1], at);
            let mut folded = [T::Wide::default(); LANES];
            for (lane, sum) in folded.iter_mut().enumerate() {
                let mut values = [T::Wide::default(); FAN];
                for (index, value) in values.iter_mut().enumerate() {
                    // AVX2 compares only signed integers in one instruction.
                    let has_started = (term + index * (BLOCK / FAN)) as i32 >= starts[lane] as i32;
                    *value = std::hint::select_unpredictable(
                        has_started,
                        own[index][lane],
                        next[index][lane],
                    );
                }
                *sum = fold_halves(values, |a, b| a + b);
            }
            sums[window * lanes + start..][..LANES].copy_from_slice(&folded);
            own = next;
        }
    }
}

/// The lanes of each vector from `start` on. Those of each `later` one from `at` on are prefetched.
#[inline(always)]
fn load<T: Real>(
    fan: &Fan<'_, T>,
    start: usize,
    later: &Fan<'_, T>,
    at: usize,
) -> [[T::Wide; LANES]; FAN] {
    let mut loaded = [[T::Wide::default(); LANES]; FAN];
    for index in 0..FAN {
        Cache::L1.prefetch(&later[index][..LANES], at * size_of::<T>());
        map(&mut loaded[index], &fan[index][start..][..LANES], T::widen);
    }
    loaded
}

#[multiversioned]
pub(super) fn add<F: Float>(sums: &mut [F], later: &[F]) {
    for (sum, &later) in sums.iter_mut().zip(later) {
        *sum = *sum + later;
    }
}
