//! Arrays in files. The extension, in any letter case, decides the format.

pub mod npz;

mod colour;
mod npy;
mod output;
mod picture;
mod tiff;

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::Path;

use ::tiff::TiffError;
use anyhow::{Context, Result, anyhow, bail, ensure};
use image::ImageError;
use isokern::cbf::Cbf;
use isokern::ndarray::ArrayD;
use isokern::{AnyArray, Device, Element, with_array};

pub use output::{ARRAY, Output, Written, check_outputs};

/// What a file holds.
pub struct Loaded {
    /// In the file's own element type, and of any strides. Colour has become grey.
    pub array: AnyArray,
    /// The lowest value that is a measurement, if the file names a detector with gaps.
    pub min_valid: Option<i64>,
}

/// Reads an array. The device decodes CBF files.
pub fn read(device: &Device, path: &Path) -> Result<Loaded> {
    let read: fn(BufReader<File>) -> Result<AnyArray> = match extension(path).as_str() {
        _ if is_cbf(path) => return read_cbf(device, path),
        "npy" => |mut file| npy::read(&mut file),
        "png" | "jpg" | "jpeg" => picture::read,
        "tif" | "tiff" => tiff::read,
        "npz" => |_| bail!("not a dense array; `isokern densify` expands a sparse .npz"),
        _ => |_| bail!("unknown format; the extensions read are .npy, .cbf, .png, .tif and .jpg"),
    };
    let array = open(path)
        .and_then(read)
        .map_err(explain)
        .with_context(|| name(path))?;
    Ok(Loaded {
        array,
        min_valid: None,
    })
}

/// Whether a name is that of a CBF file, packed or not.
pub fn is_cbf(path: &Path) -> bool {
    matches!(
        extension(path).as_str(),
        "cbf" | "cif" | "img" | "gz" | "bz2"
    )
}

/// Reads an array of any type as a mask, which is non-zero where the array is.
pub fn read_mask(device: &Device, path: &Path) -> Result<ArrayD<u8>> {
    fn non_zero<T: Element>(array: &ArrayD<T>) -> ArrayD<u8> {
        array.mapv(|value| u8::from(value != T::default()))
    }
    Ok(match read(device, path)?.array {
        AnyArray::U8(mask) => mask,
        other => with_array!(&other, array => non_zero(array)),
    })
}

/// A path as the context of an error.
pub fn name(path: &Path) -> String {
    path.display().to_string()
}

fn read_cbf(device: &Device, path: &Path) -> Result<Loaded> {
    let decode = || {
        let file = Cbf::open(path)?;
        let array = file.array(0)?.read(device)?;
        Ok(Loaded {
            array,
            min_valid: file.header().min_valid(),
        })
    };
    decode().map_err(|error| in_file(path, error))
}

/// Names the file in one of the library's errors, unless that does so itself.
pub fn in_file(path: &Path, error: isokern::Error) -> anyhow::Error {
    match error {
        isokern::Error::Io { .. } => error.into(),
        _ => anyhow::Error::new(error).context(name(path)),
    }
}

/// Rewords what the image decoders put obscurely, or twice.
fn explain(error: anyhow::Error) -> anyhow::Error {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ImageError::IoError(io)), _) | (_, Some(TiffError::IoError(io)))
            if io.kind() == ErrorKind::UnexpectedEof =>
        {
            anyhow!("the file is cut short")
        }
        (_, Some(error)) => anyhow!("{error}"),
        _ => error,
    }
}

fn open(path: &Path) -> Result<BufReader<File>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    ensure!(!metadata.is_dir(), "this is a folder, not a file");
    ensure!(
        !metadata.is_file() || metadata.len() > 0,
        "the file is empty"
    );
    Ok(BufReader::new(file))
}

/// An array's elements in row-major order, copied only if they are not.
fn row_major<T: Element>(array: &ArrayD<T>) -> Cow<'_, [T]> {
    array
        .as_slice()
        .map_or_else(|| array.iter().copied().collect(), Cow::Borrowed)
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}
