//! Finds NVRTC, and calls it. `cudarc` can open it only by name, which misses pip's copy.

use std::env;
use std::error::Error as _;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use isokern_core::{Error, Result};
use isokern_host::lock;
use libloading::Library;

/// Names the library, for systems that keep it in an unusual place.
const OVERRIDE: &str = "ISOKERN_NVRTC_LIBRARY";

/// The file of each major version, newest first.
const FILES: [(i32, &str); 3] = if cfg!(windows) {
    [
        (13, "nvrtc64_130_0.dll"),
        (12, "nvrtc64_120_0.dll"),
        (11, "nvrtc64_112_0.dll"),
    ]
} else {
    [
        (13, "libnvrtc.so.13"),
        (12, "libnvrtc.so.12"),
        (11, "libnvrtc.so.11.2"),
    ]
};

/// Where a toolkit keeps its libraries.
const TOOLKIT_FOLDERS: [&str; 4] = ["lib64", "lib", "bin/x64", "bin"];

static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Adds a folder to look for NVRTC in, before the system's and the CUDA toolkit's. It need not
/// exist, and nothing is loaded until a device is asked for.
pub fn search_for_nvrtc_in(folder: impl Into<PathBuf>) {
    lock(&FOLDERS).push(folder.into());
}

type Program = *mut c_void;
type Text = *const c_char;
type Size = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type Fetch = unsafe extern "C" fn(Program, *mut u8) -> c_int;

/// An open NVRTC. It is never closed.
#[derive(Debug)]
pub(crate) struct Nvrtc {
    library: Library,
    /// Major and minor.
    pub(crate) version: (i32, i32),
    /// The compute capabilities that it knows, such as 90.
    pub(crate) architectures: Vec<i32>,
}

impl Nvrtc {
    /// The first NVRTC that `suits`. Only files up to the major version `newest` are opened.
    pub(crate) fn find(newest: i32, suits: impl Fn(&Self) -> Result<()>) -> Result<&'static Self> {
        static OPENED: Mutex<Vec<(PathBuf, &'static Nvrtc)>> = Mutex::new(Vec::new());

        let (mut opened, mut unsuitable, mut missing) = (lock(&OPENED), None, None);
        for path in candidates(newest) {
            let known = opened.iter().find(|(known, _)| *known == path);
            let nvrtc = match known.map(|&(_, nvrtc)| nvrtc) {
                Some(nvrtc) => nvrtc,
                None => match Self::open(&path) {
                    Ok(nvrtc) => {
                        let nvrtc = &*Box::leak(Box::new(nvrtc));
                        opened.push((path, nvrtc));
                        nvrtc
                    }
                    Err(why) => {
                        missing.get_or_insert((path, why));
                        continue;
                    }
                },
            };
            match suits(nvrtc) {
                Ok(()) => return Ok(nvrtc),
                Err(why) => unsuitable = Some(why),
            }
        }
        Err(unsuitable.unwrap_or_else(|| {
            let (path, why) = missing.unwrap_or_default();
            let package = match newest {
                ..13 => format!("nvidia-cuda-nvrtc-cu{newest}"),
                _ => "nvidia-cuda-nvrtc".into(),
            };
            Error::NoDevice(format!(
                "cannot open CUDA's compiler {}: {why}. Install the CUDA toolkit or pip's {package}, or name the library in {OVERRIDE}",
                path.display()
            ))
        }))
    }

    fn open(path: &Path) -> Result<Self, String> {
        let describe = |error: libloading::Error| error.source().unwrap_or(&error).to_string();
        // SAFETY: this runs the library's initialisers, as linking to it would have.
        let library = unsafe { Library::new(path) }.map_err(describe)?;
        open_builtins_beside(path);
        let mut nvrtc = Self {
            library,
            version: (0, 0),
            architectures: Vec::new(),
        };
        nvrtc.describe().map_err(|why| why.to_string())?;
        Ok(nvrtc)
    }

    fn describe(&mut self) -> Result<()> {
        type Two = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        type List = unsafe extern "C" fn(*mut c_int) -> c_int;

        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: the functions have these signatures, and the list has the length that NVRTC gave.
        unsafe {
            self.call("nvrtcVersion", |call: Two| call(&mut major, &mut minor))?;
            self.call("nvrtcGetNumSupportedArchs", |call: List| call(&mut count))?;
            let mut list = vec![0; count as usize];
            self.call("nvrtcGetSupportedArchs", |call: List| {
                call(list.as_mut_ptr())
            })?;
            (self.version, self.architectures) = ((major, minor), list);
        }
        Ok(())
    }

    /// Compiles a source to the `output` that the options ask for: `CUBIN` or `PTX`. The error of a
    /// source that does not compile has the log.
    pub(crate) fn compile(&self, source: &str, options: &[&CStr], output: &str) -> Result<Vec<u8>> {
        type Create = unsafe extern "C" fn(*mut Program, Text, Text, c_int, Text, Text) -> c_int;
        type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;
        type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

        let source = CString::new(source)
            .map_err(|_| Error::Invalid("a kernel's source contains a zero byte".into()))?;
        let options: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        let (mut program, name) = (null_mut(), c"isokern".as_ptr());
        // SAFETY: the functions have these signatures, every text is a C string, and the program is
        // used only between its creation and its destruction.
        unsafe {
            self.call("nvrtcCreateProgram", |call: Create| {
                call(&mut program, source.as_ptr(), name, 0, null(), null())
            })?;
            let compiled = self.call("nvrtcCompileProgram", |call: Compile| {
                call(program, options.len() as c_int, options.as_ptr())
            });
            let result = match compiled {
                Ok(()) => self.fetch(program, output),
                Err(why) => self.fetch(program, "ProgramLog").and_then(|log| {
                    let log = String::from_utf8_lossy(&log);
                    let log = log.trim_end_matches('\0').trim();
                    Err(Error::Driver(format!(
                        "a CUDA program did not compile: {why}\n{log}"
                    )))
                }),
            };
            _ = self.call("nvrtcDestroyProgram", |call: Destroy| call(&mut program));
            result
        }
    }

    /// Reads the `CUBIN`, the `PTX` or the `ProgramLog`.
    ///
    /// # Safety
    ///
    /// The program must be live.
    unsafe fn fetch(&self, program: Program, part: &str) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: each part has this pair of functions, and the bytes have the size that it gave.
        unsafe {
            self.call(&format!("nvrtcGet{part}Size"), |call: Size| {
                call(program, &mut size)
            })?;
            let mut bytes = isokern_host::zeroed(size)?;
            self.call(&format!("nvrtcGet{part}"), |call: Fetch| {
                call(program, bytes.as_mut_ptr())
            })?;
            Ok(bytes)
        }
    }

    /// Passes the function `name` to `call`, and turns its status into a result.
    ///
    /// # Safety
    ///
    /// `F` must be the function's type.
    unsafe fn call<F: Copy>(&self, name: &str, call: impl FnOnce(F) -> c_int) -> Result<()> {
        // SAFETY: the caller's promise.
        let function = unsafe { self.library.get::<F>(name) };
        match call(*function.map_err(|_| Error::Driver(format!("it has no {name}")))?) {
            0 => Ok(()),
            status => Err(Error::Driver(format!("{name} gave status {status}"))),
        }
    }
}

/// The paths to try, in order. A bare name is for the system to find.
fn candidates(newest: i32) -> Vec<PathBuf> {
    if let Some(path) = env::var_os(OVERRIDE).filter(|path| !path.is_empty()) {
        return vec![path.into()];
    }
    let mut folders = lock(&FOLDERS).clone();
    folders.push(PathBuf::new());
    let toolkits = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(env::var_os);
    for toolkit in toolkits.chain(["/usr/local/cuda".into()]) {
        folders.extend(TOOLKIT_FOLDERS.map(|folder| Path::new(&toolkit).join(folder)));
    }
    let files = FILES.iter().filter(|(major, _)| *major <= newest);
    let paths = files.flat_map(|(_, file)| folders.iter().map(move |folder| folder.join(file)));
    paths
        .filter(|path| path.parent() == Some(Path::new("")) || path.is_file())
        .collect()
}

/// NVRTC opens its second library by name, which fails outside the system's folders unless it is
/// open already.
fn open_builtins_beside(path: &Path) {
    let entries = path.parent().and_then(|folder| folder.read_dir().ok());
    for entry in entries.into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.contains("nvrtc-builtins") && !name.contains(".alt") {
            // SAFETY: the library holds only data.
            std::mem::forget(unsafe { Library::new(entry.path()) });
        }
    }
}
