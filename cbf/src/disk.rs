//! Whole files of any format, on their way from and to the disk, through gzip or bzip2.
//!
//! A read may wait for a slow disk or a pipe, so none runs on a rayon pool that the caller is not
//! already part of.

use std::borrow::{Borrow, Cow};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use bzip2::{bufread::MultiBzDecoder, write::BzEncoder};
use flate2::{bufread::MultiGzDecoder, write::GzEncoder};
use isokern_core::{Error, Result, zeroed};

use tempfile::NamedTempFile;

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

    /// Reads everything.
    fn read_all(mut self) -> Result<Vec<u8>> {
        let mut bytes = zeroed(self.size)?;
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
    // A caller in a pool has chosen its threads itself.
    if reader.size >= 2 * PIECE_BYTES
        && rayon::current_thread_index().is_none()
        && let Some(loaded) = load_in_pieces(&file, reader.size, hash)
    {
        return Ok(loaded);
    }
    // If that failed, the reader finds out why: the file may only have shrunk.
    Ok((reader.read_all()?, None))
}

#[cfg(unix)]
fn load_in_pieces(
    file: &File,
    size: usize,
    hash: Option<Hash>,
) -> Option<(Vec<u8>, Option<Prefix>)> {
    use std::os::unix::fs::FileExt;
    use std::sync::{LazyLock, Mutex};
    use std::thread;

    use isokern_host::lock;

    /// Reading from the system's cache is at least this many times as fast as hashing.
    const READ_SPEED: usize = 6;
    /// With more, starting a thread costs more than its share of a frame.
    const MOST_READERS: usize = 6;
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

    let mut bytes = zeroed(size).ok()?;
    let (start, rest) = bytes.split_at_mut(hash.map_or(0, |_| size / READ_SPEED));
    let offsets = (start.len() as u64..).step_by(PIECE_BYTES);
    let pieces = Mutex::new(rest.chunks_mut(PIECE_BYTES).zip(offsets));
    let read_on = || {
        std::iter::from_fn(|| lock(&pieces).next())
            .all(|(piece, offset)| file.read_exact_at(piece, offset).is_ok())
    };
    let (hashed, whole) = thread::scope(|scope| {
        // If the system refuses a thread, the others read its share.
        let helpers: Vec<_> = (1..MOST_READERS.min(*CORES).min(size / PIECE_BYTES))
            .map_while(|_| thread::Builder::new().spawn_scoped(scope, read_on).ok())
            .collect();
        let started = file.read_exact_at(start, 0).is_ok();
        let hashed = hash.and_then(|hash| hash(start));
        let joined = |helper: thread::ScopedJoinHandle<_>| helper.join().unwrap_or(false);
        (
            hashed,
            started && read_on() && helpers.into_iter().all(joined),
        )
    });
    whole.then_some((bytes, hashed))
}

/// Other systems cannot read at an offset without moving the file's position.
#[cfg(not(unix))]
fn load_in_pieces(_: &File, _: usize, _: Option<Hash>) -> Option<(Vec<u8>, Option<Prefix>)> {
    None
}

/// The contents of a file that is in memory: its own bytes, unless they are gzip or bzip2.
pub fn decompressed(file: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !is_packed(file) {
        return Ok(file.into());
    }
    // Past the largest limit, `unpack` gives an error and not `None`.
    Ok(unpack(file, usize::MAX)?.unwrap_or_default().into())
}

/// Whether a file that starts with these bytes is gzip or bzip2.
pub fn is_packed(start: &[u8]) -> bool {
    Packing::of(start).is_some()
}

/// Decompresses a file in memory, or gives `None` as soon as that passes `limit` bytes.
pub fn unpack(file: &[u8], limit: usize) -> Result<Option<Vec<u8>>> {
    let unnamed = Path::new("");
    let mut reader = Reader::new(file, unnamed, 0).map_err(|cause| io_error(unnamed, cause))?;
    let mut contents = Vec::new();
    reader.read_more(&mut contents, limit.saturating_add(1))?;
    Ok((contents.len() <= limit).then_some(contents))
}

/// A file that takes the place of a path only once it is whole. Dropping it leaves no trace.
///
/// A symbolic link is followed, whether or not its target exists. A file that exists must be
/// writable, and keeps its permissions. A device or a pipe cannot be replaced, so it is written to.
#[derive(Debug)]
pub struct NewFile {
    /// As the caller gave it.
    path: PathBuf,
    place: Place,
}

#[derive(Debug)]
enum Place {
    Direct(File),
    Temporary {
        file: NamedTempFile,
        target: PathBuf,
    },
}

impl NewFile {
    /// Starts a file, empty and under a hidden name beside `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let place = Place::open(path).map_err(|cause| io_error(path, cause))?;
        let path = path.to_owned();
        Ok(Self { path, place })
    }

    /// The file to write to.
    pub fn file(&mut self) -> &mut File {
        match &mut self.place {
            Place::Direct(file) => file,
            Place::Temporary { file, .. } => file.as_file_mut(),
        }
    }

    /// The hidden name, which a program that handles signals should remove before it ends.
    pub fn temporary_path(&self) -> Option<&Path> {
        match &self.place {
            Place::Direct(_) => None,
            Place::Temporary { file, .. } => Some(file.path()),
        }
    }

    /// Gives the file its name.
    pub fn finish(self) -> Result<()> {
        if let Place::Temporary { file, target } = self.place {
            (file.persist(target)).map_err(|failure| io_error(&self.path, failure.error))?;
        }
        Ok(())
    }

    /// Writes all the contents, packed if the name ends in `.gz` or `.bz2`, and waits for the disk
    /// before it [`finish`](Self::finish)es: the file may replace the only copy of a frame.
    pub fn finish_with(mut self, contents: &[u8]) -> Result<()> {
        let packing = Packing::for_name(&self.path);
        write_durably(self.file(), packing, contents)
            .map_err(|cause| io_error(&self.path, cause))?;
        self.finish()
    }
}

impl Place {
    fn open(path: &Path) -> io::Result<Self> {
        let permissions = match File::options().write(true).open(path) {
            Ok(old) => match old.metadata()? {
                metadata if metadata.is_file() => Some(metadata.permissions()),
                _ => return Ok(Self::Direct(old)),
            },
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let target = destination(path)?;
        let file = tempfile::Builder::new()
            .prefix(".isokern-")
            // Not the builder's own way to create it, which lets only the owner read.
            .make_in(target.parent().unwrap_or(&target), |path| {
                File::create_new(path)
            })?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        Ok(Self::Temporary { file, target })
    }
}

/// The file that writing to `path` makes or replaces, past links and dots. Its folder must exist.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        // A circle of links gives another error, so this ends.
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let folder = path.with_file_name(".").canonicalize()?;
            match fs::read_link(path) {
                Ok(link) => destination(&folder.join(link)),
                Err(_) => Ok(folder.join(path.file_name().ok_or(cause)?)),
            }
        }
        outcome => outcome,
    }
}

fn write_durably(mut file: &File, packing: Option<Packing>, bytes: &[u8]) -> io::Result<()> {
    match packing {
        Some(Packing::Gzip) => {
            let mut encoder = GzEncoder::new(file, flate2::Compression::default());
            encoder.write_all(bytes)?;
            encoder.finish()?;
        }
        Some(Packing::Bzip2) => {
            let mut encoder = BzEncoder::new(file, bzip2::Compression::default());
            encoder.write_all(bytes)?;
            encoder.finish()?;
        }
        None => file.write_all(bytes)?,
    }
    match file.metadata()?.is_file() {
        true => file.sync_all(),
        false => Ok(()),
    }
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
