//! Skips the tests that need something which this machine lacks.

use std::io::{Write, stderr};

/// Passes on what was found, or says why it was not. `ISOKERN_REQUIRE_<NAME>=1` makes that fail.
pub fn unless_found<T>(name: &str, found: isokern_core::Result<T>) -> Option<T> {
    let variable = format!("ISOKERN_REQUIRE_{}", name.to_uppercase());
    let required = std::env::var_os(variable).is_some_and(|value| value == "1");
    let skip = |why| {
        assert!(!required, "{name} is required, but {why}");
        // Unlike `eprintln!`, this is not hidden when the test passes.
        _ = writeln!(stderr(), "skipped {name}: {why}");
    };
    found.map_err(skip).ok()
}
