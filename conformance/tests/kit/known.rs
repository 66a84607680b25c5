//! Where the known answers come from, and how they are compared.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use bytemuck::{Pod, cast_slice};
use isokern_conformance::Reference;
use isokern_core::{Device, ElementType, Error, Result};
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

#[track_caller]
pub fn assert_invalid<T>(result: Result<T>, cause: &str) {
    let message = invalid(result);
    assert!(message.contains(cause), "expected {cause:?} in {message:?}");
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

/// The element type that a vector names.
pub fn element(name: &Value) -> ElementType {
    let named = |element: &ElementType| name == element.name();
    ElementType::ALL.into_iter().find(named).unwrap()
}

/// Some values' bytes, in lower-case hexadecimal.
pub fn hex(values: &[impl Pod]) -> String {
    let bytes = cast_slice::<_, u8>(values).iter();
    bytes.map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 of some values' bytes, as [`hex`].
pub fn sha256(values: &[impl Pod]) -> String {
    hex(&Sha256::digest(cast_slice::<_, u8>(values))[..])
}
