//! Reductions: sums, extrema, statistics, searches, histograms and your own.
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
//! | [`histogram`](crate::Device::histogram), [`mode`](crate::Device::mode) | The count of each `u8` or `u16` value; the lowest of the commonest values |
//! | [`sum_axis`](crate::Device::sum_axis) | The `sum` of each lane. Integers give 64 bits, and a sum that does not fit is an error |
//! | [`min_axis`](crate::Device::min_axis), [`max_axis`](crate::Device::max_axis) | The least or greatest element of each lane, with −0 below +0. NaN is skipped, and a lane with nothing else gives NaN |
//! | [`reduce`](crate::Device::reduce) | What a [`Reduction`] defines |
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
//! With n elements that count, the mean is Σx / n, both converted to `f64` first. Elements that do
//! not count keep their place in the tree, as −0.
//!
//! For integers, n·Σx² − (Σx)² is exact. Its square root in `f64`, over n, is the standard deviation.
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
//! The standard deviation is √((Q − D × D / n) / n) in `f64`. It is 0 where that difference is
//! negative, and where the sum is finite and the extrema are equal.

mod axis;
mod custom;
mod device;
mod job;
mod moments;
mod number;
mod reorder;
mod sequence;
mod stats;
mod summary;
mod tiles;
mod transposed;
mod tree;

pub use axis::{AxisJob, AxisOp};
pub use custom::{
    Accumulator, CustomJob, Inputs, MAX_ACCUMULATOR_BYTES, OpenClForm, Position, Reduction,
};
pub use device::mode_of;
pub use job::{FindJob, HistogramJob, MinMaxJob, ReduceJob, StatsJob, SumJob};
pub use moments::{ExactMoments, Float, FloatMoments, Moments};
pub use number::{Number, Numeric};
pub(crate) use sequence::unravel;
pub use sequence::{Sequence, Tile};
pub use stats::{Stats, StatsOptions};
pub use summary::{Extrema, Summary};
pub use transposed::Transposed;
pub use tree::{BLOCK, Merge, pairwise};
