//! A file's bytes on their way from and to the disk, through gzip or bzip2 where it has them.

use std::borrow::{Borrow, Cow};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;

use bzip2::{bufread::MultiBzDecoder, write::BzEncoder};
use flate2::{bufread::MultiGzDecoder, write::GzEncoder};
use isokern_core::{Error, Result, zeroed};

use crate::md5::Prefix;

/// The most bytes that a gzip or bzip2 file may expand to, or a pipe may deliver: 512 MiB.
pub const MAX_DECOMPRESSED_BYTES: usize = 512 << 20;

/// What one thread reads of a file: long enough to pay for waking it, and for a disk to seek.
const PIECE_BYTES: usize = 1 << 20;

/// Reads the contents of a file, decompressed.
pub(crate) struct Reader<'a> {
    stream: Box<dyn Read + 'a>,
    path: &'a Path,
    /// The size of the file, unless it is compressed or has none.
    size: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self> {
        let open = || Self::of_file(File::open(path)?, path);
        open().map_err(|cause| io_error(path, cause))
    }

    fn of_file(file: impl Borrow<File> + Read + 'a, path: &'a Path) -> io::Result<Self> {
        let size = usize::try_from(file.borrow().metadata()?.len()).unwrap_or(usize::MAX);
        Self::new(BufReader::new(file), path, size)
    }

    fn new(mut source: impl BufRead + 'a, path: &'a Path, size: usize) -> io::Result<Self> {
        let (stream, size): (Box<dyn Read>, _) = match Packing::of(source.fill_buf()?) {
            Some(Packing::Gzip) => (Box::new(MultiGzDecoder::new(source)), 0),
            Some(Packing::Bzip2) => (Box::new(MultiBzDecoder::new(source)), 0),
            None => (Box::new(source), size),
        };
        Ok(Self { stream, path, size })
    }

    /// Reads everything into the memory of `bytes`.
    pub(crate) fn read_all(mut self, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        if bytes.capacity() < self.size {
            // The slack lets the next, slightly larger frame of a series fit too.
            bytes = zeroed(self.size.saturating_add(self.size / 8))?;
        }
        bytes.clear();
        self.read_more(&mut bytes, usize::MAX)?;
        Ok(bytes)
    }

    /// Appends up to `count` more bytes, and returns how many there were.
    pub(crate) fn read_more(&mut self, bytes: &mut Vec<u8>, count: usize) -> Result<usize> {
        let limit = self.size.max(MAX_DECOMPRESSED_BYTES);
        let count = count.min((limit - bytes.len()).saturating_add(1));
        let read = (&mut self.stream).take(count as u64).read_to_end(bytes);
        if bytes.len() > limit {
            return Err(Error::Invalid(format!(
                "the file expands to more than the limit of {limit} bytes: if it is a real one, decompress it first"
            )));
        }
        read.map_err(|cause| self.explain(cause))
    }

    fn explain(&self, cause: io::Error) -> Error {
        match cause.kind() {
            _ if cause.raw_os_error().is_some() => io_error(self.path, cause),
            ErrorKind::OutOfMemory => Error::OutOfMemory("the file does not fit in memory".into()),
            ErrorKind::UnexpectedEof => {
                Error::Truncated("the file is cut short: its compressed stream has no end".into())
            }
            _ => Error::Corrupt(format!("the file does not decompress: {cause}")),
        }
    }
}

/// Hashes what it can of the start of a file.
type Hash = fn(&[u8]) -> Option<Prefix>;

/// The contents of a file. Threads share a large one, and one of them runs `hash` meanwhile.
pub(crate) fn load(path: &Path, hash: Option<Hash>) -> Result<(Vec<u8>, Option<Prefix>)> {
    let failed = |cause| io_error(path, cause);
    let file = File::open(path).map_err(failed)?;
    let reader = Reader::of_file(&file, path).map_err(failed)?;
    if reader.size >= 2 * PIECE_BYTES
        && let Some(loaded) = load_in_pieces(&file, reader.size, hash)
    {
        return Ok(loaded);
    }
    // If that failed, the reader finds out why: the file may only have shrunk.
    Ok((reader.read_all(Vec::new())?, None))
}

#[cfg(unix)]
fn load_in_pieces(
    file: &File,
    size: usize,
    hash: Option<Hash>,
) -> Option<(Vec<u8>, Option<Prefix>)> {
    use rayon::prelude::*;
    use std::os::unix::fs::FileExt;

    /// Reading from the system's cache is at least this many times as fast as hashing.
    const READ_SPEED: usize = 6;

    let mut start = zeroed(hash.map_or(0, |_| size / READ_SPEED)).ok()?;
    file.read_exact_at(&mut start, 0).ok()?;
    let read_on = || {
        let mut bytes = zeroed(size).ok()?;
        let (known, rest) = bytes.split_at_mut(start.len());
        known.copy_from_slice(&start);
        (rest.par_chunks_mut(PIECE_BYTES).enumerate()).try_for_each(|(index, piece)| {
            file.read_exact_at(piece, (start.len() + index * PIECE_BYTES) as u64)
                .ok()
        })?;
        Some(bytes)
    };
    let (hashed, bytes) = rayon::join(|| hash?(&start), read_on);
    Some((bytes?, hashed))
}

/// Other systems cannot read at an offset without moving the file's position.
#[cfg(not(unix))]
fn load_in_pieces(_: &File, _: usize, _: Option<Hash>) -> Option<(Vec<u8>, Option<Prefix>)> {
    None
}

/// The contents of a file that is already in memory.
pub(crate) fn decompressed(file: &[u8]) -> Result<Cow<'_, [u8]>> {
    if Packing::of(file).is_none() {
        return Ok(file.into());
    }
    let unnamed = Path::new("");
    let reader = Reader::new(file, unnamed, 0).map_err(|cause| io_error(unnamed, cause))?;
    reader.read_all(Vec::new()).map(Cow::from)
}

/// Replaces a file with some bytes, compressed if its extension asks for that.
pub(crate) fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_file(path, |file| {
        match Packing::for_name(path) {
            Some(Packing::Gzip) => {
                let mut encoder = GzEncoder::new(&*file, flate2::Compression::default());
                encoder.write_all(bytes)?;
                encoder.finish()?;
            }
            Some(Packing::Bzip2) => {
                let mut encoder = BzEncoder::new(&*file, bzip2::Compression::default());
                encoder.write_all(bytes)?;
                encoder.finish()?;
            }
            None => file.write_all(bytes)?,
        }
        // The new file may replace the only copy of a frame, so it must outlive a power cut.
        match file.metadata()?.is_file() {
            true => file.sync_all(),
            false => Ok(()),
        }
    })
}

/// Has `write` fill a new file, which takes the place of `path` only once it is whole.
///
/// A symbolic link is followed. A file that exists must be writable, and keeps its permissions. A
/// device or a pipe cannot be replaced, so it is written to.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let replace = || {
        let permissions = match File::options().write(true).open(path) {
            Ok(mut old) => match old.metadata()? {
                metadata if metadata.is_file() => Some(metadata.permissions()),
                _ => return write(&mut old),
            },
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let mut new = tempfile::Builder::new()
            .prefix(".isokern-")
            // Not the builder's own way to create it, which lets only the owner read.
            .make_in(target.parent().unwrap_or(&target), |path| {
                File::create_new(path)
            })?;
        if let Some(permissions) = permissions {
            new.as_file().set_permissions(permissions)?;
        }
        write(new.as_file_mut())?;
        new.persist(&target)?;
        Ok(())
    };
    replace().map_err(|cause| io_error(path, cause))
}

enum Packing {
    Gzip,
    Bzip2,
}

impl Packing {
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    fn for_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" => Some(Self::Gzip),
            "bz2" => Some(Self::Bzip2),
            _ => None,
        }
    }
}

fn io_error(path: &Path, cause: io::Error) -> Error {
    let path = path.to_owned();
    Error::Io { path, cause }
}
