//! Selects the cases, runs them and counts how they ended.

use std::collections::BTreeMap;

use isokern_core::{Device, ElementType, Error, Result};

use crate::harness::{Cases, Entry, Stop};
use crate::options::matches;
use crate::{Failure, Mismatch, Options, Report, Tally};

/// The first part of a case's name.
pub const OPERATIONS: [&str; 7] = [
    "reduce",
    "byte_offset",
    "csr",
    "corners",
    "dwt",
    "bitshuffle",
    "series",
];

/// The cases of each of [`OPERATIONS`].
const CASES: [fn(&mut Cases); 7] = [
    crate::reduce::cases::register,
    crate::byte_offset::cases::register,
    crate::csr::cases::register,
    crate::corners::cases::register,
    crate::dwt::cases::register,
    crate::bitshuffle::cases::register,
    crate::series::cases::register,
];

/// Where a run is, for a progress bar.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The name of the case that starts now.
    pub case: &'a str,
    /// How many cases are over.
    pub done: usize,
    /// How many the run has.
    pub total: usize,
}

/// Holds a device to the [`Reference`](crate::Reference).
///
/// Wrong answers, errors and panics of the device all go in the report. The call itself fails only
/// if the options' patterns match no case.
///
/// ```
/// use isokern_conformance::{Options, Reference, run};
///
/// let device = isokern_core::Device::new(Reference::new());
/// let report = run(&device, &Options::default().filter("densify/f32/layouts"))?;
/// assert!(report.passed, "{report}");
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub fn run(device: &Device, options: &Options) -> Result<Report> {
    run_with_progress(device, options, &mut |_| {})
}

/// Like [`run`], and calls `progress` before each case.
pub fn run_with_progress(
    device: &Device,
    options: &Options,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Report> {
    let entries = select(options)?;
    let mut tallies = BTreeMap::new();
    let mut failures = Vec::new();
    for (done, entry) in entries.iter().enumerate() {
        progress(Progress {
            case: &entry.name,
            done,
            total: entries.len(),
        });
        let tally = tallies
            .entry((entry.operation, entry.element))
            .or_insert_with(|| Tally {
                operation: entry.operation,
                element: entry.element.name(),
                ..Tally::default()
            });
        if let Some(mismatch) = run_case(entry, device, options, tally) {
            tally.failed += 1;
            failures.push(Failure {
                case: entry.name.clone(),
                seed: options.seed,
                mismatch: *mismatch,
                replay: replay_command(entry, options),
            });
        }
    }
    Ok(Report {
        passed: failures.is_empty() && tallies.values().any(|tally| tally.passed > 0),
        device: device.info().name.clone(),
        driver: device.info().driver.clone(),
        suite_version: env!("CARGO_PKG_VERSION"),
        seed: options.seed,
        scale: options.scale,
        tallies: tallies.into_values().collect(),
        failures,
    })
}

/// The cases that the options ask for. A mistyped pattern must not make an easier run.
pub(crate) fn select(options: &Options) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = (OPERATIONS.into_iter().zip(CASES))
        .flat_map(|(operation, register)| Cases::of(operation, register))
        .collect();
    for pattern in options.support.patterns() {
        if !entries.iter().any(|entry| matches(pattern, &entry.name)) {
            return Err(no_case(pattern));
        }
    }
    for pattern in &options.filters {
        entries.retain(|entry| matches(pattern, &entry.name));
    }
    if entries.is_empty() {
        return Err(no_case(&options.filters.join("` and `")));
    }
    Ok(entries)
}

fn no_case(patterns: &str) -> Error {
    Error::Invalid(format!(
        "no case matches `{patterns}`: cases have names like csr/densify/f32/layouts, and the operations are {}",
        OPERATIONS.join(", ")
    ))
}

/// Runs a case, and either counts it or returns why it failed.
fn run_case(
    entry: &Entry,
    device: &Device,
    options: &Options,
    tally: &mut Tally,
) -> Option<Box<Mismatch>> {
    let required = options.support.requires(&entry.name)
        && (entry.element != ElementType::F64 || device.info().supports_f64);
    match entry.run(device, options.scale, options.seed) {
        Ok(()) => tally.passed += 1,
        Err(Stop::Excused) => tally.excused += 1,
        Err(Stop::Declined(_)) if !required => tally.unsupported += 1,
        Err(Stop::Declined(mismatch) | Stop::Failed(mismatch)) => return Some(mismatch),
    }
    None
}

fn replay_command(entry: &Entry, options: &Options) -> String {
    let (case, seed, scale) = (&entry.name, options.seed, options.scale);
    match &options.command {
        Some(command) => {
            let flag = scale.pick(" --small", "", " --full");
            format!("{command} --case {case} --seed {seed}{flag}")
        }
        None => format!(
            "ISOKERN_CASE={case} ISOKERN_SEED={seed} ISOKERN_SCALE={scale} cargo test {}",
            entry.operation
        ),
    }
}
