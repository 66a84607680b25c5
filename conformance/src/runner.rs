//! Selects the cases, runs them and counts how they ended.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

use isokern_core::{Device, ElementType, Error, Result};

use crate::harness::{Cases, Entry, Stop, Verdict};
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
    let mut verdicts = BTreeMap::new();
    run_cases(&entries, device, options, &mut |event| match event {
        Event::Started(index) => progress(Progress {
            case: &entries[index].name,
            done: verdicts.len(),
            total: entries.len(),
        }),
        Event::Ended(index, verdict) => _ = verdicts.insert(index, verdict),
    });
    let mut tallies = BTreeMap::new();
    let mut failures = Vec::new();
    for (entry, verdict) in entries.iter().zip(verdicts.into_values()) {
        let tally = tallies
            .entry((entry.operation, entry.element))
            .or_insert_with(|| Tally {
                operation: entry.operation,
                element: entry.element.name(),
                ..Tally::default()
            });
        if let Some(mismatch) = count(verdict, entry, device, options, tally) {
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

/// What happens to the case with some index.
enum Event {
    Started(usize),
    Ended(usize, Verdict),
}

/// Runs every case once, and calls `tell` on the calling thread.
fn run_cases(entries: &[Entry], device: &Device, options: &Options, tell: &mut dyn FnMut(Event)) {
    let next = AtomicUsize::new(0);
    let work = |entries: &[Entry], tell: &mut dyn FnMut(Event)| {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(entry) = entries.get(index) else {
                break;
            };
            tell(Event::Started(index));
            let verdict = entry.run(device, options.scale, options.seed);
            tell(Event::Ended(index, verdict));
        }
    };
    if options.jobs > 1 {
        thread::scope(|scope| {
            let (sender, events) = mpsc::channel();
            for sender in vec![sender; options.jobs.min(entries.len())] {
                // A case is a closure that cannot leave its thread, so each thread lists its own.
                let entries = || select(options).expect("the same options gave the caller's list");
                let (next, work) = (&next, &work);
                let worker = move || {
                    let entries = entries();
                    work(&entries, &mut |event| {
                        // The caller has unwound, so no more cases start.
                        if sender.send(event).is_err() {
                            next.store(entries.len(), Relaxed);
                        }
                    });
                };
                // If no thread starts, the caller runs the cases below.
                _ = thread::Builder::new().spawn_scoped(scope, worker);
            }
            events.into_iter().for_each(&mut *tell);
        });
    }
    work(entries, tell);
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

/// Counts a case, or returns why it failed.
fn count(
    verdict: Verdict,
    entry: &Entry,
    device: &Device,
    options: &Options,
    tally: &mut Tally,
) -> Option<Box<Mismatch>> {
    let required = options.support.requires(&entry.name)
        && (entry.element != ElementType::F64 || device.info().supports_f64);
    match verdict {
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
