//! The statistics of each lane along some axes, or of each label.

use ndarray::IxDyn;

use super::stage::{Tiles, fill_all, fill_all_on_host, fill_with};
use super::{Along, Axes, GroupStatsJob, Groups, Labels, MAX_GROUP_LEN, Statistic};
use crate::error::ensure;
use crate::reduce::filter::Filtered;
use crate::reduce::upload::UPLOAD_BYTES;
use crate::reduce::{Counted, Number, Numeric, ReduceJob, StatsOptions};
use crate::{AnyBuffer, AnySource, AnyTarget, AsInput, Buffer, Device, Output, Result};

/// The statistics that `stats` gives, in the order of its fields.
const STATS: [Statistic; 6] = {
    use Statistic::*;
    [Count, Sum, Mean, Std, Min, Max]
};

macro_rules! group_stats {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {
        /// The statistics of each lane or label: arrays of one shape.
        #[derive(Debug)]
        #[non_exhaustive]
        pub struct GroupStats<T: Numeric> {
            $($(#[$doc])* pub $field: Buffer<$type, IxDyn>,)*
        }

        /// [`GroupStats`] of an array whose element type is known only at run time.
        #[derive(Debug)]
        #[non_exhaustive]
        pub struct AnyGroupStats {
            $($(#[$doc])* pub $field: AnyBuffer,)*
        }

        impl AnyGroupStats {
            /// Has `run` fill an array of some shape for each of [`STATS`].
            fn make(
                device: &Device,
                input: &AnySource<'_>,
                shape: &[usize],
                run: impl FnOnce(Vec<AnyTarget<'_>>) -> Result<()>,
            ) -> Result<Self> {
                let [$($field),*] = STATS.map(|statistic| statistic.element(input.element()));
                let mut stats = Self { $($field: device.allocate($field, shape)?),* };
                run(vec![$((&mut stats.$field).into()),*])?;
                Ok(stats)
            }

            fn typed<T: Numeric>(self) -> Result<GroupStats<T>> {
                Ok(GroupStats { $($field: self.$field.into_typed()?),* })
            }
        }
    };
}

group_stats! {
    /// How many elements count in each group.
    count: u64,
    /// Their sum, in 64 bits.
    sum: T::GroupSum,
    /// Their mean, or NaN if there are none.
    mean: f64,
    /// Their population standard deviation, or NaN if there are none.
    std: f64,
    /// The least. With none, it is NaN for floats and 0 for integers.
    min: T,
    /// The greatest, likewise.
    max: T,
}

macro_rules! statistic_methods {
    ($($(#[$doc:meta])* $name:ident: $statistic:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(
            &self,
            input: &(impl AsInput<Item: Numeric> + ?Sized),
            axes: impl Into<Axes>,
            options: &StatsOptions<'_>,
        ) -> Result<Buffer<f64, IxDyn>> {
            let (statistic, input) = (Statistic::$statistic, input.source().into());
            Buffer::made(self.statistic_axes_any(statistic, input, &axes.into(), options, None)?)
        }
    )*};
}

impl Device {
    statistic_methods! {
        /// The mean of the elements that count in each lane along some axes.
        ///
        /// ```
        /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
        /// use isokern_core::{ndarray::array, reduce::StatsOptions};
        ///
        /// let (frames, valid) = (array![[1, -1], [2, 5]], StatsOptions::default().min_valid(0));
        /// assert_eq!(device.mean_axes(&frames, 0, &valid)?.to_vec()?, [1.5, 5.0]);
        /// # Ok::<(), isokern_core::Error>(())
        /// ```
        mean_axes: Mean;
        /// The population variance of the elements that count in each lane along some axes.
        var_axes: Var;
        /// The population standard deviation of the elements that count in each lane along some axes.
        std_axes: Std;
    }

    /// One statistic of each lane along some axes, for a type that is known only at run time.
    pub fn statistic_axes_any(
        &self,
        statistic: Statistic,
        input: AnySource<'_>,
        axes: &Axes,
        options: &StatsOptions<'_>,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        let along = Along::new(axes, input.shape())?;
        self.call(&[&input, &options.include, &out]).run(|device| {
            let element = statistic.element(input.element());
            device.produce(out, element, &along.output_shape(), |target| {
                let whole = || device.stats_any(input.clone(), options);
                match statistic {
                    Statistic::Mean if axes.is_all() => {
                        fill_with(device, target, whole()?.mean.into())
                    }
                    Statistic::Var if axes.is_all() => {
                        fill_with(device, target, whole()?.var.into())
                    }
                    Statistic::Std if axes.is_all() => {
                        fill_with(device, target, whole()?.std.into())
                    }
                    _ => device.lane_stats(&[statistic], &input, &along, options, vec![target]),
                }
            })
        })
    }

    /// The count, sum, mean, standard deviation and extrema of each lane along some axes.
    pub fn stats_axes<T: Numeric>(
        &self,
        input: &(impl AsInput<Item = T> + ?Sized),
        axes: impl Into<Axes>,
        options: &StatsOptions<'_>,
    ) -> Result<GroupStats<T>> {
        self.stats_axes_any(input.source().into(), &axes.into(), options)?
            .typed()
    }

    /// [`stats_axes`](Self::stats_axes), for a type that is known only at run time.
    pub fn stats_axes_any(
        &self,
        input: AnySource<'_>,
        axes: &Axes,
        options: &StatsOptions<'_>,
    ) -> Result<AnyGroupStats> {
        let along = Along::new(axes, input.shape())?;
        self.call(&[&input, &options.include]).run(|device| {
            AnyGroupStats::make(device, &input, &along.output_shape(), |targets| {
                device.lane_stats(&STATS, &input, &along, options, targets)
            })
        })
    }

    fn lane_stats(
        &self,
        statistics: &[Statistic],
        input: &AnySource<'_>,
        along: &Along<'_>,
        options: &StatsOptions<'_>,
        targets: Vec<AnyTarget<'_>>,
    ) -> Result<()> {
        ensure!(
            along.len() <= MAX_GROUP_LEN,
            "statistics along axes take at most {MAX_GROUP_LEN} elements for each result, not {}",
            along.len()
        );
        self.with_filter(input, options, |operands| {
            if input.is_empty() {
                return statistics
                    .iter()
                    .zip(targets)
                    .try_for_each(|(statistic, target)| {
                        let is_sum = matches!(statistic, Statistic::Count | Statistic::Sum);
                        fill_with(
                            self,
                            target,
                            Number::F64(if is_sum { 0.0 } else { f64::NAN }),
                        )
                    });
            }
            along.run(
                self,
                operands,
                false,
                targets,
                &|counted, lanes, outputs| {
                    self.group_stats(statistics, counted, Groups::Lanes(lanes), outputs)
                },
            )
        })
    }

    /// The count, sum, mean, standard deviation and extrema of each label's elements.
    ///
    /// The array's last axes have the labels' shape, and any before them are a batch. Each result has
    /// the batch's axes, and then one for the labels.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let labels = device.labels(&[2, 0, 2, -1])?;
    /// let stats = device.stats_by_label(&[1, 2, 4, 8], &labels, &Default::default())?;
    /// assert_eq!(stats.count.to_vec()?, [1, 0, 2]);
    /// assert_eq!(stats.sum.to_vec()?, [2i64, 0, 5]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn stats_by_label<T: Numeric>(
        &self,
        input: &(impl AsInput<Item = T> + ?Sized),
        labels: &Labels,
        options: &StatsOptions<'_>,
    ) -> Result<GroupStats<T>> {
        self.stats_by_label_any(input.source().into(), labels, options)?
            .typed()
    }

    /// [`stats_by_label`](Self::stats_by_label), for a type that is known only at run time.
    pub fn stats_by_label_any(
        &self,
        input: AnySource<'_>,
        labels: &Labels,
        options: &StatsOptions<'_>,
    ) -> Result<AnyGroupStats> {
        ensure!(
            input.shape().ends_with(labels.shape()),
            "the labels have shape {:?}, which is not that of the last axes of an array of shape {:?}",
            labels.shape(),
            input.shape()
        );
        let batch = &input.shape()[..input.shape().len() - labels.shape().len()];
        let shape = [batch, &[labels.groups()]].concat();
        self.call(&[&input, &options.include]).run(|device| {
            device.with_filter(&input, options, |operands| {
                AnyGroupStats::make(device, &input, &shape, |targets| {
                    if shape.contains(&0) {
                        return Ok(());
                    }
                    device.label_stats(operands, labels, batch.len(), targets)
                })
            })
        })
    }

    /// Members are gathered from anywhere in their frame, so frames that are not packed or not on the
    /// device are copied, a few at a time.
    fn label_stats(
        &self,
        operands: &Filtered<'_>,
        labels: &Labels,
        batch_axes: usize,
        targets: Vec<AnyTarget<'_>>,
    ) -> Result<()> {
        let run = |tile: &Filtered<'_>, targets: Vec<AnyTarget<'_>>| {
            let pack = |source: &AnySource<'_>| match source {
                AnySource::Host(view) if self.is_host() && !view.is_packed() => {
                    self.upload_any(source.clone()).map(Some)
                }
                _ => Ok(None),
            };
            let (input, include) = (
                pack(&tile.input)?,
                tile.include.as_ref().map_or(Ok(None), pack)?,
            );
            let packed = Filtered {
                input: input.as_ref().map_or(tile.input.clone(), AnySource::from),
                include: include
                    .as_ref()
                    .map(AnySource::from)
                    .or(tile.include.clone()),
                valid: tile.valid,
            };
            labels.lend(self, |labelled| {
                fill_all(self, &packed, targets, &|counted, outputs| {
                    self.group_stats(&STATS, counted, Groups::Labels(labelled), outputs)
                })
            })
        };
        let (input, sequences) = (&operands.input, operands.counted(self)?.sequences());
        let limit = UPLOAD_BYTES / input.item_size();
        let is_in_place = self.is_host() && sequences.iter().all(|sequence| sequence.is_packed());
        if is_in_place || operands.host_view().is_none() || batch_axes == 0 || input.len() <= limit
        {
            return run(operands, targets);
        }
        let tiles = Tiles {
            leading: 0,
            may_split: &|axis| axis < batch_axes,
            limit,
            run: &run,
        };
        fill_all_on_host(self, targets, Vec::new(), &|outputs| {
            tiles.split(operands, outputs)
        })
    }

    fn group_stats(
        &self,
        statistics: &[Statistic],
        counted: Counted<'_>,
        groups: Groups<'_>,
        outputs: Vec<Output<'_>>,
    ) -> Result<()> {
        let job = GroupStatsJob {
            counted,
            groups,
            statistics,
            outputs,
        };
        self.backend().reduce(ReduceJob::GroupStats(job))
    }
}
