//! Errors, and an application's own context, stream and memory, on a real GPU.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::result::memset_d8_async;
use cudarc::driver::{CudaContext, DevicePtr};
use isokern_core::ndarray::Ix1;
use isokern_core::{AnyBuffer, Buffer, Device, ElementType, Error, Result};
use isokern_cuda::{Adapter, Cuda};

mod skip;

fn open() -> Option<Device> {
    skip::unless_found("CUDA", Cuda::best()).map(Device::new)
}

fn context_of(device: &Device) -> Arc<CudaContext> {
    CudaContext::new(isokern_cuda::ordinal(device.backend_as().unwrap())).unwrap()
}

#[test]
fn too_little_memory_is_an_error_that_leaves_the_device_usable() -> Result<()> {
    let Some(device) = open() else { return Ok(()) };
    let all = device.info().memory.unwrap() as usize;
    let error = device.zeros::<u8, _>(all).unwrap_err();
    assert!(
        matches!(&error, Error::OutOfMemory(why) if why.contains(&all.to_string())),
        "{error}"
    );
    assert_eq!(device.sum(&[1u8, 2, 3])?, 6);
    Ok(())
}

#[test]
fn a_device_works_on_an_applications_stream_and_memory() -> Result<()> {
    let Some(first) = open() else { return Ok(()) };
    let context = context_of(&first);
    let stream = context.new_stream().unwrap();
    // SAFETY: the context and its stream are dropped after all that comes of the adapter.
    let adapter =
        unsafe { Adapter::from_stream(context.cu_ctx().cast(), stream.cu_stream().cast()) }?;
    let device = Device::new(Cuda::new(&adapter)?);
    assert_eq!(
        isokern_cuda::stream(device.backend_as().unwrap()),
        stream.cu_stream().addr()
    );

    let theirs = Arc::new(stream.clone_htod(&[5i32; 4]).unwrap());
    let pointer = theirs.device_ptr(&stream).0 as usize;
    // SAFETY: the memory has four elements, and the application uses it only on the same stream.
    let mut ours =
        unsafe { Cuda::wrap_buffer::<i32, _>(&device, pointer, 4, Arc::clone(&theirs)) }?;
    assert_eq!(
        (device.sum(&ours)?, Cuda::buffer_handle(&ours)?),
        (20, pointer)
    );
    device.decode_byte_offset_into(&[1, 1, 1, 1], &Default::default(), &mut ours)?;
    drop(ours);
    assert_eq!(Arc::strong_count(&theirs), 1);
    assert_eq!(stream.clone_dtoh(&*theirs).unwrap(), [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_call_waits_for_a_busy_producer() -> Result<()> {
    const LEN: usize = 1 << 26;

    let Some(device) = open() else { return Ok(()) };
    let (producer, cuda) = (
        context_of(&device).new_stream().unwrap(),
        device.backend_as().unwrap(),
    );
    let resident = device.zeros::<u8, _>(LEN)?;
    assert_eq!(device.sum(&resident)?, 0);
    let pointer = Cuda::buffer_handle(&resident)? as u64;
    for value in 1..=100 {
        // SAFETY: the buffer has these bytes, and outlives the wait below.
        unsafe { memset_d8_async(pointer, value, LEN, producer.cu_stream()) }.unwrap();
    }
    // SAFETY: the stream is live, and in the same primary context.
    unsafe { isokern_cuda::wait_for(cuda, producer.cu_stream().expose_provenance())? };
    assert_eq!(device.sum(&resident)?, 100 * LEN as u64);
    isokern_cuda::synchronize_context(cuda)
}

#[test]
fn a_pointer_that_is_misaligned_or_on_the_host_is_refused() -> Result<()> {
    let Some(device) = open() else { return Ok(()) };
    let (resident, host) = (device.upload(&[1i32, 2, 3, 4])?, [0u128; 1]);
    for (pointer, why) in [
        (
            Cuda::buffer_handle(&resident)? + 4,
            "not aligned to 16 bytes",
        ),
        (host.as_ptr().addr(), "not in a GPU's memory"),
        (0, "not in a GPU's memory"),
    ] {
        // SAFETY: no buffer comes of the pointer.
        let wrapped: Result<Buffer<i32, Ix1>> =
            unsafe { Cuda::wrap_buffer(&device, pointer, 1, ()) };
        let error = wrapped.unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
    assert_eq!(device.sum(&resident)?, 10);
    Ok(())
}

#[test]
fn a_reversed_and_misaligned_array_is_packed() -> Result<()> {
    let Some(device) = open() else { return Ok(()) };
    let resident = device.upload(&[0i16, 1, 2, 3, 4, 5])?;
    let last = Cuda::buffer_handle(&resident)? + 10;
    // SAFETY: the layout covers the six elements, and the allocation has them all.
    let packed = unsafe {
        let allocation = device
            .backend_as::<Cuda>()
            .unwrap()
            .pack(last, 2, &[3, 2], &[-1, -3])?;
        AnyBuffer::from_allocation(&device, allocation, ElementType::I16, &[6])?
    };
    assert_eq!(
        packed.into_typed::<i16, Ix1>()?.to_vec()?,
        [5, 2, 4, 1, 3, 0]
    );
    Ok(())
}
