//! CBF detector files: reading and writing.
//!
//! ```
//! # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("frame.cbf");
//! use isokern_cbf::{self as cbf, Header, WriteOptions};
//! use isokern_core::ndarray::array;
//!
//! let pixels = array![[0, 7, -1], [300, 2, -1]];
//! let header = Header::from_contents("# Detector: PILATUS 6M\n# Wavelength 0.9795 A")?;
//! cbf::write(&device, &path, &pixels, &WriteOptions::default().header(header))?;
//!
//! let image = cbf::read(&device, &path)?;
//! assert_eq!(image.data, pixels.into());
//! assert_eq!(image.header.pilatus().wavelength, Some(0.9795));
//! # Ok::<(), isokern_core::Error>(())
//! ```
//!
//! A file is CIF text, its [`Header`], in which each array is a binary [`Section`]. [`read()`] gives
//! the first array, [`read_header`] the text alone, and [`Cbf`] everything else.
//! Pixels are decoded and encoded on the device that is passed in. A checksum runs
//! meanwhile on one of its host threads.

pub mod disk;

mod cif;
mod format;
mod header;
mod layout;
mod md5;
mod mime;
mod pilatus;
mod read;
mod section;
mod write;

pub use disk::MAX_DECOMPRESSED_BYTES;
pub use header::Header;
pub use pilatus::Pilatus;
pub use read::{Cbf, Image, read, read_header};
pub use section::{Section, check_md5s};
pub use write::{WriteOptions, to_bytes, to_bytes_any, write, write_any};
