//! Equal bins over a range, as NumPy has them.

use super::{Counted, Number};
use crate::Result;
use crate::error::ensure;

/// The most bins that a histogram may have.
pub const MAX_BINS: usize = 1 << 24;

/// Equal bins over a range. Each includes its lower edge, and the last its upper one too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bins {
    count: usize,
    range: [f64; 2],
    width: f64,
    per_unit: f64,
}

impl Bins {
    pub(super) fn check_count(count: usize) -> Result<()> {
        ensure!(
            (1..=MAX_BINS).contains(&count),
            "a histogram has 1 to {MAX_BINS} bins, not {count}"
        );
        Ok(())
    }

    pub(super) fn new(count: usize, [low, high]: [f64; 2]) -> Result<Self> {
        Self::check_count(count)?;
        ensure!(
            low < high && (high - low).is_finite(),
            "the range of a histogram must be finite and not empty, but it is from {low:?} to {high:?}"
        );
        let (width, per_unit) = ((high - low) / count as f64, count as f64 / (high - low));
        // Wider bins have edges that round by less than half a bin, which `index_of` relies on.
        let narrowest = (4.0 * f64::EPSILON * low.abs().max(high.abs())).max(f64::MIN_POSITIVE);
        ensure!(
            width >= narrowest,
            "{count} bins from {low:?} to {high:?} are too narrow for f64 to tell apart"
        );
        Ok(Self {
            count,
            range: [low, high],
            width,
            per_unit,
        })
    }

    /// How many bins there are.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The first edge and the last.
    pub fn range(&self) -> [f64; 2] {
        self.range
    }

    /// The width of a bin: the length of the range over the count.
    pub fn width(&self) -> f64 {
        self.width
    }

    /// One edge more than there are bins. Edge i is i × width + the first, as in `numpy.linspace`.
    pub fn edges(&self) -> Vec<f64> {
        let lower = (0..self.count).map(|index| index as f64 * self.width + self.range[0]);
        lower.chain([self.range[1]]).collect()
    }

    /// The bin of a value that is in the range. It has no branch, so it vectorises.
    #[inline(always)]
    pub fn index_of(&self, value: f64) -> u32 {
        /// Added to a small number, this leaves the nearest integer in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64;

        let nearest = (value - self.range[0]) * self.per_unit + ROUNDER;
        let is_below_it = value < (nearest - ROUNDER) * self.width + self.range[0];
        let index = nearest.to_bits().wrapping_sub(is_below_it.into());
        (index as u32).min(self.count as u32 - 1)
    }

    /// The [ordinals](Number::ordinal) of the elements that count and lie in the range, if any can.
    pub fn ordinals(&self, counted: Counted<'_>) -> Option<[u64; 2]> {
        let ([low, high], element) = (counted.ordinals(), counted.input.element());
        // The first valid ordinal whose value is past a limit, by bisection.
        let first = |is_past: &dyn Fn(f64) -> bool| {
            let (mut from, mut to) = (u128::from(low), u128::from(high) + 1);
            while from < to {
                let middle = from.midpoint(to);
                if is_past(Number::from_ordinal(middle as u64, element).to_f64()) {
                    to = middle;
                } else {
                    from = middle + 1;
                }
            }
            from
        };
        let (start, end) = (
            first(&|value| value >= self.range[0]),
            first(&|value| value > self.range[1]),
        );
        (start < end).then(|| [start as u64, (end - 1) as u64])
    }
}
