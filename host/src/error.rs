//! The one error type.

use std::{fmt::Display, io, path::PathBuf};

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
    /// An output has another element type than the result.
    #[error("{0}")]
    Mistyped(String),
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
    /// `device` is the backend's `Info`, which displays as its name.
    ///
    /// ```
    /// let error = isokern_host::Error::unsupported(&"toy", "dwt of f64");
    /// assert_eq!(error.to_string(), "toy does not support dwt of f64");
    /// ```
    pub fn unsupported(device: &impl Display, what: impl Display) -> Self {
        Self::Unsupported(format!("{device} does not support {what}"))
    }
}
