//! Where the known answers come from.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use isokern_conformance::Reference;
use isokern_core::{Device, Error, Result};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub fn reference() -> Device {
    Device::new(Reference::new())
}

/// The message of the [`Error::Invalid`] that a call must have given.
#[track_caller]
pub fn invalid<T>(result: Result<T>) -> String {
    match result.err() {
        Some(Error::Invalid(message)) => message,
        other => panic!("expected an invalid call, got {other:?}"),
    }
}

/// The samples folder. Without one, says that the test was skipped.
pub fn samples() -> Option<PathBuf> {
    let folder = env::var_os("ISOKERN_SAMPLES");
    if folder.is_none() {
        let test = thread::current();
        let name = test.name().unwrap_or("a test");
        // The test harness would hide `eprintln!`.
        writeln!(io::stderr(), "skipped {name}: ISOKERN_SAMPLES is not set").ok();
    }
    folder.map(PathBuf::from)
}

/// What `vectors/<operation>.py` wrote to `vectors/<operation>.json`.
pub fn vectors(operation: &str) -> Value {
    json(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("vectors/{operation}.json")))
}

pub fn json(path: &Path) -> Value {
    let text = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&text).unwrap()
}

/// The SHA-256 of some values' bytes, in lower-case hexadecimal.
pub fn sha256(values: &[impl bytemuck::Pod]) -> String {
    let digest = Sha256::digest(bytemuck::cast_slice::<_, u8>(values));
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
