//! The part of the tree above the blocks, in which every partial result merges.

use std::ops::Range;

use crate::Result;

/// The number of elements in a block of [the tree](super#the-tree): eight for each of 128
/// work-items, and 4 KiB of `f32`.
pub const BLOCK: usize = 1024;

/// The result of part of a sequence.
pub trait Merge {
    /// The result of this part followed by the `later` one.
    fn merge(self, later: Self) -> Self;
}

impl<M: Merge> Merge for Option<M> {
    fn merge(self, later: Self) -> Self {
        match (self, later) {
            (Some(first), Some(later)) => Some(first.merge(later)),
            (first, later) => first.or(later),
        }
    }
}

impl<M: Merge> Merge for Result<M> {
    fn merge(self, later: Self) -> Self {
        Ok(self?.merge(later?))
    }
}

/// Histograms merge bin by bin.
impl Merge for Vec<u64> {
    fn merge(mut self, later: Self) -> Self {
        for (count, more) in self.iter_mut().zip(later) {
            *count += more;
        }
        self
    }
}

/// Cuts `range` into pieces of `step`, calls `leaf` on each in order, and merges the results in
/// neighbouring pairs.
///
/// With a `step` of [`BLOCK`] times a power of two, this follows [the tree](super#the-tree).
///
/// ```
/// use isokern_core::reduce::{Number, pairwise};
///
/// let sums = [1e8f32, 1.0, -1e8, 1e8, 1.0];
/// let total = pairwise(0..5, 1, &mut |piece| Number::from(sums[piece.start]));
/// assert_eq!(total, Number::F32(((1e8 + 1.0) + (-1e8 + 1e8)) + 1.0));
/// ```
pub fn pairwise<M: Merge>(
    range: Range<usize>,
    step: usize,
    leaf: &mut dyn FnMut(Range<usize>) -> M,
) -> M {
    if range.len() <= step {
        return leaf(range);
    }
    let mut first_len = step;
    while first_len < range.len() - first_len {
        first_len *= 2;
    }
    let middle = range.start + first_len;
    pairwise(range.start..middle, step, leaf).merge(pairwise(middle..range.end, step, leaf))
}
