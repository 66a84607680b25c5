//! Where a frame comes from, and its bytes on their way through the stages.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::{DerefMut, Range};
use std::path::{Path, PathBuf};

use isokern_cbf::MAX_DECOMPRESSED_BYTES;
use isokern_core::series::Frame;
use isokern_core::valid::Valid;
use isokern_core::{AnyArray, ElementType, Error, Result};
use isokern_host::{Lease, Pool, zeroed};

/// One frame of a series, or the way to get it. Paths and arrays convert to one.
pub struct FrameSource(Origin);

enum Origin {
    File(PathBuf),
    Memory(Loaded),
    Later(Box<dyn FnOnce() -> Result<FrameSource> + Send>),
}

impl FrameSource {
    /// A CBF file of one array, which may be packed with gzip or bzip2.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Origin::File(path.into()))
    }

    /// A frame's pixels, with the values that its file calls valid.
    pub fn array(pixels: AnyArray, valid: Valid) -> Self {
        Self(Origin::Memory(Loaded::Pixels(pixels, valid)))
    }

    /// A [`bitshuffle`](isokern_core::bitshuffle) chunk, with the values that its file calls valid.
    pub fn bitshuffle(
        chunk: impl AsRef<[u8]> + Send + Sync + 'static,
        element: ElementType,
        shape: &[usize],
        valid: Valid,
    ) -> Self {
        let range = 0..chunk.as_ref().len();
        Self(Origin::Memory(Loaded::Compressed(Compressed {
            bytes: Bytes::Other(Box::new(chunk)),
            range,
            frame: |bytes, element, shape| Frame::bitshuffle(bytes, element, shape),
            element,
            shape: shape.to_vec(),
            valid,
        })))
    }

    /// A frame that `read` gets when its turn is near, on a thread that may block. An error leaves
    /// the frame out.
    pub fn later(read: impl FnOnce() -> Result<Self> + Send + 'static) -> Self {
        Self(Origin::Later(Box::new(read)))
    }

    pub(super) fn path(&self) -> Option<&Path> {
        match &self.0 {
            Origin::File(path) => Some(path),
            _ => None,
        }
    }

    /// Goes as far as it must to learn how much memory the frame takes.
    pub(super) fn open(self) -> Result<Opened> {
        match self.0 {
            Origin::Memory(loaded) => Ok(Opened::Memory(loaded)),
            Origin::Later(read) => read()?.open(),
            Origin::File(path) => {
                let opened = File::open(&path).and_then(|file| Ok((file.metadata()?, file)));
                match opened {
                    Err(cause) => Err(Error::Io { path, cause }),
                    Ok((about, _)) if about.len() > MAX_DECOMPRESSED_BYTES as u64 => {
                        Err(too_large())
                    }
                    Ok((about, file)) => Ok(Opened::File(
                        path,
                        file,
                        about.is_file().then_some(about.len() as usize),
                    )),
                }
            }
        }
    }
}

macro_rules! from_paths {
    ($($path:ty),*) => {$(
        impl From<$path> for FrameSource {
            fn from(path: $path) -> Self {
                Self::file(path)
            }
        }
    )*};
}

from_paths!(PathBuf, &PathBuf, &Path, String, &String, &str);

impl From<AnyArray> for FrameSource {
    fn from(pixels: AnyArray) -> Self {
        Self::array(pixels, Valid::default())
    }
}

impl fmt::Debug for FrameSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("FrameSource")
            .field(&self.path())
            .finish()
    }
}

fn too_large() -> Error {
    Error::Invalid(format!(
        "the file has more than the {MAX_DECOMPRESSED_BYTES} bytes that a frame may have"
    ))
}

const HUGE_PAGE: usize = 2 << 20;

/// Files are read in step, so each starts this much further into its memory than the one before, as
/// far as there is room. Otherwise all would compete for the same sets of a cache.
const STAGGER: usize = 33 * 64;

type FileMemory = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// Memory to read a file into. The allocator's would start in the middle of a huge page, or be
/// cleared a small page at a time, and either takes longer than the read.
fn file_memory(bytes: usize) -> Result<FileMemory> {
    #[cfg(target_os = "linux")]
    if bytes > HUGE_PAGE
        && let Ok(pages) = memmap2::MmapMut::map_anon(bytes)
    {
        _ = pages.advise(memmap2::Advice::HugePage);
        return Ok(Box::new(pages));
    }
    Ok(Box::new(zeroed::<u8>(bytes)?))
}

/// A source whose size is known.
pub(super) enum Opened {
    Memory(Loaded),
    /// With its size, unless it is a pipe or a device.
    File(PathBuf, File, Option<usize>),
}

impl Opened {
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Memory(loaded) => loaded.size(),
            // Frames differ a little in size, and each must fit the memory of an earlier one.
            Self::File(_, _, Some(len)) => {
                let least = if *len > HUGE_PAGE { HUGE_PAGE } else { 1 };
                len.next_multiple_of((len.next_power_of_two() / 16).max(least))
            }
            Self::File(_, _, None) => MAX_DECOMPRESSED_BYTES,
        }
    }

    /// Reads a file, the frame at `index`, into memory from `pool`.
    pub(super) fn read(self, index: usize, pool: &Pool) -> Result<Loaded> {
        let room = self.size();
        let (path, mut file, len) = match self {
            Self::Memory(loaded) => return Ok(loaded),
            Self::File(path, file, len) => (path, file, len),
        };
        let failed = |cause: std::io::Error| match cause.kind() {
            std::io::ErrorKind::UnexpectedEof => {
                Error::Truncated("the file shrank while it was read".into())
            }
            _ => Error::Io { path, cause },
        };
        let bytes = if let Some(len) = len {
            let mut memory = pool.take(room, || file_memory(room))?;
            let start = index % ((room - len) / STAGGER + 1) * STAGGER;
            file.read_exact(&mut memory[start..][..len])
                .map_err(failed)?;
            Bytes::Pooled(memory, start..start + len)
        } else {
            let mut bytes = Vec::new();
            if file
                .take(room as u64 + 1)
                .read_to_end(&mut bytes)
                .map_err(failed)?
                > room
            {
                return Err(too_large());
            }
            Bytes::Other(Box::new(bytes))
        };
        Ok(Loaded::File {
            bytes,
            is_large: false,
        })
    }
}

/// A frame in memory.
pub(super) enum Loaded {
    /// A file that has yet to be checked. It `is_large` if it did not unpack within its share.
    File {
        bytes: Bytes,
        is_large: bool,
    },
    Compressed(Compressed),
    Pixels(AnyArray, Valid),
}

/// A range of some bytes, which `frame` makes a frame of.
pub(super) struct Compressed {
    pub(super) bytes: Bytes,
    pub(super) range: Range<usize>,
    pub(super) frame: for<'a> fn(&'a [u8], ElementType, &[usize]) -> Frame<'a>,
    pub(super) element: ElementType,
    pub(super) shape: Vec<usize>,
    pub(super) valid: Valid,
}

impl Loaded {
    /// The bytes of memory that it holds.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::File { bytes, .. } | Self::Compressed(Compressed { bytes, .. }) => match bytes {
                Bytes::Pooled(memory, _) => memory.len(),
                other => other.as_ref().len(),
            },
            Self::Pixels(pixels, _) => pixels.view().len() * pixels.element().size(),
        }
    }

    /// The frame, unless its file has yet to be checked.
    pub(super) fn frame(&self) -> Option<Frame<'_>> {
        match self {
            Self::File { .. } => None,
            Self::Compressed(data) => {
                let bytes = &data.bytes.as_ref()[data.range.clone()];
                Some((data.frame)(bytes, data.element, &data.shape).valid(data.valid))
            }
            Self::Pixels(pixels, valid) => Some(Frame::pixels(pixels).valid(*valid)),
        }
    }
}

pub(super) enum Bytes {
    /// A range of a block.
    Pooled(Lease<FileMemory>, Range<usize>),
    Other(Box<dyn AsRef<[u8]> + Send + Sync>),
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Pooled(memory, range) => &memory[range.clone()],
            Self::Other(bytes) => (**bytes).as_ref(),
        }
    }
}
