//! A device on an application's own queue, with the application's own buffers.
#![allow(unsafe_code)]

use isokern_core::ndarray::{Ix1, Ix2, array};
use isokern_core::{AnyBuffer, Buffer, Device, ElementType, Error, Result};
use isokern_opencl::{Adapter, OpenCl};
use ocl::{Context, Queue};

mod device;

/// A queue in a new context, on the first device.
fn application() -> Option<Queue> {
    device::adapter()?;
    let context = Context::builder().build().unwrap();
    Some(Queue::new(&context, context.devices()[0], None).unwrap())
}

fn device_on(queue: &Queue) -> Result<Device> {
    // SAFETY: the queue is live.
    OpenCl::new(&unsafe { Adapter::from_queue(queue.as_ptr()) }?).map(Device::new)
}

fn buffer_of(queue: &Queue, values: &[i32]) -> (usize, ocl::Buffer<i32>) {
    let builder = ocl::Buffer::builder()
        .queue(queue.clone())
        .len(values.len());
    let buffer = builder.copy_host_slice(values).build().unwrap();
    (buffer.as_core().as_ptr().expose_provenance(), buffer)
}

fn contents(buffer: &ocl::Buffer<i32>) -> Vec<i32> {
    let mut values = vec![0; buffer.len()];
    buffer.read(&mut values).enq().unwrap();
    values
}

#[test]
fn an_applications_buffers_are_inputs_and_outputs_and_are_never_reused() -> Result<()> {
    let Some(queue) = application() else {
        return Ok(());
    };
    let device = device_on(&queue)?;
    let (handle, theirs) = buffer_of(&queue, &[0; 4]);
    // SAFETY: the buffer has four elements, and the application uses it only on the same queue.
    let mut ours =
        unsafe { OpenCl::wrap_buffer::<i32, _>(&device, handle, (2, 2), theirs.clone()) }?;
    assert_eq!(OpenCl::buffer_handle(&ours)?, handle);

    theirs.cmd().fill(5, None).enq().unwrap();
    assert_eq!(device.sum(&ours)?, 20);
    device.decode_byte_offset_into(&[1, 1, 1, 1], &Default::default(), &mut ours)?;
    drop(ours);
    assert_ne!(OpenCl::buffer_handle(&device.zeros::<i32, _>(4)?)?, handle);
    drop(device);
    assert_eq!(contents(&theirs), [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_buffer_that_is_short_null_or_of_another_context_is_refused() -> Result<()> {
    let (Some(queue), Some(other)) = (application(), application()) else {
        return Ok(());
    };
    let device = device_on(&queue)?;
    let ((short, _kept), (alien, _also_kept)) =
        (buffer_of(&queue, &[1; 3]), buffer_of(&other, &[1; 4]));
    for (handle, why) in [
        (short, "has 12 bytes, but the array needs 16"),
        (alien, "another context"),
        (0, "CL_INVALID_MEM_OBJECT"),
    ] {
        // SAFETY: the handle is live or null, and no buffer comes of it.
        let wrapped: Result<Buffer<i32, Ix1>> =
            unsafe { OpenCl::wrap_buffer(&device, handle, 4, ()) };
        let error = wrapped.unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
    assert_eq!(device.sum(&[1u8, 2])?, 3);
    Ok(())
}

#[test]
fn a_queue_that_runs_out_of_order_is_refused() {
    let Some(queue) = application() else { return };
    let mode = ocl::flags::QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    // Not every driver has such queues.
    if let Ok(queue) = Queue::new(&queue.context(), queue.device(), Some(mode)) {
        assert!(
            matches!(device_on(&queue), Err(Error::Invalid(why)) if why.contains("out of order"))
        );
    }
}

#[test]
fn a_strided_array_is_packed_and_unpacked_on_the_device() -> Result<()> {
    let Some(queue) = application() else {
        return Ok(());
    };
    let device = device_on(&queue)?;
    let backend = device.backend_as::<OpenCl>().unwrap();
    let (handle, theirs) = buffer_of(&queue, &[0, 1, 2, 3, 4, 5, 6, 7]);
    let pack = |shape: &[usize], strides: &[isize]| {
        // SAFETY: each layout below stays within the eight elements.
        let packed = unsafe {
            let allocation = backend.pack(handle, 4, shape, strides)?;
            AnyBuffer::from_allocation(
                &device,
                allocation,
                ElementType::I32,
                &[shape.iter().product()],
            )?
        };
        packed.into_typed::<i32, Ix1>()?.to_vec()
    };
    assert_eq!(
        pack(&[2, 1, 2, 2], &[4, 99, 2, 1])?,
        [0, 1, 2, 3, 4, 5, 6, 7]
    );
    assert_eq!(pack(&[2, 2, 2], &[1, 2, 4])?, [0, 4, 2, 6, 1, 5, 3, 7]);
    assert_eq!(pack(&[2, 3], &[0, 3])?, [0, 3, 6, 0, 3, 6]);
    assert_eq!(
        (pack(&[], &[])?, pack(&[3, 0], &[1, 1])?),
        (vec![0], vec![])
    );
    assert!(matches!(pack(&[2, 2], &[1]), Err(Error::Invalid(_))));

    let packed: Buffer<i32, Ix2> = device.upload(&array![[-1, -2], [-3, -4]])?;
    // SAFETY: the last element is at index 5.
    unsafe {
        backend.unpack(
            packed.as_any().allocation().unwrap(),
            handle,
            4,
            &[2, 2],
            &[1, 4],
        )?
    };
    assert_eq!(contents(&theirs), [-1, -3, 2, 3, -2, -4, 6, 7]);
    Ok(())
}

#[test]
fn memory_refuses_what_passes_the_end_of_an_allocation() -> Result<()> {
    let Some(queue) = application() else {
        return Ok(());
    };
    let device = device_on(&queue)?;
    let backend = device.backend_as::<OpenCl>().unwrap();
    let memory = isokern_core::Backend::memory(backend).unwrap();
    let mut allocation = memory.allocate(4)?;
    memory.clear(&mut allocation, 4)?;
    for outcome in [
        memory.clear(&mut allocation, 5),
        memory.write(&mut allocation, 4, &[1]),
        memory.read(&allocation, usize::MAX, &mut [0]),
    ] {
        assert!(
            outcome
                .unwrap_err()
                .to_string()
                .ends_with("an allocation of 4 bytes")
        );
    }
    Ok(())
}
