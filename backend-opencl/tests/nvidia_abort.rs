//! NVIDIA's driver gets no events, because its waits report an aborted kernel. The abort spoils the
//! driver for the rest of the process, so this test has one to itself.
#![allow(unsafe_code)]

use isokern_core::Result;
use isokern_gpu::Open;

mod device;

#[test]
fn every_wait_after_an_aborted_kernel_fails() -> Result<()> {
    let is_nvidia =
        |found: &isokern_opencl::Adapter| found.info().driver.starts_with("NVIDIA CUDA");
    let Some(adapter) = device::adapter().filter(is_nvidia) else {
        return Ok(());
    };
    let driver = adapter.open()?;
    let block = driver.allocate(4)?;
    let kernels = driver.compile(r#"KERNEL void stop() { asm("trap;"); }"#, 1)?;
    // SAFETY: the kernel has no parameters, and touches no memory.
    unsafe { kernels.unwrap().launch("stop", 1, &[])? };
    for _ in 0..2 {
        // SAFETY: the block has four bytes, and the read waits.
        assert!(unsafe { driver.read(block.handle(), 0, &mut [0; 4], true) }.is_err());
        assert!(driver.finish().is_err());
    }
    Ok(())
}
