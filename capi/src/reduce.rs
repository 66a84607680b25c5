//! Reductions.

use isokern::ndarray::{Dimension, IxDyn, aview1};
use isokern::reduce::{self, AnyGroupStats, AnyStats, Axes, AxisOp, Statistic};
use isokern::{AnySource, AnyTarget, Result};

use crate::argument::{Growable, List, ListMut, Options, Out, Text, required};
use crate::device::{Device, free, on};
use crate::number::Number;
use crate::status::{Status, call};
use crate::tensor::{Buffer, Made, Tensor, input, optional, produce};

/// Which elements count. By default, all but NaN.
#[repr(C)]
pub struct StatsOptions<'a> {
    pub size: usize,
    /// Only those where this array, of the same shape and any type, is not zero.
    pub include: Option<&'a Tensor>,
    /// Only those that are at least this.
    pub min_valid: Number,
    /// Only those that are at most this.
    pub max_valid: Number,
    /// Only those that differ from this.
    pub no_data: Number,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for StatsOptions<'_> {}

impl<'a> StatsOptions<'a> {
    fn translate(&self) -> Result<reduce::StatsOptions<'a>> {
        let mut options = reduce::StatsOptions::default();
        options.include = optional(self.include)?;
        options.min_valid = self.min_valid.get()?;
        options.max_valid = self.max_valid.get()?;
        options.no_data = self.no_data.get()?;
        Ok(options)
    }
}

/// The least and the greatest element, and the row-major position of the first of each. With no
/// elements, they are `ISOKERN_NONE` and -1.
#[repr(C)]
pub struct Extrema {
    pub min: Number,
    pub max: Number,
    pub argmin: i64,
    pub argmax: i64,
}

impl Extrema {
    fn of(extrema: Option<reduce::Extrema<reduce::Number, IxDyn>>, shape: &[usize]) -> Self {
        let extrema = extrema.as_ref();
        Self {
            min: Number::of(extrema.map(|each| each.min)),
            max: Number::of(extrema.map(|each| each.max)),
            argmin: position(extrema.map(|each| &each.argmin), shape),
            argmax: position(extrema.map(|each| &each.argmax), shape),
        }
    }
}

fn position(index: Option<&IxDyn>, shape: &[usize]) -> i64 {
    let flatten = |index: &IxDyn| {
        (index.slice().iter().zip(shape)).fold(0, |at, (index, len)| at * len + index)
    };
    index.map_or(-1, |index| flatten(index) as i64)
}

/// The statistics of the elements that count. With none, the three doubles are NaN.
#[repr(C)]
pub struct Statistics {
    pub count: u64,
    pub sum: Number,
    pub mean: f64,
    /// Of the population, as is `var`.
    pub std: f64,
    pub var: f64,
    pub extrema: Extrema,
}

impl Statistics {
    pub fn of(stats: AnyStats, shape: &[usize]) -> Self {
        Self {
            count: stats.count,
            sum: Number::of(stats.sum),
            mean: stats.mean,
            std: stats.std,
            var: stats.var,
            extrema: Extrema::of(stats.extrema, shape),
        }
    }
}

/// Runs a call that reads one array, and leaves its answer in the argument called `name`.
fn answer<T>(
    device: Option<&Device>,
    array: Option<&Tensor>,
    (name, result): (&str, Out<T>),
    run: impl FnOnce(&isokern::Device, AnySource<'_>, &[usize]) -> Result<T>,
) -> Status {
    call(|| {
        result.set(name, || {
            let array = input(array, "array")?;
            run(on(device)?, array.clone(), array.shape())
        })
    })
}

/// The sum of all elements.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_sum(
    device: Option<&Device>,
    array: Option<&Tensor>,
    sum: Out<Number>,
) -> Status {
    answer(device, array, ("sum", sum), |device, array, _| {
        device.sum_any(array).map(Number::of)
    })
}

/// The extrema of the elements other than NaN.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_min_max(
    device: Option<&Device>,
    array: Option<&Tensor>,
    extrema: Out<Extrema>,
) -> Status {
    answer(
        device,
        array,
        ("extrema", extrema),
        |device, array, shape| Ok(Extrema::of(device.min_max_any(array)?, shape)),
    )
}

/// The count, sum, mean, standard deviation and extrema, in one pass.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stats(
    device: Option<&Device>,
    array: Option<&Tensor>,
    options: Options<StatsOptions<'_>>,
    stats: Out<Statistics>,
) -> Status {
    answer(device, array, ("stats", stats), |device, array, shape| {
        let options = options.get()?.translate()?;
        Ok(Statistics::of(device.stats_any(array, &options)?, shape))
    })
}

/// The row-major position of the first element that equals a value, or -1.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_find(
    device: Option<&Device>,
    array: Option<&Tensor>,
    value: Number,
    index: Out<i64>,
) -> Status {
    answer(device, array, ("index", index), |device, array, shape| {
        let found = device.find_any(array, value.required("value")?)?;
        Ok(position(found.as_ref(), shape))
    })
}

/// The least of the commonest values of 8- or 16-bit integers. Its `count` is optional.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_mode(
    device: Option<&Device>,
    array: Option<&Tensor>,
    value: Out<Number>,
    count: Out<u64>,
) -> Status {
    answer(device, array, ("value", value), |device, array, _| {
        let mode = device.mode_any(array)?;
        count.offer(mode.map_or(0, |(_, count)| count));
        Ok(Number::of(mode.map(|(value, _)| value)))
    })
}

/// Counts the elements in equal bins, as a new host buffer of `uint64_t`. The last bin includes its
/// upper edge. With 0 `bins`, each value of an 8- or 16-bit type has one. `range` is two doubles, or
/// null for the extrema. `edges` is optional.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_histogram(
    device: Option<&Device>,
    array: Option<&Tensor>,
    bins: usize,
    range: List<f64>,
    options: Options<StatsOptions<'_>>,
    edges: Out<*mut Buffer>,
    counts: Out<*mut Buffer>,
) -> Status {
    call(|| {
        edges.clear();
        counts.give("counts", || {
            let (array, options) = (input(array, "array")?, options.get()?.translate()?);
            let range = range.get(2, "range").ok().map(|ends| [ends[0], ends[1]]);
            let histogram = on(device)?.histogram_any(
                array,
                Some(bins).filter(|&bins| bins > 0),
                range,
                &options,
            )?;
            let counts = Buffer::copy_of(aview1(&histogram.counts))?;
            if !edges.is_null() {
                edges.give("edges", || Buffer::copy_of(aview1(&histogram.bins.edges())))?;
            }
            Ok(counts)
        })
    })
}

/// The exact quantile at each of `count` fractions from 0 to 1. The median is at 0.5.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_quantiles(
    device: Option<&Device>,
    array: Option<&Tensor>,
    fractions: List<f64>,
    count: usize,
    options: Options<StatsOptions<'_>>,
    quantiles: ListMut<f64>,
) -> Status {
    call(|| {
        let (array, options) = (input(array, "array")?, options.get()?.translate()?);
        let values =
            on(device)?.quantiles_any(array, fractions.get(count, "fractions")?, &options)?;
        quantiles.fill(&values, "quantiles")
    })
}

/// The axes to reduce along, of which a negative one counts from the end. Null is all of them.
fn axes_of(axes: List<i32>, count: usize) -> Result<Axes> {
    Ok(axes.axes(count)?.map_or(Axes::ALL, |axes| axes[..].into()))
}

/// Runs a call that makes an array from the elements that count.
fn produce_with(
    array: Option<&Tensor>,
    options: Options<StatsOptions<'_>>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
    run: impl FnOnce(AnySource<'_>, &reduce::StatsOptions<'_>, Option<AnyTarget<'_>>) -> Made,
) -> Status {
    call(|| {
        result.clear();
        let given = options.get()?;
        produce(out, result, &[array, given.include], |out| {
            run(input(array, "array")?, &given.translate()?, out)
        })
    })
}

/// The "sum", "min" or "max" of each lane along `axis_count` axes. Null `axes` means all, and a
/// negative one counts from the end. A sum of integers has 64 bits.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_reduce_axes(
    device: Option<&Device>,
    operation: Text,
    array: Option<&Tensor>,
    axes: List<i32>,
    axis_count: usize,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        produce(out, result, &[array], |out| {
            let known = [
                ("sum", AxisOp::Sum),
                ("min", AxisOp::Min),
                ("max", AxisOp::Max),
            ];
            let operation = operation.one_of("operation", &known)?;
            let (array, axes) = (input(array, "array")?, axes_of(axes, axis_count)?);
            on(device)?.reduce_axes_any(operation, array, &axes, out)
        })
    })
}

/// The "count", "sum", "mean", "var", "std", "min" or "max" of the elements that count in each lane.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_statistic_axes(
    device: Option<&Device>,
    statistic: Text,
    array: Option<&Tensor>,
    axes: List<i32>,
    axis_count: usize,
    options: Options<StatsOptions<'_>>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    let known = [
        ("count", Statistic::Count),
        ("sum", Statistic::Sum),
        ("mean", Statistic::Mean),
        ("var", Statistic::Var),
        ("std", Statistic::Std),
        ("min", Statistic::Min),
        ("max", Statistic::Max),
    ];
    produce_with(array, options, out, result, |array, options, out| {
        let statistic = statistic.one_of("statistic", &known)?;
        on(device)?.statistic_axes_any(statistic, array, &axes_of(axes, axis_count)?, options, out)
    })
}

/// The quantiles of each lane, as doubles. The result's first axis runs through the fractions.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_quantiles_axes(
    device: Option<&Device>,
    array: Option<&Tensor>,
    fractions: List<f64>,
    count: usize,
    axes: List<i32>,
    axis_count: usize,
    options: Options<StatsOptions<'_>>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    produce_with(array, options, out, result, |array, options, out| {
        let (fractions, axes) = (
            fractions.get(count, "fractions")?,
            axes_of(axes, axis_count)?,
        );
        on(device)?.quantiles_axes_any(array, fractions, &[count], &axes, options, out)
    })
}

/// New buffers with the statistics of each lane or label. Free each of them.
#[repr(C)]
#[derive(Default)]
pub struct GroupStatistics {
    pub count: Option<Box<Buffer>>,
    pub sum: Option<Box<Buffer>>,
    pub mean: Option<Box<Buffer>>,
    pub std: Option<Box<Buffer>>,
    pub min: Option<Box<Buffer>>,
    pub max: Option<Box<Buffer>>,
}

fn group_stats(
    array: Option<&Tensor>,
    options: Options<StatsOptions<'_>>,
    stats: Out<GroupStatistics>,
    run: impl FnOnce(AnySource<'_>, &reduce::StatsOptions<'_>) -> Result<AnyGroupStats>,
) -> Result<()> {
    stats.replace("stats", || {
        let found = run(input(array, "array")?, &options.get()?.translate()?)?;
        Ok(GroupStatistics {
            count: Buffer::boxed(found.count),
            sum: Buffer::boxed(found.sum),
            mean: Buffer::boxed(found.mean),
            std: Buffer::boxed(found.std),
            min: Buffer::boxed(found.min),
            max: Buffer::boxed(found.max),
        })
    })
}

/// All the statistics of each lane along some axes.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stats_axes(
    device: Option<&Device>,
    array: Option<&Tensor>,
    axes: List<i32>,
    axis_count: usize,
    options: Options<StatsOptions<'_>>,
    stats: Out<GroupStatistics>,
) -> Status {
    call(|| {
        group_stats(array, options, stats, |array, options| {
            on(device)?.stats_axes_any(array, &axes_of(axes, axis_count)?, options)
        })
    })
}

/// An array of labels, checked and laid out once.
pub struct Labels {
    labels: reduce::Labels,
}

/// Prepares integers that name each element's group. A negative one leaves it out.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_labels_new(
    device: Option<&Device>,
    array: Option<&Tensor>,
    labels: Out<*mut Labels>,
) -> Status {
    let prepare = || on(device)?.labels_any(input(array, "array")?);
    call(|| labels.give("labels", || Ok(Labels { labels: prepare()? })))
}

/// The statistics of each label. Axes before those of the labels are a batch.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_stats_by_label(
    device: Option<&Device>,
    array: Option<&Tensor>,
    labels: Option<&Labels>,
    options: Options<StatsOptions<'_>>,
    stats: Out<GroupStatistics>,
) -> Status {
    call(|| {
        group_stats(array, options, stats, |array, options| {
            on(device)?.stats_by_label_any(array, &required(labels, "labels")?.labels, options)
        })
    })
}

/// Frees labels.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_labels_free(labels: Option<Box<Labels>>) {
    free(labels);
}
