//! Statistics along axes and by label.

use std::fmt::{self, Display};

use anyhow::{Result, bail};
use isokern::ndarray::{Dimension, indices};
use isokern::reduce::{AnyGroupStats, Axes, Number, Statistic, StatsOptions};
use isokern::{AnyArray, AnyBuffer, AnySource, Device, with_array};
use serde::Serialize;

/// What an output file holds.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Figure {
    Count,
    Sum,
    Mean,
    Var,
    Std,
    Min,
    Max,
    Median,
}

/// The quantiles of each lane if there are `fractions`, and otherwise its `figure`.
pub fn along(
    device: &Device,
    input: AnySource<'_>,
    axes: &[isize],
    figure: Figure,
    fractions: &[f64],
    options: &StatsOptions<'_>,
) -> Result<AnyArray> {
    let axes = Axes::from(axes);
    let quantiles = |fractions, leading| {
        device.quantiles_axes_any(input.clone(), fractions, leading, &axes, options, None)
    };
    let statistic =
        |statistic| device.statistic_axes_any(statistic, input.clone(), &axes, options, None);
    let count = [fractions.len()];
    let found = match figure {
        _ if fractions.len() == 1 => quantiles(fractions, &[]),
        _ if fractions.len() > 1 => quantiles(fractions, &count),
        Figure::Median => quantiles(&[0.5], &[]),
        Figure::Count => statistic(Statistic::Count),
        Figure::Sum => statistic(Statistic::Sum),
        Figure::Mean => statistic(Statistic::Mean),
        Figure::Var => statistic(Statistic::Var),
        Figure::Std => statistic(Statistic::Std),
        Figure::Min => statistic(Statistic::Min),
        Figure::Max => statistic(Statistic::Max),
    };
    Ok(found?
        .expect("a call with no output makes one")
        .into_array()?)
}

/// One figure of each label.
pub fn pick(stats: AnyGroupStats, figure: Figure) -> Result<AnyArray> {
    let buffer = match figure {
        Figure::Count => stats.count,
        Figure::Sum => stats.sum,
        Figure::Mean => stats.mean,
        Figure::Std => stats.std,
        Figure::Min => stats.min,
        Figure::Max => stats.max,
        Figure::Var | Figure::Median => bail!("labels have a count, sum, mean, std, min and max"),
    };
    Ok(buffer.into_array()?)
}

/// A row for each label of each frame.
#[derive(Serialize)]
pub struct Table {
    labels: Vec<Row>,
}

/// Where nothing counts, the figures that have no value are `null`.
#[derive(Serialize)]
struct Row {
    /// The index along the axes before the labels'.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    frame: Vec<usize>,
    label: usize,
    count: Number,
    sum: Number,
    mean: Option<Number>,
    std: Option<Number>,
    min: Option<Number>,
    max: Option<Number>,
}

impl Table {
    pub fn new(stats: AnyGroupStats) -> Result<Self> {
        let numbers = |buffer: AnyBuffer| -> Result<Vec<Number>> {
            Ok(
                with_array!(buffer.into_array()?, array => array.iter().map(|&value| value.into()).collect()),
            )
        };
        let places = indices(stats.count.shape());
        let (count, sum, mean) = (
            numbers(stats.count)?,
            numbers(stats.sum)?,
            numbers(stats.mean)?,
        );
        let (std, min, max) = (
            numbers(stats.std)?,
            numbers(stats.min)?,
            numbers(stats.max)?,
        );
        let rows = places.into_iter().enumerate().map(|(row, place)| {
            let (&label, frame) = place
                .slice()
                .split_last()
                .expect("the last axis is the labels'");
            let [mean, std, min, max] = [&mean, &std, &min, &max]
                .map(|column| (count[row] != 0.into()).then(|| column[row]));
            Row {
                frame: frame.to_vec(),
                label,
                count: count[row],
                sum: sum[row],
                mean,
                std,
                min,
                max,
            }
        });
        Ok(Self {
            labels: rows.collect(),
        })
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = [
            "frame", "label", "count", "sum", "mean", "std", "min", "max",
        ]
        .map(String::from);
        let rows = self.labels.iter().map(|row| {
            let text =
                |figure: Option<Number>| figure.map_or("none".into(), |figure| figure.to_string());
            let [count, sum, mean, std, min, max] = [
                Some(row.count),
                Some(row.sum),
                row.mean,
                row.std,
                row.min,
                row.max,
            ]
            .map(text);
            [
                format!("{:?}", row.frame),
                row.label.to_string(),
                count,
                sum,
                mean,
                std,
                min,
                max,
            ]
        });
        let lines = [heading].into_iter().chain(rows);
        let widths = lines.clone().fold([0; 8], |widths, line| {
            std::array::from_fn(|column| line[column].len().max(widths[column]))
        });
        let first = usize::from(self.labels.iter().all(|row| row.frame.is_empty()));
        for (number, line) in lines.enumerate() {
            let cells = line
                .iter()
                .zip(widths)
                .skip(first)
                .map(|(cell, width)| format!("{cell:>width$}"));
            write!(
                out,
                "{}{}",
                if number > 0 { "\n" } else { "" },
                cells.collect::<Vec<_>>().join("  ")
            )?;
        }
        Ok(())
    }
}
