//! isokern on a CUDA driver that is failing, wrong or without its compiler.
#![allow(unsafe_code)]

mod state;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::{env, fs};

use isokern::{Error, Result};
use libloading::Library;

use crate::process::{alone, build_library};
use state::State;

const CACHE_VARIABLE: &str = "ISOKERN_CACHE_DIR";
const NVRTC_VARIABLE: &str = "ISOKERN_NVRTC_LIBRARY";

/// Out of memory, and a launch that failed.
const FAILURES: [u32; 2] = [2, 719];

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = build_library("tests/embedding/cuda/library.rs", "cuda/libcuda.so.1");
    // The name that `cudarc` tries first, which a real driver may also have.
    _ = std::os::unix::fs::symlink(&library, library.with_extension(""));
    library
});

/// The driver's state, inside [`with_driver`]. Drop it before calling isokern.
fn state() -> MutexGuard<'static, State> {
    static OPENED: LazyLock<Library> =
        // SAFETY: the library has no initialisers.
        LazyLock::new(|| unsafe { Library::new(&*LIBRARY) }.unwrap());
    // SAFETY: `library.rs` gives the function this signature, and the library stays open.
    let shared = unsafe { OPENED.get::<fn() -> &'static Mutex<State>>("shared_state") };
    shared.unwrap()().lock().unwrap()
}

/// Runs `body` as [`alone`] does, on the stand-in and with no cache, unless `variables` differ.
fn with_driver(variables: &[(&str, &OsStr)], body: impl FnOnce() -> Result<()>) {
    let usual = [
        ("LD_LIBRARY_PATH", LIBRARY.parent().unwrap().as_os_str()),
        (NVRTC_VARIABLE, LIBRARY.as_os_str()),
        (CACHE_VARIABLE, "".as_ref()),
    ];
    alone(&[&usual, variables].concat(), body);
}

/// Opens the device, compiles two programs, launches them, and makes every kind of transfer.
fn use_a_device() -> Result<()> {
    let device = isokern::open("cuda:0")?;
    device.find(&[1u8, 2, 3], 2)?;
    let mut pinned = device.pinned(300_000)?;
    pinned.fill(7);
    for sent in [&pinned[..], &vec![9; 300_000], &[1, 2, 3]] {
        assert!(device.upload(sent)?.to_vec()? == sent);
    }
    Ok(())
}

#[test]
fn any_failure_from_opening_to_closing_is_survived() {
    with_driver(&[], || {
        for nth in 1.. {
            *state() = State {
                failing_call: Some(nth),
                failure: FAILURES[nth % FAILURES.len()],
                ..State::default()
            };
            let result = use_a_device();
            let state = state();
            let context = format!("call {nth} failing gave {result:?} and left {state:?}");
            assert!(
                state.objects == 0 && state.pushed == 0 && !state.busy,
                "{context}"
            );
            match result {
                Ok(()) if state.calls < nth => break,
                // An allocation may be tried twice, and a wait before a release spoils nothing.
                Ok(()) => assert!(
                    state.failed.contains("Alloc") || state.failed == "cuStreamSynchronize",
                    "{context}"
                ),
                Err(Error::Driver(_) | Error::OutOfMemory(_) | Error::NoDevice(_)) => {
                    assert!(
                        state.calls >= nth && !context.contains("(201)"),
                        "{context}"
                    )
                }
                Err(_) => panic!("{context}"),
            }
        }
        Ok(())
    });
}

#[test]
fn a_device_stays_usable_after_an_error() {
    with_driver(&[], || {
        let device = isokern::open("cuda")?;
        (state().calls, state().failing_call, state().failure) = (0, Some(1), FAILURES[0]);
        let error = device.zeros::<u8, _>(1000).unwrap_err();
        assert!(
            matches!(&error, Error::OutOfMemory(why) if why.contains("allocate 1000 bytes")),
            "{error}"
        );
        assert_eq!(device.upload(&[1, 2])?.to_vec()?, [1, 2]);
        Ok(())
    });
}

#[test]
fn a_missing_compiler_is_named() {
    with_driver(&[(NVRTC_VARIABLE, "libAbsent.so".as_ref())], || {
        let devices = isokern::devices();
        assert!(
            devices
                .available
                .iter()
                .all(|(name, _)| !name.starts_with("cuda"))
        );
        let problems = devices.problems.concat();
        assert!(
            problems.contains("cannot open CUDA's compiler libAbsent.so"),
            "{problems}"
        );
        assert!(problems.contains("nvidia-cuda-nvrtc-cu12"), "{problems}");
        Ok(())
    });
}

#[test]
fn a_program_is_compiled_again_only_if_its_cache_is_damaged_or_unwritable() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    with_driver(&[(CACHE_VARIABLE, folder.path().as_os_str())], || {
        let cache = Path::new(&env::var_os(CACHE_VARIABLE).unwrap()).join("cuda");
        let builds = || use_a_device().map(|()| std::mem::take(&mut state().builds));
        assert_eq!([builds()?, builds()?], [2, 0]);
        for file in cache.read_dir().unwrap() {
            fs::write(file.unwrap().path(), [0; 100]).unwrap();
        }
        assert_eq!([builds()?, builds()?], [2, 0]);
        fs::remove_dir_all(&cache).unwrap();
        fs::write(&cache, "a file, where the folder should be").unwrap();
        assert_eq!([builds()?, builds()?], [2, 2]);
        Ok(())
    });
}

#[test]
#[cfg(feature = "opencl")]
fn auto_tries_a_gpu_that_both_drivers_offer_once() {
    use crate::opencl::driver as opencl;

    if !crate::process::is_child() && !opencl::has_opencl() {
        return;
    }
    with_driver(
        &[(opencl::LOADER_VARIABLE, opencl::LIBRARY.as_os_str())],
        || {
            opencl::pose_as_gpu();
            state().name = "another GPU";
            let choice = isokern::auto();
            assert!(
                choice.reasons[0].starts_with("passed over another GPU"),
                "{choice:?}"
            );
            assert!(choice.device.backend_as::<isokern::OpenCl>().is_some());

            state().name = choice.device.info().name.clone().leak();
            opencl::state().launches = 0;
            isokern::auto();
            assert_eq!(opencl::state().launches, 0);
            Ok(())
        },
    );
}
