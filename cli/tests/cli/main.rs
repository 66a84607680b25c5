//! Runs the `isokern` program as its users do. Each command has a module; this file has what they
//! share.

mod check;
mod corners;
mod decode;
mod densify;
mod devices;
mod dwt;
mod encode;
mod failing;
mod files;
mod manual;
mod samples;
mod sparsify;
mod stack;
mod stats;
mod tiff;

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use isokern::Element;
use isokern::ndarray::{ArrayD, ArrayRef, Dimension};
use npyz::{AutoSerialize, Deserialize, NpyFile, WriteOptions, WriterBuilder};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// An empty folder in which the program runs, so that plain file names serve as arguments.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names of the files in the folder, sorted.
    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_isokern"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    fn ok(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{arguments:?} failed: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Like [`ok`](Self::ok), with `--json`.
    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Runs a command that must fail, without a panic or a new file, and give this cause.
    #[track_caller]
    fn fails(&self, arguments: &[&str], cause: &str) {
        let before = self.names();
        let output = self.command(arguments).output().unwrap();
        let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
        assert!(
            matches!(status.code(), Some(1 | 2)),
            "{arguments:?} gave {status}: {errors}"
        );
        assert!(
            errors.contains(cause),
            "{arguments:?} did not say {cause:?}: {errors}"
        );
        assert_eq!(self.names(), before, "{arguments:?} left a file");
    }

    /// Writes a `.npy` file.
    fn save<T: AutoSerialize + Copy, D: Dimension>(&self, name: &str, array: &ArrayRef<T, D>) {
        let shape: Vec<_> = array.shape().iter().map(|&len| len as u64).collect();
        let file = BufWriter::new(File::create(self.path(name)).unwrap());
        let options = WriteOptions::new().default_dtype().shape(&shape);
        let mut writer = options.writer(file).begin_nd().unwrap();
        writer.extend(array.iter().copied()).unwrap();
        writer.finish().unwrap();
    }

    /// Reads a `.npy` file that the program wrote, which must hold `T`.
    #[track_caller]
    fn load<T: Deserialize>(&self, name: &str) -> ArrayD<T> {
        let file = NpyFile::new(BufReader::new(File::open(self.path(name)).unwrap())).unwrap();
        let shape: Vec<_> = file.shape().iter().map(|&len| len as usize).collect();
        ArrayD::from_shape_vec(shape, file.into_vec().unwrap()).unwrap()
    }
}

/// The values of `--device` to test: `cpu`, and `opencl` if this machine has it.
fn device_names() -> Vec<&'static str> {
    match isokern::open("opencl") {
        Ok(_) => vec!["cpu", "opencl"],
        Err(why) => {
            let required = std::env::var("ISOKERN_REQUIRE_OPENCL").is_ok_and(|value| value == "1");
            assert!(!required, "ISOKERN_REQUIRE_OPENCL is set, but {why}");
            skipped(&format!("OpenCL: {why}"));
            vec!["cpu"]
        }
    }
}

/// The path of a sample file, or `None` if `ISOKERN_SAMPLES` is not set.
fn sample(name: &str) -> Option<String> {
    let Some(folder) = std::env::var_os("ISOKERN_SAMPLES") else {
        skipped(&format!("{name}: ISOKERN_SAMPLES is not set"));
        return None;
    };
    Some(Path::new(&folder).join(name).to_str().unwrap().to_owned())
}

/// A [`sample`] of known answers.
fn sample_json(name: &str) -> Option<Value> {
    Some(serde_json::from_slice(&fs::read(sample(name)?).unwrap()).unwrap())
}

/// Writes past the test harness, which hides what a passing test prints.
fn skipped(what: &str) {
    writeln!(std::io::stderr(), "skipped {what}").ok();
}

/// The SHA-256 of an array's elements in row-major order, as the samples give it.
fn sha256<T: Element>(array: &ArrayD<T>) -> String {
    let digest = Sha256::digest(bytemuck::cast_slice(array.as_slice().unwrap()));
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
