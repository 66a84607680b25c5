//! Equal bins over a range, as NumPy has them.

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

    /// The bin that holds a value, or the count if none does. It has no branch, so it vectorises.
    #[inline(always)]
    pub fn index_of(&self, value: f64) -> u32 {
        /// Added to a small number, this leaves the nearest integer in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64;

        let ([low, high], count) = (self.range, self.count as u64);
        let nearest = (value - low) * self.per_unit + ROUNDER;
        let is_below_it = value < (nearest - ROUNDER) * self.width + low;
        let index = nearest.to_bits().wrapping_sub(is_below_it.into());
        let is_inside = (low <= value) & (value <= high);
        let last = if is_inside { count - 1 } else { count };
        ((if is_inside { index } else { count }) as u32).min(last as u32)
    }
}
