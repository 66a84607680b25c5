//! Turns a source in the kernels' dialect into a program for one kind of GPU.

use std::ffi::CString;
use std::fmt;

use isokern_core::{Error, Result};
use isokern_host::in_standard_float_mode;

use crate::cache::Cache;
use crate::nvrtc::Nvrtc;

const PRELUDE: &str = include_str!("prelude.cu");

/// What the assembler says of a kernel with more local memory than a group may have.
const TOO_LARGE: &str = "uses too much shared data";

/// NVRTC, set up for one kind of GPU. It needs no GPU and no driver.
#[derive(Clone, Debug)]
pub struct Compiler {
    nvrtc: &'static Nvrtc,
    /// The GPU's own compute capability, or else the newest below it that NVRTC knows.
    architecture: i32,
    /// Whether that is the GPU's own. If not, the driver finishes compiling from PTX.
    is_native: bool,
    cache: Option<Cache>,
}

impl Compiler {
    /// Finds an NVRTC for a compute capability, such as 90, and a driver's major version of CUDA.
    pub fn find(capability: i32, driver_major: i32) -> Result<Self> {
        let nearest =
            |nvrtc: &Nvrtc| {
                let known = nvrtc.architectures.iter().copied();
                let (major, minor) = nvrtc.version;
                if major > driver_major {
                    return Err(Error::NoDevice(format!(
                        "NVRTC {major}.{minor} is too new for a driver of CUDA {driver_major}"
                    )));
                }
                known.filter(|&known| known <= capability).max().ok_or_else(|| {
                Error::NoDevice(format!(
                    "NVRTC {major}.{minor} is too new for a GPU of compute capability {}.{}",
                    capability / 10,
                    capability % 10
                ))
            })
            };
        let nvrtc = Nvrtc::find(driver_major, |nvrtc| nearest(nvrtc).map(drop))?;
        let architecture = nearest(nvrtc)?;
        Ok(Self {
            nvrtc,
            architecture,
            is_native: architecture == capability,
            cache: Cache::of_user(),
        })
    }

    /// Compiles a source for groups of `group_size`, or takes the program from the disk cache.
    /// Gives `None` if a kernel then needs more local memory than a group may have.
    pub fn compile(&self, source: &str, group_size: usize) -> Result<Option<Vec<u8>>> {
        let source = format!(
            "#define GROUP_SIZE {group_size}\nnamespace isokern {{\n{PRELUDE}{source}\n}}\n"
        );
        let (kind, output) = if self.is_native {
            ("sm", "CUBIN")
        } else {
            ("compute", "PTX")
        };
        let target = format!("--gpu-architecture={kind}_{}", self.architecture);
        let target = CString::new(target).unwrap_or_default();
        // A fused multiply-add rounds once where the other backends round twice.
        let options = [
            &target,
            c"--fmad=false",
            c"-default-device",
            c"-std=c++17",
            c"-w",
        ];

        let key = format!("{self} {options:?}\n{source}");
        if let Some(image) = self.cache.as_ref().and_then(|cache| cache.load(&key)) {
            return Ok(Some(image));
        }
        // The compiler folds constants with this thread's arithmetic.
        let image = match in_standard_float_mode(|| self.nvrtc.compile(&source, &options, output)) {
            Err(Error::Driver(log)) if log.contains(TOO_LARGE) => return Ok(None),
            compiled => compiled?,
        };
        if let Some(cache) = &self.cache {
            // A cache that cannot be written only costs time.
            _ = cache.store(&key, &image);
        }
        Ok(Some(image))
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor) = self.nvrtc.version;
        write!(out, "NVRTC {major}.{minor}")
    }
}
