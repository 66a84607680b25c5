//! NVRTC compiles every program that the conformance suite builds. No GPU is needed.
//!
//! Which programs a case builds depends on the answers that it gets, so the suite runs on OpenCL,
//! through a driver that also hands each source to NVRTC.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use isokern_core::{Device, Error, Info, PinnedBytes, Result};
use isokern_cuda::Compiler;
use isokern_gpu::{Block, Driver, GpuBackend, Kernels, Limits, Open};

mod skip;

/// For an H100, and any driver.
static COMPILER: LazyLock<Option<Compiler>> =
    LazyLock::new(|| skip::unless_found("NVRTC", Compiler::find(90, i32::MAX)));

static DEVICE: LazyLock<Option<Device>> = LazyLock::new(|| {
    COMPILER.as_ref()?;
    skip::unless_found("OpenCL", GpuBackend::<Adapter>::best()).map(Device::new)
});

isokern_conformance::suite!(DEVICE.clone());

#[test]
fn a_failed_build_gives_the_log() {
    let Some(compiler) = &*COMPILER else { return };
    let built = compiler.compile("KERNEL void broken() { no_such_name = 1; }", 1);
    assert!(matches!(built, Err(Error::Driver(log)) if log.contains("no_such_name")));
}

#[test]
fn a_group_with_too_much_local_memory_does_not_fit() -> Result<()> {
    const SOURCE: &str = "KERNEL void large(__global u32 *at) {
        SHARED u32 words[GROUP_SIZE * 1024];
        words[at[0]] = at[1];
        at[2] = words[at[3]];
    }";
    let Some(compiler) = &*COMPILER else {
        return Ok(());
    };
    assert!(compiler.compile(SOURCE, 16)?.is_none());
    assert!(compiler.compile(SOURCE, 8)?.is_some());
    Ok(())
}

#[test]
fn a_gpu_newer_than_nvrtc_gets_ptx_with_no_fused_arithmetic() -> Result<()> {
    if COMPILER.is_some() {
        let source = "KERNEL void f(__global f32 *x) { x[0] = x[1] * x[2] + x[3]; }";
        let image = Compiler::find(9990, i32::MAX)?.compile(source, 1)?.unwrap();
        let ptx = String::from_utf8(image).unwrap();
        // Only an operation with an explicit rounding is safe from the driver's own fusing.
        assert!(ptx.contains("mul.rn.f32") && ptx.contains("add.rn.f32") && ptx.ends_with('\0'));
    }
    Ok(())
}

#[derive(Clone)]
struct Adapter(isokern_opencl::Adapter);

impl Open for Adapter {
    fn find_all() -> Vec<Result<Self>> {
        let found = Open::find_all().into_iter();
        found.map(|adapter| adapter.map(Self)).collect()
    }

    fn info(&self) -> &Info {
        self.0.info()
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn open(&self) -> Result<Box<dyn Driver>> {
        Ok(Box::new(CompilesTwice(self.0.open()?)))
    }
}

#[derive(Debug)]
struct CompilesTwice(Box<dyn Driver>);

// SAFETY: every call is passed on unchanged, with its caller's promise.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl Driver for CompilesTwice {
    fn compile(&self, source: &str, group_size: usize) -> Result<Option<Box<dyn Kernels>>> {
        match COMPILER.as_ref().unwrap().compile(source, group_size)? {
            Some(_) => self.0.compile(source, group_size),
            None => Ok(None),
        }
    }

    fn info(&self) -> &Info {
        self.0.info()
    }

    fn limits(&self) -> Limits {
        self.0.limits()
    }

    fn allocate(&self, bytes: usize) -> Result<Block> {
        self.0.allocate(bytes)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBytes> {
        self.0.allocate_pinned(bytes)
    }

    unsafe fn check_foreign(&self, buffer: usize, bytes: usize, alignment: usize) -> Result<()> {
        self.0.check_foreign(buffer, bytes, alignment)
    }

    unsafe fn clear(&self, buffer: usize, words: usize) -> Result<()> {
        self.0.clear(buffer, words)
    }

    unsafe fn write(&self, to: usize, offset: usize, from: &[u8], wait: bool) -> Result<()> {
        self.0.write(to, offset, from, wait)
    }

    unsafe fn read(&self, from: usize, offset: usize, to: &mut [u8], wait: bool) -> Result<()> {
        self.0.read(from, offset, to, wait)
    }

    fn flush(&self) -> Result<()> {
        self.0.flush()
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}
