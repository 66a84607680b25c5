//! The result of a run.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::Scale;

/// The result of a run. It displays as a table and serialises as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// Whether no case failed and at least one passed.
    pub passed: bool,
    /// The device's name.
    pub device: String,
    /// The software that drives it.
    pub driver: String,
    /// The version of this crate.
    pub suite_version: &'static str,
    /// The seed of the run.
    pub seed: u64,
    /// The scale of the run.
    pub scale: Scale,
    /// How the cases of each operation and element type ended.
    pub tallies: Vec<Tally>,
    /// The cases that failed.
    pub failures: Vec<Failure>,
}

/// How the cases of one operation and element type ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// One of [`OPERATIONS`](crate::OPERATIONS).
    pub operation: &'static str,
    /// The element type's name.
    pub element: &'static str,
    /// Cases in which the device gave the reference's bits.
    pub passed: usize,
    /// Cases in which it did not, or which it declined against its declared support.
    pub failed: usize,
    /// Cases that it declined, and was free to.
    pub unsupported: usize,
    /// Cases with subnormal numbers, on a device that declares that it flushes them.
    pub excused: usize,
}

/// A case that failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The case's name.
    pub case: String,
    /// The seed of the run.
    pub seed: u64,
    /// The first thing that was wrong.
    #[serde(flatten)]
    pub mismatch: Mismatch,
    /// The command that runs this case alone, on the same inputs.
    pub replay: String,
}

/// A difference between what a device did and what it should have done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// Which of the case's inputs it was, and how the arrays were laid out.
    pub input: String,
    /// What was wrong, such as `output` or `memory around the output`.
    pub subject: String,
    /// The first wrong coordinate in the subject. Empty unless that is an array or a list.
    pub coordinate: Vec<usize>,
    /// What should have been there.
    pub expected: String,
    /// What was there.
    pub actual: String,
}

impl Mismatch {
    pub(crate) fn new(subject: &str, expected: impl Display, actual: impl Display) -> Box<Self> {
        Box::new(Self {
            input: String::new(),
            subject: subject.into(),
            coordinate: Vec::new(),
            expected: expected.to_string(),
            actual: actual.to_string(),
        })
    }

    pub(crate) fn at(mut self: Box<Self>, coordinate: Vec<usize>) -> Box<Self> {
        self.coordinate = coordinate;
        self
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "device  {}", self.device)?;
        writeln!(out, "driver  {}", self.driver)?;
        let (version, scale, seed) = (self.suite_version, self.scale, self.seed);
        writeln!(out, "suite   {version}, {scale} run, seed {seed}\n")?;
        writeln!(
            out,
            "operation    type  passed  failed  unsupported  excused"
        )?;
        for tally in &self.tallies {
            writeln!(out, "{tally}")?;
        }
        for failure in &self.failures {
            writeln!(out, "\n{failure}")?;
        }
        let passed: usize = self.tallies.iter().map(|tally| tally.passed).sum();
        match (passed, self.failures.len()) {
            (0, 0) => write!(out, "\nFAILED: the device ran no case"),
            (_, 0) => write!(out, "\nok: {passed} passed"),
            (_, failed) => write!(out, "\nFAILED: {failed} failed, {passed} passed"),
        }
    }
}

impl Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{:<11}  {:<4}  {:>6}  {:>6}  {:>11}  {:>7}",
            self.operation, self.element, self.passed, self.failed, self.unsupported, self.excused
        )
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mismatch = &self.mismatch;
        writeln!(out, "{} failed with seed {}", self.case, self.seed)?;
        if !mismatch.input.is_empty() {
            writeln!(out, "  input     {}", mismatch.input)?;
        }
        write!(out, "  wrong     {}", mismatch.subject)?;
        if !mismatch.coordinate.is_empty() {
            write!(out, " at {:?}", mismatch.coordinate)?;
        }
        writeln!(out, "\n  expected  {}", mismatch.expected)?;
        writeln!(out, "  actual    {}", mismatch.actual)?;
        write!(out, "  replay    {}", self.replay)
    }
}
