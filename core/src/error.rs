//! The one error type.

use std::{io, path::PathBuf};

use crate::Info;

/// A result whose error is isokern's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The variant gives the kind; the message names the cause with its numbers.
///
/// The device stays usable after an error. The inputs are unchanged, and an output holds
/// unspecified values.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A shape, an option or a value is wrong, whatever the device.
    #[error("{0}")]
    Invalid(String),
    /// The call is valid, but this backend does not implement it.
    #[error("{0}")]
    Unsupported(String),
    /// The host or the device cannot hold the data.
    #[error("{0}")]
    OutOfMemory(String),
    /// The device that was asked for does not exist here.
    #[error("{0}")]
    NoDevice(String),
    /// The device or its driver failed, or a kernel did not compile.
    #[error("{0}")]
    Driver(String),
    /// A stream or a file ends too early.
    #[error("{0}")]
    Truncated(String),
    /// A stream or a file contradicts itself or its checksum.
    #[error("{0}")]
    Corrupt(String),
    /// A file holds no array.
    #[error("no image: the file has no binary section (it is only a header, or was cut short)")]
    NoImage,
    /// A file uses the named compression, which isokern does not read.
    #[error("unsupported compression: {0}")]
    UnsupportedCompression(String),
    /// Reading or writing a file failed.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
}

impl Error {
    /// The error with which a backend declines `what`: an operation, a type or an option.
    ///
    /// ```
    /// use isokern_core::{DeviceKind, Error, Info};
    ///
    /// let error = Error::unsupported(&Info::new("toy", DeviceKind::Cpu), "dwt of f64");
    /// assert_eq!(error.to_string(), "toy does not support dwt of f64");
    /// ```
    pub fn unsupported(device: &Info, what: impl std::fmt::Display) -> Self {
        Self::Unsupported(format!("{} does not support {what}", device.name))
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
