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
    AxisJob, AxisOp, AxisQuantileJob, CHAINS, GroupStatsJob, Groups, Lanes, MAX_GROUP_LEN,
    OVERFLOW_SCALE, SortedLabels, Statistic, deviation_scale,
};
pub use labels::{Labels, MAX_LABELS};
pub(super) use stage::fill_with;
pub use stats::{AnyGroupStats, GroupStats};
