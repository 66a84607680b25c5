//! What to run, and what the backend must support.

use std::{fmt, fs};

use isokern_core::Device;
use serde::Serialize;

/// The memory that a case of the full suite may need, on the host or on the device.
const FULL_CASE_BYTES: u64 = 2 << 30;

/// How to run the suite. The default is a quick run of every case, all of them required.
///
/// ```
/// use isokern_conformance::{Options, Scale, Support};
///
/// let options = Options::default()
///     .scale(Scale::Full)
///     .filter("csr")
///     .support(Support::Only(vec!["densify/f32".into()]));
/// assert_eq!(options.filters, ["csr"]);
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Options {
    /// Decides every random input.
    pub seed: u64,
    /// How large the inputs get.
    pub scale: Scale,
    /// A case runs if it matches all of these [patterns](crate#cases-and-patterns).
    pub filters: Vec<String>,
    /// The cases that the backend may not decline.
    pub support: Support,
    /// How many cases run side by side, all on the one device. With 0 or 1, they run in order on
    /// the calling thread. The report is the same.
    pub jobs: usize,
    /// The command that started the run, such as `isokern check --device opencl`. A failure's
    /// replay command adds `--case`, `--seed` and `--small` or `--full` to it. Without one, the
    /// replay command is `cargo test`, for the tests that [`suite!`](crate::suite) makes.
    pub command: Option<String>,
}

impl Options {
    /// Sets the seed that decides every random input.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets how large the inputs get.
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// Adds a [pattern](crate#cases-and-patterns) that a case must match to run.
    pub fn filter(mut self, pattern: impl Into<String>) -> Self {
        self.filters.push(pattern.into());
        self
    }

    /// Sets the cases that the backend may not decline.
    pub fn support(self, support: Support) -> Self {
        Self { support, ..self }
    }

    /// Sets how many cases run side by side.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Runs a case for each of the device's host threads, as far as memory allows at this scale.
    pub fn jobs_for(self, device: &Device) -> Self {
        let memory = host_memory().min(device.info().memory.unwrap_or(u64::MAX));
        let fitting = self
            .scale
            .pick(u64::MAX, u64::MAX, memory / FULL_CASE_BYTES);
        self.jobs(fitting.min(device.threads().count() as u64) as usize)
    }

    /// Sets the command that a failure's replay command starts with.
    pub fn command(self, command: impl Into<String>) -> Self {
        let command = Some(command.into());
        Self { command, ..self }
    }
}

/// The bytes that Linux says are available, or else those of a modest machine.
fn host_memory() -> u64 {
    let listing = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let line = listing
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
    kibibytes.map_or(8 << 30, |kibibytes| kibibytes << 10)
}

/// How large and how many the inputs are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// A few thousand elements, for simulators and memory checkers.
    Small,
    /// About a million elements: seconds in all.
    #[default]
    Quick,
    /// Tens of millions of elements, and more of every size and random input: minutes in all.
    Full,
}

impl Scale {
    pub(crate) const ALL: [Self; 3] = [Self::Small, Self::Quick, Self::Full];

    pub(crate) fn pick<T>(self, small: T, quick: T, full: T) -> T {
        match self {
            Self::Small => small,
            Self::Quick => quick,
            Self::Full => full,
        }
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.pick("small", "quick", "full"))
    }
}

/// The cases in which [`Error::Unsupported`](isokern_core::Error::Unsupported) is a failure.
///
/// The other cases run too, and a wrong answer in any of them fails. A device whose
/// [`Info`](isokern_core::Info) says that it has no `f64` may always decline the `f64` cases.
#[derive(Clone, Debug, Default)]
pub enum Support {
    /// Every case.
    #[default]
    Everything,
    /// The cases that match any of these [patterns](crate#cases-and-patterns).
    Only(Vec<String>),
}

impl Support {
    pub(crate) fn patterns(&self) -> &[String] {
        match self {
            Self::Everything => &[],
            Self::Only(patterns) => patterns,
        }
    }

    pub(crate) fn requires(&self, case: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(patterns) => patterns.iter().any(|pattern| matches(pattern, case)),
        }
    }
}

/// Whether the parts of `pattern` are among those of a case's name, in order, or after `!` are not.
pub(crate) fn matches(pattern: &str, case: &str) -> bool {
    if let Some(opposite) = pattern.strip_prefix('!') {
        return !matches(opposite, case);
    }
    let mut parts = case.split('/');
    pattern
        .split('/')
        .all(|wanted| parts.any(|part| part == wanted))
}
