//! The report on a whole array.

use std::fmt::{self, Display};

use anyhow::Result;
use isokern::ndarray::Dimension;
use isokern::reduce::{Number, StatsOptions};
use isokern::{AnySource, Device};
use serde::Serialize;

use super::histogram::Counts;

/// What has no value, because nothing counts or no limit was set, is `null`.
#[derive(Serialize)]
pub struct Report {
    shape: Vec<usize>,
    dtype: &'static str,
    min_valid: Option<Number>,
    max_valid: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    no_data: Option<Number>,
    count: u64,
    sum: Number,
    mean: Option<Number>,
    std: Option<Number>,
    min: Option<Number>,
    max: Option<Number>,
    argmin: Option<Vec<usize>>,
    argmax: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    quantiles: Vec<Quantile>,
    #[serde(flatten)]
    pub counts: Option<Counts>,
}

#[derive(Serialize)]
struct Quantile {
    q: f64,
    value: Option<Number>,
}

impl Report {
    pub fn new(
        device: &Device,
        input: AnySource<'_>,
        options: &StatsOptions<'_>,
        fractions: &[f64],
    ) -> Result<Self> {
        let quantiles = device.quantiles_any(input.clone(), fractions, options)?;
        let stats = device.stats_any(input.clone(), options)?;
        let extrema = stats.extrema.as_ref();
        let figure = |value: f64| extrema.map(|_| value.into());
        Ok(Self {
            shape: input.shape().to_vec(),
            dtype: input.element().name(),
            min_valid: options.min_valid,
            max_valid: options.max_valid,
            no_data: options.no_data,
            count: stats.count,
            sum: stats.sum,
            mean: figure(stats.mean),
            std: figure(stats.std),
            min: extrema.map(|extrema| extrema.min),
            max: extrema.map(|extrema| extrema.max),
            argmin: extrema.map(|extrema| extrema.argmin.slice().to_vec()),
            argmax: extrema.map(|extrema| extrema.argmax.slice().to_vec()),
            quantiles: (fractions.iter().zip(quantiles))
                .map(|(&q, value)| Quantile {
                    q,
                    value: figure(value),
                })
                .collect(),
            counts: None,
        })
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let low = self.min_valid.unwrap_or(f64::NEG_INFINITY.into());
        let high = self.max_valid.unwrap_or(f64::INFINITY.into());
        writeln!(out, "array        {:?} {}", self.shape, self.dtype)?;
        writeln!(out, "valid range  {low} to {high}")?;
        if let Some(no_data) = self.no_data {
            writeln!(out, "no data      {no_data}")?;
        }
        write!(
            out,
            "count        {}\nsum          {}",
            self.count, self.sum
        )?;
        let figures = [
            ("mean", self.mean, &None),
            ("std", self.std, &None),
            ("min", self.min, &self.argmin),
            ("max", self.max, &self.argmax),
        ];
        let figures = figures.map(|(name, value, index)| (name.to_owned(), value, index));
        let quantiles = self
            .quantiles
            .iter()
            .map(|Quantile { q, value }| (format!("q = {q}"), *value, &None));
        for (name, value, index) in figures.into_iter().chain(quantiles) {
            match (value, index) {
                (Some(value), Some(index)) => write!(out, "\n{name:12} {value} at {index:?}")?,
                (Some(value), None) => write!(out, "\n{name:12} {value}")?,
                (None, _) => write!(out, "\n{name:12} none")?,
            }
        }
        self.counts.iter().try_for_each(|counts| counts.fmt(out))
    }
}
