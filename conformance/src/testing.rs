//! The suite as `cargo test` tests.

use std::env;
use std::io::{self, Write};

use isokern_core::Device;

use crate::runner::select;
use crate::{Options, Scale, Support, run};

/// Defines a test per operation, named after it, that holds a device to the reference.
///
/// The first argument makes the [`Device`]. Each test evaluates it once. It may give an
/// `Option<Device>` instead, for hardware that can be absent: with `None` the test says that it
/// was skipped.
///
/// With no other argument, the backend must support everything:
///
/// ```
/// # use {isokern_conformance::Reference as MyBackend, isokern_core::Device};
/// isokern_conformance::suite!(Device::new(MyBackend::new()));
/// ```
///
/// Otherwise list the operations that it supports, each one whole or with the
/// [patterns](crate#cases-and-patterns) of the cases that it may not decline:
///
/// ```
/// # use {isokern_conformance::Reference as MyBackend, isokern_core::Device};
/// isokern_conformance::suite!(Device::new(MyBackend::new()), dwt, csr["densify", "sparsify/f32"]);
/// ```
///
/// | Variable | Meaning | Default |
/// | --- | --- | --- |
/// | `ISOKERN_SEED` | The seed | 0 |
/// | `ISOKERN_SCALE` | `small`, `quick` or `full` | `quick` |
/// | `ISOKERN_CASE` | Run only the cases that match all of these patterns, which spaces separate | all |
#[macro_export]
macro_rules! suite {
    ($device:expr $(,)?) => {
        $crate::suite!($device, reduce, byte_offset, csr, corners, dwt, bitshuffle, series);
    };
    ($device:expr, $($operation:ident $([$($pattern:literal),+ $(,)?])?),+ $(,)?) => {$(
        #[test]
        fn $operation() {
            let required = [$($(concat!(stringify!($operation), "/", $pattern)),+)?];
            $crate::test_operation($device.into(), stringify!($operation), &required);
        }
    )+};
}

/// The body of a test from [`suite!`]. With no patterns, the whole operation is required.
#[track_caller]
pub fn test_operation(device: Option<Device>, operation: &str, required: &[&str]) {
    let Some(device) = device else {
        return say_skipped(operation, "there is no device");
    };
    let mut options = options_from_environment();
    let selected = select(&options).unwrap_or_else(|error| panic!("ISOKERN_CASE: {error}"));
    if selected.iter().all(|case| case.operation != operation) {
        return say_skipped(operation, "ISOKERN_CASE names none of its cases");
    }
    options.filters.push(operation.into());
    if !required.is_empty() {
        options.support = Support::Only(required.iter().map(|&pattern| pattern.into()).collect());
    }
    let report = run(&device, &options).unwrap_or_else(|error| panic!("{error}"));
    assert!(report.passed, "\n{report}\n");
    println!("{report}");
}

fn options_from_environment() -> Options {
    let mut options = Options::default();
    let patterns = env::var("ISOKERN_CASE").unwrap_or_default();
    options.filters = patterns.split_whitespace().map(String::from).collect();
    if let Ok(seed) = env::var("ISOKERN_SEED") {
        options.seed = seed
            .parse()
            .unwrap_or_else(|_| panic!("ISOKERN_SEED is `{seed}`, not a whole number"));
    }
    if let Ok(name) = env::var("ISOKERN_SCALE") {
        options.scale = (Scale::ALL.into_iter())
            .find(|scale| scale.to_string() == name)
            .unwrap_or_else(|| panic!("ISOKERN_SCALE is `{name}`, not small, quick or full"));
    }
    options
}

/// Writes past the test harness, which hides what a passing test prints.
fn say_skipped(operation: &str, reason: &str) {
    writeln!(io::stderr(), "skipped the {operation} cases: {reason}").ok();
}
