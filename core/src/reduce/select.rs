//! What backends share to find quantiles: the ranks, a sorting network, and selection by counting.
//!
//! Selection never moves an element. A pass counts the elements in the bins of a window of
//! [ordinals](Number::ordinal), the counts show which bin holds a rank, and that bin is the next
//! pass's window, until it is one value wide. All ranks share each pass.
//!
//! ```text
//! pass 1   |  3  | 40  | 52  |  5  |     rank 50 is in the third bin, as its rank 7
//!                     /       \
//! pass 2             |4|9|30|9|          and there in the second
//! ```

use bytemuck::{Pod, Zeroable};

use super::{Counted, Number};
use crate::Result;

/// The values that the first pass over integers counts one by one. Most photon counts are among them.
const SMALL_VALUES: u64 = 4096;

/// The fewest bins of a window, however many windows share the counters.
const FEWEST_BINS: u64 = 16;

/// Where a quantile lies among sorted elements.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rank {
    /// The positions of the elements below and above it, which are the same if it is an element.
    pub neighbours: [u64; 2],
    /// How far it is from the first to the second, or NaN if there are no elements.
    weight: f64,
}

impl Rank {
    /// The quantile at a fraction from 0 to 1 of `count` elements.
    #[inline(always)]
    pub fn of(fraction: f64, count: u64) -> Self {
        let position = count.saturating_sub(1) as i64 as f64 * fraction;
        let below = position as i64;
        let weight = position - below as f64;
        Self {
            neighbours: [below as u64, below as u64 + u64::from(weight > 0.0)],
            weight: if count == 0 { f64::NAN } else { weight },
        }
    }

    /// The quantile, given the values of its neighbours.
    #[inline(always)]
    pub fn between(&self, below: f64, above: f64) -> f64 {
        let (weight, gap) = (self.weight, above - below);
        if weight == 0.0 {
            below
        } else if !gap.is_finite() {
            below * (1.0 - weight) + above * weight
        } else if weight < 0.5 {
            below + gap * weight
        } else {
            above - gap * (1.0 - weight)
        }
    }
}

/// Visits the pairs of Batcher's merge exchange: putting each in order, in turn, sorts `len` values.
pub fn sorting_network(len: usize, visit: &mut dyn FnMut(usize, usize)) {
    let top = len.next_power_of_two() / 2;
    for bit in (0..len.next_power_of_two().ilog2())
        .rev()
        .map(|power| 1 << power)
    {
        let (mut distance, mut wanted, mut merged) = (bit, 0, top);
        loop {
            let lower = (0..len - distance).filter(|index| index & bit == wanted);
            lower.for_each(|index| visit(index, index + distance));
            if merged == bit {
                break;
            }
            (distance, wanted, merged) = (merged - bit, bit, merged / 2);
        }
    }
}

/// A range of ordinals, cut into bins.
///
/// An included element whose ordinal x is from `low` to `high` goes to bin (x − `origin`) >> `shift`.
/// The first bin also takes those below `origin`, and the last one those beyond it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
#[allow(missing_docs, reason = "the formula above defines them")]
pub struct Window {
    pub low: u64,
    pub high: u64,
    pub origin: u64,
    pub shift: u64,
}

impl Window {
    /// The narrowest bins that cover a range.
    fn over([low, high]: [u64; 2], bins: u64) -> Self {
        let bits = u64::BITS - (high - low).leading_zeros();
        let shift = bits.saturating_sub(bins.ilog2()).into();
        Self {
            low,
            high,
            origin: low,
            shift,
        }
    }

    /// The ordinals of a bin that holds something.
    fn bin(&self, index: u64, bins: u64) -> [u64; 2] {
        let start = self.origin + (index << self.shift);
        let end = start.saturating_add((1 << self.shift) - 1).min(self.high);
        [
            if index == 0 { self.low } else { start },
            if index == bins - 1 { self.high } else { end },
        ]
    }
}

/// Counts the elements in some disjoint, rising windows of so many bins each, window by window.
pub type CountInWindows<'c> = dyn FnMut(&[Window], usize) -> Result<Vec<u64>> + 'c;

/// Finds quantiles in passes of `count`, each of which gets about `counters` bins in all.
///
/// Only the element type and the valid range of `counted` are used.
pub fn select_quantiles(
    counted: Counted<'_>,
    fractions: &[f64],
    counters: usize,
    count: &mut CountInWindows<'_>,
) -> Result<Vec<f64>> {
    let (element, valid @ [low, high]) = (counted.input.element(), counted.ordinals());
    let bins_for = |ranges: &[[u64; 2]]| {
        let widest = ranges
            .iter()
            .map(|[low, high]| high - low)
            .fold(0, u64::max);
        let share = ((counters / ranges.len()) as u64).max(FEWEST_BINS);
        (1 << share.ilog2()).min(widest.min(share - 1).saturating_add(1).next_power_of_two())
    };
    let mut bins = bins_for(&[valid]);
    let mut windows = vec![Window::over(valid, bins)];
    if !element.is_float() && windows[0].shift > 0 {
        bins = bins.min(SMALL_VALUES);
        let near_zero = Number::Integer(0)
            .ordinal(element)
            .saturating_sub(bins / 16);
        (windows[0].origin, windows[0].shift) = (near_zero.clamp(low, high - (bins - 1)), 0);
    }
    let mut counts = count(&windows, bins as usize)?;

    let total = counts.iter().sum();
    if total == 0 {
        return Ok(vec![f64::NAN; fractions.len()]);
    }
    let ranks: Vec<_> = fractions
        .iter()
        .map(|&fraction| Rank::of(fraction, total))
        .collect();
    let mut wanted: Vec<_> = ranks.iter().flat_map(|rank| rank.neighbours).collect();
    wanted.sort_unstable();
    wanted.dedup();
    // For each wanted element, the ordinals that it may have and its rank among those.
    let mut targets: Vec<_> = wanted.iter().map(|&rank| (valid, rank)).collect();
    loop {
        let mut open = targets
            .iter_mut()
            .filter(|([low, high], _)| low < high)
            .peekable();
        for (window, counts) in windows.iter().zip(counts.chunks(bins as usize)) {
            let (mut bin, mut before) = (0, 0);
            while let Some((range, rank)) = open.next_if(|(range, _)| range[0] == window.low) {
                // The counts fall short only if another thread wrote to the array meanwhile.
                while before + counts[bin] <= *rank && window.bin(bin as u64, bins)[1] < window.high
                {
                    (bin, before) = (bin + 1, before + counts[bin]);
                }
                (*range, *rank) = (window.bin(bin as u64, bins), *rank - before);
            }
        }
        let mut ranges: Vec<_> = targets
            .iter()
            .map(|target| target.0)
            .filter(|[low, high]| low < high)
            .collect();
        ranges.dedup();
        if ranges.is_empty() {
            break;
        }
        bins = bins_for(&ranges);
        windows = ranges
            .into_iter()
            .map(|range| Window::over(range, bins))
            .collect();
        counts = count(&windows, bins as usize)?;
    }
    let value = |rank: u64| {
        let ([ordinal, _], _) = targets[wanted.partition_point(|&other| other < rank)];
        Number::from_ordinal(ordinal, element).to_f64()
    };
    let quantile = |rank: Rank| rank.between(value(rank.neighbours[0]), value(rank.neighbours[1]));
    Ok(ranks.into_iter().map(quantile).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that sorts all lists of zeros and ones sorts every list.
    #[test]
    fn the_network_sorts_every_list() {
        for len in 1..=13 {
            for bits in 0..1u32 << len {
                let mut values: Vec<_> = (0..len).map(|index| bits >> index & 1).collect();
                sorting_network(len, &mut |low, high| {
                    (values[low], values[high]) =
                        (values[low] & values[high], values[low] | values[high]);
                });
                assert!(values.is_sorted(), "{bits:b} of {len}");
            }
        }
    }
}
