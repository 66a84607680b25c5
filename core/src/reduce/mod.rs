//! Reductions: sums, extrema, statistics, quantiles, searches, histograms and your own.
//!
//! An array is read as the sequence of its elements in logical row-major order, whatever its
//! strides. Every backend returns the bits that this page specifies; any NaN equals any other.
//!
//! | Call | Result |
//! | --- | --- |
//! | [`sum`](crate::Device::sum) | Exact for integers. Floats add in [the tree](#the-tree), `f16` in `f32`, and NaN propagates. No elements give +0 |
//! | [`min_max`](crate::Device::min_max) | The first element that no other is below, and the first that no other is above. NaN is skipped, and the two zeros tie |
//! | [`stats`](crate::Device::stats) | The count, sum, [moments](#moments) and extrema of the elements that count: those that are included, in the valid range and not NaN |
//! | [`find`](crate::Device::find) | The first element that is `==` a value: either zero finds both, and NaN is never found |
//! | [`quantiles`](crate::Device::quantiles), [`median`](crate::Device::median) | The exact [quantiles](#quantiles) of the elements that count |
//! | [`histogram`](crate::Device::histogram), [`mode`](crate::Device::mode) | The count of each value of 8- or 16-bit integers; the lowest of the commonest values |
//! | [`histogram_bins`](crate::Device::histogram_bins) | For each of some [`Bins`], how many elements that count lie in it, once converted to `f64` |
//! | [`sum_axes`](crate::Device::sum_axes) | The `sum` of each lane. Integers give 64 bits, and a sum that does not fit is an error |
//! | [`min_axes`](crate::Device::min_axes), [`max_axes`](crate::Device::max_axes) | The least or greatest element of each lane, with −0 below +0. NaN is skipped, and a lane with nothing else gives NaN |
//! | [`quantiles_axes`](crate::Device::quantiles_axes) | The quantiles of each lane |
//! | [`stats_axes`](crate::Device::stats_axes), [`stats_by_label`](crate::Device::stats_by_label) | Each [`Statistic`] of each [group](#groups) |
//! | [`reduce`](crate::Device::reduce) | What a [`Reduction`] defines |
//!
//! A *lane* is the elements that differ only along the reduced [`Axes`], in row-major order.
//!
//! # The tree
//!
//! Floats add in one balanced binary tree, so the error is that of pairwise summation.
//!
//! 1. Cut the sequence into blocks of [`BLOCK`] = 1024 elements. Fill the last one up with −0,
//!    which changes no sum.
//! 2. Fold each block in halves: `x[i] += x[i + 512]` for every `i` below 512, then likewise with
//!    256, 128 and so on to 1. Each step is a vector addition, for SIMD lanes and work-items alike.
//! 3. Add the blocks' sums in neighbouring pairs, then those in pairs, until one is left. A sum with
//!    no partner moves up unchanged. Any aligned run of 2ᵏ blocks is thus a task of its own.
//!
//! ```text
//! in a block (drawn for 4)       between blocks
//!
//! x0   x2   x1   x3              b0   b1   b2   b3   b4
//!  └─+─┘     └─+─┘                └─+─┘     └─+─┘     │
//!    └────+────┘                    └────+────┘       │
//!         b                              └─────+──────┘
//! ```
//!
//! # Moments
//!
//! With n elements that count, the mean is Σx / n, both converted to `f64` first, and at most as far
//! out as the extrema. With an infinity it is min + max. Elements that do not count keep their place
//! in the tree, as −0.
//!
//! For integers, n·Σx² − (Σx)² is exact. In `f64`, its square root over n is the standard deviation,
//! and itself over n × n is the variance.
//!
//! For floats, each node of the tree from the blocks up holds n, its sum, and two sums about a centre
//! near its own mean, so that nothing cancels. All are in the type of the sum.
//!
//! - The centre is c = sum × r, where r is the integer ⌊2⁶³ / n⌋, rounded to a float, times 2⁻⁶³.
//!   This needs no float division, which devices round differently.
//! - A block folds D = Σ(x − c) and Q = Σ(x − c)² as it does its sum.
//! - Two nodes merge by adding their counts and sums, which gives the new centre. Each moves there:
//!   with s = its old centre − the new one, D′ = D + n × s and Q′ = Q + s × (D + D′). The two D′
//!   add, as do the two Q′. Where one node has n = 0, the result is the other.
//!
//! The variance is (Q − D × D / n) / n in `f64`, and the standard deviation is its square root. Both
//! are 0 where that difference is negative, and where the extrema are finite and equal.
//!
//! If finite elements give a sum or a variance that is not finite, or unequal ones a variance below
//! the type's least normal number, core asks again with each element times the power of two that
//! brings the largest magnitude to between 1 and 2 (at most 2^±1000). The variance and the standard
//! deviation, and the sum and the mean if the sum was not finite, are those results scaled back.
//!
//! # Quantiles
//!
//! Sort the n elements that count, with −0 below +0. The quantile at a fraction q lies at h =
//! (n − 1) × q, between the elements a and b at ⌊h⌋ and ⌈h⌉, with t = h − ⌊h⌋. In `f64`, it is the
//! first of these that applies, as in NumPy. With no elements it is NaN.
//!
//! | Where | Quantile |
//! | --- | --- |
//! | t = 0 | a |
//! | b − a is not finite | a × (1 − t) + b × t |
//! | t < ½ | a + (b − a) × t |
//! | Otherwise | b − (b − a) × (1 − t) |
//!
//! # Groups
//!
//! A group is a lane, or the elements with one label in row-major order. Its float arithmetic is in
//! `f64` whatever the elements, and it adds in an order that suits lanes side by side as well as one
//! after another:
//!
//! 1. Cut the group into blocks of [`BLOCK`] elements. One that does not count keeps its place, as +0.
//! 2. Element k of a block belongs to chain k mod [`CHAINS`] = 32. Each chain adds its terms in turn to
//!    +0, and the chains' sums are added in turn.
//! 3. The blocks' sums add in neighbouring pairs, as in [the tree](#the-tree).
//!
//! A first pass finds n, the extrema and the sum S. The mean is S / n, and at most as far out as the
//! extrema.
//!
//! - Integers add exactly, and S becomes an `f64` as ⌊S / 2³²⌋ × 2³² + S mod 2³².
//! - Where the sum of `f64` elements is not finite, that of the elements times [`OVERFLOW_SCALE`]
//!   stands in for it, and the results are scaled back.
//!
//! A second pass finds D = Σd and Q = Σd², for the deviations d from a centre.
//!
//! - For integers, the centre is the mean rounded half to even, or the extremum that the mean equals
//!   as an `f64`. Each d is exact before it becomes an `f64`.
//! - For floats, d = x × s − mean × s, where s is 1 but for the [`deviation_scale`] of `f64` elements.
//!
//! With V = n × Q − D × D, or 0 if that is negative, the standard deviation is √V / n / s and the
//! variance is V / (n × n) / s / s.

mod bins;
mod custom;
mod device;
mod filter;
mod first_match;
mod groups;
mod histogram;
mod job;
mod moments;
mod number;
mod quantile;
mod select;
mod sequence;
mod stats;
mod summary;
mod tile;
mod transposed;
mod tree;
mod upload;

pub use bins::{Bins, MAX_BINS};
pub use custom::{
    Accumulator, CustomJob, DeviceForm, Inputs, MAX_ACCUMULATOR_BYTES, OpenClForm, Position,
    Reduction,
};
pub use filter::{Counted, StatsOptions};
pub use groups::{
    AnyGroupStats, Axes, AxisJob, AxisOp, AxisQuantileJob, CHAINS, GroupStats, GroupStatsJob,
    Groups, Labelled, Labels, Lanes, MAX_GROUP_LEN, MAX_LABELS, OVERFLOW_SCALE, SortedLabels,
    Statistic, deviation_scale,
};
pub use histogram::{Histogram, mode_of};
pub use job::{
    BinsJob, FindJob, HistogramJob, MinMaxJob, QuantileJob, ReduceJob, StatsJob, SumJob,
};
pub use moments::{ExactMoments, Float, FloatMoments, Moments};
pub use number::{Number, Numeric};
pub use select::{CountInWindows, Rank, Window, select_quantiles, sorting_network};
pub use sequence::Sequence;
pub use stats::{AnyStats, Stats};
pub(crate) use summary::unravel;
pub use summary::{Extrema, Summary};
pub use tile::Tile;
pub use transposed::{Columns, Transposed};
pub use tree::{BLOCK, Merge, pairwise};
