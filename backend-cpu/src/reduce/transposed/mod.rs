//! Reads a transposed view, of any number of axes, when the order of its elements matters.
//!
//! Memory delivers short pieces slowly, so a view is read as near to memory order as its result allows:
//!
//! | Reduction | How it reads the view |
//! | --- | --- |
//! | Any whose result has no order: integer sums, extrema, searches, histograms, quantiles | Core flips and permutes the axes into memory order, and nothing here is needed |
//! | A float sum | [`sum`] adds whole columns as vectors, and copies nothing |
//! | Float statistics, and what `sum` leaves | Tiles are transposed into scratch memory. A tile is some whole rows, or for long rows one of the [`bands`] |

mod bands;
mod fold;
mod partial_sums;
mod sum;

pub(super) use bands::Bands;
pub(super) use sum::try_sum;
