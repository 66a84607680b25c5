//! Bitshuffle-LZ4: the compression of Eigers and most other current detectors, in HDF5 files
//! (filter 32008) and in their live streams.
//!
//! ```
//! # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
//! let chunk = device.encode_bitshuffle(&[7u16; 1000])?;
//! assert!(chunk.len() < 100);
//!
//! let frame = device.decode_bitshuffle::<u16, _>(&chunk, (20, 50))?;
//! assert_eq!(device.sum(&frame)?, 7000);
//! # Ok::<(), isokern_core::Error>(())
//! ```
//!
//! # A chunk
//!
//! A chunk holds one frame's elements in row-major order. They are little-endian, and only their
//! size matters: 1, 2, 4 or 8 bytes.
//!
//! | Part | Bytes |
//! | --- | --- |
//! | Header | The decoded size as a big-endian `u64`, then the block size as a big-endian `u32` |
//! | Each block | Its compressed size as a big-endian `u32`, then one LZ4 block |
//! | Tail | The last 0 to 7 elements, as they are |
//!
//! The block size counts bytes, and is a multiple of 8 elements; 0 stands for 8192. The last block
//! holds the elements that are left, rounded down to a multiple of 8.
//!
//! A decoded block of n elements is bit planes of n / 8 bytes each, from bit 0 of byte 0 upwards.
//! Element i is bit i mod 8 of a plane's byte ⌊i / 8⌋.
//!
//! # An LZ4 block
//!
//! A block is a list of sequences. Each has these parts, and the last ends with the block, after
//! its literals:
//!
//! | Part | Meaning |
//! | --- | --- |
//! | Token | One byte: the number of literals in its high half, and the match's length less 4 in its low half |
//! | More literals | If that number is 15: bytes to add to it, up to and including the first that is not 255 |
//! | Literals | Bytes to append |
//! | Offset | A little-endian `u16`, from 1 to the number of bytes that the block has given so far |
//! | More length | If the token's low half is 15: bytes to add, as for literals |
//!
//! The match appends its bytes one by one, each a copy of the byte that lies `offset` before it. A
//! block is corrupt unless it has this form and gives exactly its decoded size.
//!
//! # Errors
//!
//! A chunk that ends too early is an [`Error::Truncated`](crate::Error::Truncated). A header that
//! does not suit the shape, bytes left over and a corrupt block are an
//! [`Error::Corrupt`](crate::Error::Corrupt). Every backend names the same first fault: that of
//! the framing if there is one, which is found before the frame is allocated, or else the first
//! corrupt block.
//!
//! # Encoding
//!
//! Encoding runs on the host whatever the device, with blocks of 8192 bytes. Many LZ4 blocks give
//! the same bytes, so a chunk may differ from another program's, or another version's.

mod chunk;
mod device;
mod encode;
mod job;
mod planes;

pub use chunk::Chunk;
pub use job::BitshuffleJob;
pub use planes::join_planes;
