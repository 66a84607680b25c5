//! Devices, and moving arrays to and from them.

use std::ffi::{CString, c_char};

use crate::argument::{List, Out, Text, required};
use crate::status::{Status, c_string, call};
use crate::tensor::{Buffer, Dtype, Tensor, copy, input, shape_of};

/// Where calls compute. Threads may share one.
pub struct Device {
    device: isokern::Device,
    name: CString,
}

/// The device of a call.
pub fn on(device: Option<&Device>) -> isokern::Result<&isokern::Device> {
    Ok(&required(device, "device")?.device)
}

/// The library's version, such as "0.2.0".
#[unsafe(no_mangle)]
pub extern "C" fn isokern_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Opens "cpu", "auto", "opencl", "opencl:N", "cuda" or "cuda:N".
#[unsafe(no_mangle)]
pub extern "C" fn isokern_device_open(name: Text, device: Out<*mut Device>) -> Status {
    call(|| {
        device.give("device", || {
            Ok(Device::new(isokern::open(required(name.get()?, "name")?)?))
        })
    })
}

/// Opens a CPU device with threads of its own, which end when it and its buffers are freed. With 1,
/// each call computes on its caller alone.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_device_open_cpu(threads: usize, device: Out<*mut Device>) -> Status {
    let open = || {
        Ok(Device::new(isokern::Device::new(
            isokern::Cpu::with_threads(threads)?,
        )))
    };
    call(|| device.give("device", open))
}

impl Device {
    fn new(device: isokern::Device) -> Self {
        let name = c_string(&device.info().name);
        Self { device, name }
    }
}

/// The name of the device's hardware, which lasts as long as the device.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_device_name(device: Option<&Device>) -> *const c_char {
    device.map_or(c"".as_ptr(), |device| device.name.as_ptr())
}

/// Frees the memory that the device keeps for later calls.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_device_release_scratch(device: Option<&Device>) -> Status {
    call(|| on(device).map(isokern::Device::release_scratch))
}

/// Frees a device. Its buffers stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_device_free(device: Option<Box<Device>>) {
    free(device);
}

/// Drops an object. A failure there has nobody to tell.
pub fn free<T>(object: T) {
    call(|| {
        drop(object);
        Ok(())
    });
}

/// Copies an array to the device, so that later calls need not.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_upload(
    device: Option<&Device>,
    array: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        result.give("result", || {
            on(device)?
                .upload_any(input(array, "array")?)
                .map(Buffer::new)
        })
    })
}

/// Makes a buffer of zeros on the device.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_zeros(
    device: Option<&Device>,
    dtype: Dtype,
    ndim: i32,
    shape: List<i64>,
    result: Out<*mut Buffer>,
) -> Status {
    let zeros = || on(device)?.zeros_any(dtype.element()?, &shape_of(ndim, shape)?);
    call(|| result.give("result", || zeros().map(Buffer::new)))
}

/// Copies between arrays of one type and shape, wherever each of them lies.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_copy(from: Option<&Tensor>, to: Option<&Tensor>) -> Status {
    call(|| copy(input(from, "from")?, required(to, "to")?.target(&[from])?))
}

/// The buffer as an input or an output, for as long as it lives. If its `device.device_type` is
/// `ISOKERN_HOST`, `data` points to the elements in row-major order. Otherwise use `isokern_copy`.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_buffer_tensor(buffer: Option<&Buffer>) -> Option<&Tensor> {
    buffer.map(|buffer| &buffer.tensor)
}

/// Frees a buffer. Its device keeps the memory for later calls.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_buffer_free(buffer: Option<Box<Buffer>>) {
    free(buffer);
}
