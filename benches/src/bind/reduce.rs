//! The reductions.

use isokern::ndarray::{Array1, Dimension, IxDyn, arr1};
use isokern::reduce::{AxisOp, Number, Statistic, StatsOptions};
use isokern::{AnyArray, Result, with_array};
use isokern_conformance::reduce::reductions::XorSum;

use super::{Bound, Mode, Placement, floats, misfit};
use crate::{Call, Problem};

impl<'a> Placement<'a> {
    pub(super) fn reduce(self, problem: &'a Problem) -> Result<Bound<'a>> {
        let (device, input, all) = (self.device, self.first(problem)?, StatsOptions::default());
        let columns = input.source().shape()[1];
        let flat = move |at: IxDyn| Number::from((at.slice()[0] * columns + at.slice()[1]) as u64);
        Ok(match problem.call {
            Call::Sum => Bound::of(move || device.sum_any(input.source()), |sum| floats([sum])),
            Call::SumAxis { axis } | Call::MaxAxis { axis } => {
                let is_sum = matches!(problem.call, Call::SumAxis { .. });
                let (op, axes) = (
                    if is_sum { AxisOp::Sum } else { AxisOp::Max },
                    (axis as isize).into(),
                );
                self.filling(move |out| device.reduce_axes_any(op, input.source(), &axes, out))?
            }
            Call::StdAxis { axis } => {
                let axes = (axis as isize).into();
                self.allocating(move |out| {
                    device.statistic_axes_any(Statistic::Std, input.source(), &axes, &all, out)
                })
            }
            Call::MedianAxis { axis } => {
                let axes = (axis as isize).into();
                self.allocating(move |out| {
                    device.quantiles_axes_any(input.source(), &[0.5], &[], &axes, &all, out)
                })
            }
            Call::MinMax => Bound::of(
                move || device.min_max_any(input.source()),
                move |found| {
                    floats(
                        found
                            .into_iter()
                            .flat_map(|at| [at.min, at.max, flat(at.argmin), flat(at.argmax)]),
                    )
                },
            ),
            Call::Find => {
                let last = with_array!(&problem.inputs[0], array => array.last().copied().unwrap_or_default().into());
                Bound::of(
                    move || device.find_any(input.source(), last),
                    move |at| floats(at.map(flat)),
                )
            }
            Call::Stats => {
                let options = all.min_valid(0);
                Bound::of(
                    move || device.stats_any(input.source(), &options),
                    |stats| {
                        let extrema = stats.extrema.into_iter().flat_map(|at| [at.min, at.max]);
                        let moments = [
                            stats.count.into(),
                            stats.sum,
                            stats.mean.into(),
                            stats.std.into(),
                        ];
                        floats(moments.into_iter().chain(extrema))
                    },
                )
            }
            Call::Quantiles { q, min_valid } => {
                let options = min_valid.into_iter().fold(all, StatsOptions::min_valid);
                Bound::of(
                    move || device.quantiles_any(input.source(), q, &options),
                    floats,
                )
            }
            Call::Histogram | Call::Bins { .. } => {
                let (bins, range) = match problem.call {
                    Call::Bins { bins, range } => (Some(bins), Some(range)),
                    _ => (None, None),
                };
                Bound::of(
                    move || device.histogram_any(input.source(), bins, range, &all),
                    |histogram| Ok(Array1::from(histogram.counts)),
                )
            }
            Call::Mode => Bound::of(
                move || device.mode_any(input.source()),
                |mode| floats(mode.map(|(value, _)| value)),
            ),
            Call::Labels => {
                let labels = device.labels_any((&problem.inputs[1]).into())?;
                Bound::of(
                    move || device.stats_by_label_any(input.source(), &labels, &all),
                    |stats| stats.sum.into_array(),
                )
            }
            Call::XorSum => {
                let [AnyArray::I32(a), AnyArray::I32(b)] = &problem.inputs[..] else {
                    misfit(problem)
                };
                let answer = |sum| Ok(arr1(&[sum]));
                if self.mode != Mode::Resident {
                    return Ok(Bound::of(move || device.reduce(&XorSum, (a, b)), answer));
                }
                let (a, b) = (device.upload(a)?, device.upload(b)?);
                Bound::of(move || device.reduce(&XorSum, (&a, &b)), answer)
            }
            _ => misfit(problem),
        })
    }
}
