//! The byte-offset compression of CBF detector files.
//!
//! ```
//! # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
//! let bytes = device.encode_byte_offset(&[1, 2, 130, 2])?;
//! assert_eq!(bytes.to_vec()?, [0x01, 0x01, 0x80, 0x80, 0x00, 0x80, 0x80, 0xff]);
//!
//! let frame = device.decode_byte_offset::<i32, _>(&bytes, (2, 2))?;
//! assert_eq!(frame.to_vec()?, [1, 2, 130, 2]);
//! # Ok::<(), isokern_core::Error>(())
//! ```
//!
//! # Tokens
//!
//! A stream is one token for each pixel, in row-major order. A token holds a little-endian signed
//! delta. The most negative number of each width but the last is an escape to the next width:
//!
//! | Token | Bytes | Shortest for a delta |
//! | --- | --- | --- |
//! | `i8` | 1 | within ±127 |
//! | `80`, `i16` | 3 | within ±32767 |
//! | `80 00 80`, `i32` | 7 | within ±(2³¹ − 1) |
//! | `80 00 80 00 00 00 80`, `i64` | 15 | beyond |
//!
//! The bytes of a delta may be `80` too, so a token is found only from the one before it. In
//! [`Dialect::Cbflib`] there are no 15-byte tokens: `80 00 80 00 00 00 80` is the delta −2³¹.
//!
//! # Decoding
//!
//! A running value starts at 0 and never resets. Each token, shortest or not, adds its delta with
//! wrapping. The pixel is the value's low bits, read as the element type, which is any integer
//! type. For an `f32` output, that element is then rounded to the nearest `f32`, ties to even.
//!
//! The stream must hold exactly the pixels of the shape. Fewer are an
//! [`Error::Truncated`](crate::Error::Truncated), and bytes left over are an
//! [`Error::Corrupt`](crate::Error::Corrupt). Nothing else causes these two errors.
//!
//! # Encoding
//!
//! A pixel's delta is its difference from the pixel before, or from 0 for the first. For 8- and
//! 16-bit elements it is the true difference. For 32- and 64-bit elements it wraps to a signed
//! number of that width. Each delta gets its shortest token.

mod device;
mod job;
mod options;

pub(crate) use device::{check_bytes, check_room};
pub use job::{DecodeJob, Decoded, EncodeJob};
pub(crate) use options::check_integer;
pub use options::{DecodeOptions, Dialect, EncodeOptions, in_either_dialect};

/// The length in bytes of the longest token.
pub const LONGEST_TOKEN: usize = 15;
