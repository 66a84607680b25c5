//! The histogram in a report, which a terminal shows as bars.

use std::fmt::{self, Display};
use std::io::{IsTerminal, stdout};

use anyhow::{Context, Result, ensure};
use isokern::reduce::{StatsOptions, mode_of};
use isokern::{AnySource, Device};
use serde::Serialize;

/// The characters in the longest bar, which leaves room for the numbers in 80 columns.
const BAR_WIDTH: u128 = 40;

pub fn parse_range(text: &str) -> Result<[f64; 2]> {
    let (low, high) = text
        .split_once(',')
        .context("give two numbers, such as 0,100")?;
    Ok([low.trim().parse()?, high.trim().parse()?])
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Counts {
    /// The values that occur, from the least.
    Values {
        mode: Option<Value>,
        histogram: Vec<Value>,
    },
    Bins {
        histogram: Vec<Bin>,
    },
}

#[derive(Serialize)]
pub struct Value {
    value: i64,
    count: u64,
}

#[derive(Serialize)]
pub struct Bin {
    low: f64,
    high: f64,
    count: u64,
}

impl Counts {
    pub fn new(
        device: &Device,
        input: AnySource<'_>,
        bins: Option<usize>,
        range: Option<[f64; 2]>,
        options: &StatsOptions<'_>,
    ) -> Result<Self> {
        let element = input.element();
        ensure!(
            bins.is_some() || (!element.is_float() && element.size() <= 2),
            "--histogram counts each value of 8- or 16-bit integers, but the elements are {element}: give --bins"
        );
        let found = device.histogram_any(input, bins, range, options)?;
        let (edges, counts) = (found.bins.edges(), found.counts.iter().copied().enumerate());
        if bins.is_some() {
            let bin = |(index, count)| Bin {
                low: edges[index],
                high: edges[index + 1],
                count,
            };
            return Ok(Self::Bins {
                histogram: counts.map(bin).collect(),
            });
        }
        let value = |(index, count): (usize, u64)| Value {
            value: edges[index] as i64,
            count,
        };
        Ok(Self::Values {
            mode: mode_of(&found.counts).map(value),
            histogram: counts.filter(|&(_, count)| count > 0).map(value).collect(),
        })
    }
}

impl Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows: Vec<_> = match self {
            Self::Values { mode: None, .. } => return Ok(()),
            Self::Values {
                mode: Some(mode),
                histogram,
            } => {
                write!(
                    out,
                    "\nmode         {} (count {})\n\n value  count",
                    mode.value, mode.count
                )?;
                histogram
                    .iter()
                    .map(|bin| (format!("{:6}", bin.value), bin.count))
                    .collect()
            }
            Self::Bins { histogram } => {
                write!(out, "\n\n{:>12}  {:>12}  count", "from", "to")?;
                // Two digits more than tell the edges apart.
                let decimals = (2.0 - (histogram[0].high - histogram[0].low).log10().floor())
                    .max(0.0) as usize;
                let edge = |edge: f64| match edge.abs() < 1e15 && decimals < 10 {
                    true => format!("{edge:12.decimals$}"),
                    false => format!("{edge:12e}"),
                };
                histogram
                    .iter()
                    .map(|bin| (format!("{}  {}", edge(bin.low), edge(bin.high)), bin.count))
                    .collect()
            }
        };
        let most = rows.iter().map(|row| row.1).fold(1, u64::max);
        let (digits, has_bars) = (most.to_string().len(), stdout().is_terminal());
        rows.iter().try_for_each(|(label, count)| match has_bars {
            true => write!(out, "\n{label}  {count:<digits$}  {}", bar(*count, most)),
            false => write!(out, "\n{label}  {count}"),
        })
    }
}

/// A bar in eighths of a character, rounded up so that any count shows.
fn bar(count: u64, most: u64) -> String {
    let eighths = (u128::from(count) * BAR_WIDTH * 8).div_ceil(most.into()) as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::bar;

    #[test]
    fn a_bar_is_in_proportion_and_any_count_shows() {
        assert_eq!([bar(0, 9), bar(1, u64::MAX), bar(3, 80)], ["", "▏", "█▌"]);
        assert_eq!(bar(u64::MAX, u64::MAX).chars().count(), 40);
    }
}
