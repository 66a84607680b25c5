//! Reductions with a result for each group of elements: the lanes along some axes, or labels.

mod axes;
mod folds;
mod job;
mod labels;
mod stage;
mod stats;

pub(super) use axes::Along;
pub use axes::Axes;
pub use job::{
    AxisJob, AxisOp, AxisQuantileJob, CHAINS, GroupStatsJob, Groups, Lanes, OVERFLOW_SCALE,
    Statistic, deviation_scale,
};
pub use labels::{Labelled, Labels, MAX_GROUP_LEN, MAX_LABELS, SortedLabels};
pub(super) use stage::fill_with;
pub use stats::{AnyGroupStats, GroupStats};
