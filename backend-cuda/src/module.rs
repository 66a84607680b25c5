//! A compiled program on the GPU, and the launching of its kernels.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUfunction, CUmodule};
use isokern_core::Result;
use isokern_gpu::{Kernels, Value};
use isokern_host::lock;

use crate::stream::{Owned, Stream};

#[derive(Debug)]
pub(crate) struct Module {
    module: Owned<CUmodule>,
    group_size: u32,
    /// The address of each kernel that has been launched.
    functions: Mutex<Vec<(String, usize)>>,
}

impl Module {
    /// Loads what [`Compiler::compile`](crate::Compiler::compile) made.
    pub(crate) fn load(stream: &Arc<Stream>, image: &[u8], group_size: usize) -> Result<Self> {
        // SAFETY: the image is a whole cubin, or PTX that ends in a zero.
        let module = unsafe {
            Owned::create(stream, "load a program", sys::cuModuleUnload, |to| {
                sys::cuModuleLoadData(to, image.as_ptr().cast())
            })?
        };
        Ok(Self {
            module,
            group_size: group_size as u32,
            functions: Mutex::default(),
        })
    }

    fn function(&self, name: &str) -> Result<CUfunction> {
        let mut functions = lock(&self.functions);
        if let Some(&(_, address)) = functions.iter().find(|(known, _)| known == name) {
            return Ok(std::ptr::with_exposed_provenance_mut(address));
        }
        let (what, symbol) = (
            format_args!("find {name}"),
            CString::new(name).unwrap_or_default(),
        );
        // SAFETY: the module is live, and the name is a C string.
        let function: CUfunction = self.module.stream.get(what, |to| unsafe {
            sys::cuModuleGetFunction(to, self.module.raw, symbol.as_ptr())
        })?;
        functions.push((name.into(), function.expose_provenance()));
        Ok(function)
    }
}

impl Kernels for Module {
    unsafe fn launch(&self, name: &str, groups: usize, arguments: &[Value<'_>]) -> Result<()> {
        let (kernel, stream, size) = (self.function(name)?, &self.module.stream, self.group_size);
        let pointers = arguments.iter().map(|value| value.bytes().as_ptr());
        let mut pointers: Vec<*mut c_void> =
            pointers.map(|bytes| bytes.cast_mut().cast()).collect();
        let (list, raw) = (pointers.as_mut_ptr(), stream.raw());
        let what = format_args!("launch {name} on {groups} groups of {size}");
        // SAFETY: the arguments are the kernel's, as the caller promises, and the driver copies them.
        stream.call(what, || unsafe {
            sys::cuLaunchKernel(
                kernel,
                groups as u32,
                1,
                1,
                size,
                1,
                1,
                0,
                raw,
                list,
                null_mut(),
            )
        })
    }
}
