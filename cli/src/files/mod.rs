//! Arrays in files. A file's first bytes decide how it is read, and its name how it is written.

pub mod npz;
pub mod picture;

mod array;
mod bytes;
mod interrupt;
mod npy;
mod output;
mod pixels;
mod tiff;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use isokern::cbf::{self, Cbf, Header};
use isokern::ndarray::ArrayD;
use isokern::{AnyArray, Conversion, Device, ElementType};

pub use array::{Array, Loaded};
pub use output::{ARRAY, Output, Written, check_outputs};

use bytes::Bytes;
use pixels::Colour;

/// Reads an array, and makes a colour picture grey. The device decodes CBF files.
pub fn read(device: &Device, path: &Path) -> Result<Loaded> {
    read_as(device, path, Colour::ToGrey)
}

/// Like [`read`], but a colour picture keeps its channels.
pub fn read_colour(device: &Device, path: &Path) -> Result<Loaded> {
    read_as(device, path, Colour::Keep)
}

/// Like [`read`], and refuses a CBF file that has more arrays.
pub fn read_whole(device: &Device, path: &Path) -> Result<Loaded> {
    let (format, bytes) = load(path).with_context(|| name(path))?;
    if format == Format::Cbf {
        let count = Cbf::from_bytes(&bytes).map_or(0, |file| file.array_count());
        ensure!(
            count <= 1,
            "{} has {count} arrays, and one is written: extract it with `isokern decode --array N`",
            name(path)
        );
    }
    decode(device, format, bytes, Colour::ToGrey).with_context(|| name(path))
}

fn read_as(device: &Device, path: &Path, colour: Colour) -> Result<Loaded> {
    if is_cbf(path) {
        // This call hashes the file while it reads it.
        let image = cbf::read(device, path).map_err(|error| in_file(path, error))?;
        return Ok(Loaded::grey(Array::Owned(image.data), image.header));
    }
    load(path)
        .and_then(|(format, bytes)| decode(device, format, bytes, colour))
        .with_context(|| name(path))
}

fn decode(device: &Device, format: Format, bytes: Bytes, colour: Colour) -> Result<Loaded> {
    let mut file = match format {
        Format::Cbf => {
            let file = Cbf::from_bytes(&bytes)?;
            let array = Array::Owned(file.array(0)?.read(device)?);
            Loaded::grey(array, file.header().clone())
        }
        Format::Npy => Loaded::grey(npy::open(bytes)?, Header::default()),
        Format::Png => picture::read_png(&bytes, colour)?,
        Format::Jpeg => picture::read_jpeg(&bytes, colour)?,
        Format::Tiff => tiff::read(bytes, colour)?,
        Format::Zip => {
            bail!("only `isokern densify` reads .npz; save a dense array with numpy.save")
        }
        Format::Packed => bail!("the file is packed twice: unpack it first"),
    };
    file.header = file.header.with_element(file.array.element());
    Ok(file)
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Cbf,
    Npy,
    Png,
    Jpeg,
    Tiff,
    Zip,
    /// gzip or bzip2.
    Packed,
}

const HDF5: &str = "isokern does not parse HDF5: in Python, where h5py does that, use \
    `isokern.stack(path)` or `isokern.read_frames(path)`";

impl Format {
    /// Enough bytes to tell the formats apart.
    const SIGNATURE_BYTES: u64 = 8;

    /// The format of a file that starts with these bytes.
    fn of(start: &[u8], path: &Path) -> Result<Self> {
        Ok(match (start, inner_extension(path).as_str()) {
            ([], _) => bail!("the file is empty"),
            ([0x93, b'N', b'U', b'M', ..], _) => Self::Npy,
            ([0x89, b'P', b'N', b'G', ..], _) => Self::Png,
            ([0xff, 0xd8, ..], _) => Self::Jpeg,
            ([b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..], _) => Self::Tiff,
            ([b'P', b'K', ..], _) => Self::Zip,
            _ if cbf::disk::is_packed(start) => Self::Packed,
            ([0x89, b'H', b'D', b'F', ..], _) | (_, "h5" | "hdf5" | "nxs") => bail!("{HDF5}"),
            ([b'#', b'#', b'#', ..], _) | (_, "cbf" | "cif" | "img") => Self::Cbf,
            (_, known @ ("npy" | "npz" | "png" | "jpg" | "jpeg" | "tif" | "tiff")) => {
                bail!("not a valid .{known} file")
            }
            // The first line of a CBF file is optional.
            _ if is_packed(path) => Self::Cbf,
            _ => bail!("unknown format; those read are .npy, CBF, PNG, TIFF and JPEG"),
        })
    }
}

/// A file's format and its contents, unpacked. It is opened once, so it may be a pipe.
fn load(path: &Path) -> Result<(Format, Bytes)> {
    // Asked first, because Windows answers an attempt to open a folder with "Access denied".
    ensure!(!path.is_dir(), "this is a folder, not a file");
    let file = File::open(path)?;
    let mut start = Vec::new();
    ((&file).take(Format::SIGNATURE_BYTES)).read_to_end(&mut start)?;
    let format = Format::of(&start, path)?;
    let bytes = Bytes::of(file, start)?;
    if format != Format::Packed {
        return Ok((format, bytes));
    }
    let contents = cbf::disk::decompressed(&bytes)?.into_owned();
    Ok((Format::of(&contents, path)?, Bytes::Read(contents)))
}

/// Whether a name is that of a CBF file, packed or not.
pub fn is_cbf(path: &Path) -> bool {
    matches!(inner_extension(path).as_str(), "cbf" | "cif" | "img")
}

/// Reads an array of any type, if there is a path, as a mask that is non-zero where the array is.
pub fn read_mask(device: &Device, path: Option<&Path>) -> Result<Option<ArrayD<u8>>> {
    let read = |path| {
        let array = read(device, path)?.array;
        match array::converted(array.any(), ElementType::U8, Conversion::NonZero)? {
            AnyArray::U8(mask) => Ok(mask),
            _ => unreachable!("the type is the one asked for"),
        }
    };
    path.map(read).transpose()
}

/// A path as the context of an error.
pub fn name(path: &Path) -> String {
    path.display().to_string()
}

/// Names the file in one of the library's errors, unless that does so itself.
pub fn in_file(path: &Path, error: isokern::Error) -> anyhow::Error {
    match error {
        isokern::Error::Io { .. } => error.into(),
        _ => anyhow::Error::new(error).context(name(path)),
    }
}

/// The extension, in lower case.
fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

fn is_packed(path: &Path) -> bool {
    matches!(extension(path).as_str(), "gz" | "bz2")
}

/// The extension before any `.gz` or `.bz2`.
pub fn inner_extension(path: &Path) -> String {
    match is_packed(path) {
        true => extension(&path.with_extension("")),
        false => extension(path),
    }
}
