//! The results of a run, as JSON and as Markdown.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::Serialize;

/// Each contender's seconds per call.
pub type Times = Vec<(String, f64)>;

#[derive(Serialize)]
pub struct Report {
    pub device: String,
    pub driver: String,
    pub processor: String,
    pub cores: usize,
    pub seed: u64,
    pub scale: f64,
    pub versions: BTreeMap<String, String>,
    pub rows: Vec<Row>,
    /// For each operation, the fewest elements from which the device beats the CPU, host to host.
    pub break_even: Vec<(String, Option<usize>)>,
    /// Each peer or workload that did not run, with the reason.
    pub not_run: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct Row {
    pub workload: String,
    pub headline: bool,
    /// isokern's times, by mode and interface. The first is the one that is compared.
    pub ours: Times,
    /// Fastest first.
    pub peers: Times,
    pub floor: Option<f64>,
}

/// A time with three significant digits.
struct Time(f64);

impl Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = if self.0 < 1e-4 {
            (self.0 * 1e6, "µs")
        } else {
            (self.0 * 1e3, "ms")
        };
        let decimals = (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize;
        write!(formatter, "{value:.decimals$} {unit}")
    }
}

impl Display for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ours = self.ours[0].1;
        let list = |times: &[(String, f64)]| {
            let each = times
                .iter()
                .map(|(name, seconds)| format!("{name} {}", Time(*seconds)));
            each.collect::<Vec<_>>().join("; ")
        };
        let ratio = self
            .peers
            .first()
            .map_or(String::new(), |peer| format!("**{:.1}×**", peer.1 / ours));
        write!(
            formatter,
            "| {} | {} | {} | {ratio} | {} | {} |",
            self.workload,
            Time(ours),
            list(&self.peers),
            self.floor.map_or(String::new(), |floor| format!(
                "{:.0} %",
                100.0 * floor / ours
            )),
            list(&self.ours[1..]),
        )
    }
}

impl Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            device,
            driver,
            processor,
            cores,
            seed,
            scale,
            ..
        } = self;
        let versions: Vec<_> = self
            .versions
            .iter()
            .map(|(name, number)| format!("{name} {number}"))
            .collect();
        writeln!(
            formatter,
            "Device: {device}, {driver}. Host: {processor}, {cores} cores."
        )?;
        writeln!(
            formatter,
            "Seed {seed}, scale {scale}. {}.\n",
            versions.join(", ")
        )?;
        writeln!(
            formatter,
            "| Workload | isokern | Peers | Ratio | Share of floor | isokern, other ways |"
        )?;
        writeln!(formatter, "| --- | --: | --- | --: | --: | --- |")?;
        self.rows
            .iter()
            .try_for_each(|row| writeln!(formatter, "{row}"))?;
        if !self.break_even.is_empty() {
            writeln!(
                formatter,
                "\n| Host to host | Faster than the CPU backend from |\n| --- | --- |"
            )?;
        }
        for (workload, elements) in &self.break_even {
            let from = elements.map_or("none of the sizes".into(), |count| {
                format!("{count} elements")
            });
            writeln!(formatter, "| {workload} | {from} |")?;
        }
        if !self.not_run.is_empty() {
            writeln!(formatter, "\nNot run:\n")?;
        }
        self.not_run
            .iter()
            .try_for_each(|(name, reason)| writeln!(formatter, "- {name}: {reason}"))
    }
}
