//! Runs a test in a process of its own: the OpenCL loader is opened once, and the heap is shared.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

use isokern::Result;

const CHILD: &str = "ISOKERN_TEST_CHILD";

/// Whether this is a process that [`alone`] started.
pub fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// Runs `body` in a new process with these environment variables, and fails if it prints anything.
///
/// The process runs the calling test again, so `body` must be a closure written in that test.
pub fn alone<F: FnOnce() -> Result<()>>(variables: &[(&str, &OsStr)], body: F) {
    if is_child() {
        return body().unwrap();
    }
    let (_crate, path) = std::any::type_name::<F>().split_once("::").unwrap();
    let test = path.trim_end_matches("::{{closure}}");
    let output = Command::new(env::current_exe().unwrap())
        .args([test, "--exact", "--nocapture", "--quiet"])
        .env(CHILD, "1")
        // A real GPU would come before the devices that the tests make up.
        .env("CUDA_VISIBLE_DEVICES", "")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    let only_passed =
        stdout.starts_with("\nrunning 1 test\n.\ntest result: ok. 1 passed") && stderr.is_empty();
    assert!(
        output.status.success() && only_passed,
        "{}\n{stdout}{stderr}",
        output.status
    );
}

/// Compiles a shared library for the children of [`alone`], and gives its path.
#[cfg(all(target_os = "linux", any(feature = "cuda", feature = "opencl")))]
pub fn build_library(source: &str, name: &str) -> std::path::PathBuf {
    use std::fs;

    let library = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !is_child() {
        fs::create_dir_all(library.parent().unwrap()).unwrap();
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let built = folder.path().join("built.so");
        let status = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
            .args(["--edition=2024", "--crate-type=cdylib", source, "-o"])
            .arg(&built)
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .status();
        assert!(status.unwrap().success(), "{source} did not build");
        fs::rename(built, &library).unwrap();
    }
    library
}
