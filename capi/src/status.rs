//! How a call ends: a status, and a message for the calling thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use isokern::{Error, Result};

/// What a call returns. After any but `ISOKERN_OK`, `isokern_last_error` has the message.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// The call succeeded.
    Ok = 0,
    /// A pointer, a tag, a shape, an option or a value is wrong.
    Invalid = 1,
    /// The device does not implement the call, or a file's compression is not one that is read.
    Unsupported = 2,
    /// The host or the device cannot hold the data.
    OutOfMemory = 3,
    /// The device that was asked for does not exist here.
    NoDevice = 4,
    /// The device or its driver failed.
    Driver = 5,
    /// A stream or a file ends too early, or holds no array.
    Truncated = 6,
    /// A stream or a file contradicts itself or its checksum.
    Corrupt = 7,
    /// Reading or writing a file failed.
    Io = 8,
    /// A bug in isokern.
    Internal = 9,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The message of this thread's last failed call, or "". It lasts until another fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_last_error() -> *const c_char {
    (MESSAGE.try_with(|message| message.borrow().as_ptr())).unwrap_or(c"".as_ptr())
}

/// Runs the body of a call. No panic leaves it.
pub fn call(body: impl FnOnce() -> Result<()>) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Status::Ok,
        Ok(Err(error)) => report(&error),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref().copied()).unwrap_or("a panic");
            set_message(&format!("a bug in isokern: {text}"));
            Status::Internal
        }
    }
}

/// Leaves an error's message, and returns its status.
pub fn report(error: &Error) -> Status {
    set_message(&error.to_string());
    match error {
        Error::Unsupported(_) | Error::UnsupportedCompression(_) => Status::Unsupported,
        Error::OutOfMemory(_) => Status::OutOfMemory,
        Error::NoDevice(_) => Status::NoDevice,
        Error::Driver(_) => Status::Driver,
        Error::Truncated(_) | Error::NoImage => Status::Truncated,
        Error::Corrupt(_) => Status::Corrupt,
        Error::Io { .. } => Status::Io,
        _ => Status::Invalid,
    }
}

fn set_message(text: &str) {
    // A thread that is ending has no place for it.
    let _ = MESSAGE.try_with(|message| message.replace(c_string(text)));
}

/// Text for C, which cannot hold a NUL.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Returns an [`Error::Invalid`] with a formatted message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(isokern::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
