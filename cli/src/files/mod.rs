//! Arrays in files. The extension, in any letter case, decides the format.

pub mod npz;
pub mod picture;

mod array;
mod npy;
mod output;
mod pixels;
mod tiff;

use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::path::Path;

use ::tiff::TiffError;
use anyhow::{Context, Result, anyhow, bail, ensure};
use image::ImageError;
use isokern::cbf::{self, Header};
use isokern::ndarray::ArrayD;
use isokern::{Device, with_element};

pub use array::Array;
pub use output::{ARRAY, Output, Written, check_outputs};

use crate::convert;

/// What a file holds.
pub struct Loaded {
    /// The first array, in the file's own element type. Colour has become grey.
    pub array: Array,
    /// What a detector wrote, if anything.
    pub header: Header,
}

impl From<Array> for Loaded {
    fn from(array: Array) -> Self {
        Self {
            array,
            header: Header::default(),
        }
    }
}

/// Reads an array. The device decodes CBF files.
pub fn read(device: &Device, path: &Path) -> Result<Loaded> {
    let read: fn(BufReader<File>) -> Result<Loaded> = match extension(path).as_str() {
        _ if is_cbf(path) => return read_cbf(device, path).map_err(|error| in_file(path, error)),
        "npy" => |file| Ok(npy::open(file)?.into()),
        "png" | "jpg" | "jpeg" => |file| Ok(Array::Owned(picture::read(file)?).into()),
        "tif" | "tiff" => tiff::read,
        "npz" => |_| bail!("only `isokern densify` reads .npz; save a dense array with numpy.save"),
        _ => |_| bail!("unknown format; the extensions read are .npy, .cbf, .png, .tif and .jpg"),
    };
    open(path)
        .and_then(read)
        .map_err(explain)
        .with_context(|| name(path))
}

/// Whether a name is that of a CBF file, packed or not.
pub fn is_cbf(path: &Path) -> bool {
    matches!(
        extension(path).as_str(),
        "cbf" | "cif" | "img" | "gz" | "bz2"
    )
}

/// Reads an array of any type, if there is a path, as a mask that is non-zero where the array is.
pub fn read_mask(device: &Device, path: Option<&Path>) -> Result<Option<ArrayD<u8>>> {
    let read = |path| {
        let array = read(device, path)?.array;
        with_element!(array.element(), T => {
            convert::map(&array.view::<T>(), |value| u8::from(value != T::default()))
        })
    };
    path.map(read).transpose()
}

/// A path as the context of an error.
pub fn name(path: &Path) -> String {
    path.display().to_string()
}

fn read_cbf(device: &Device, path: &Path) -> isokern::Result<Loaded> {
    let image = cbf::read(device, path)?;
    Ok(Loaded {
        array: Array::Owned(image.data),
        header: image.header,
    })
}

/// Names the file in one of the library's errors, unless that does so itself.
pub fn in_file(path: &Path, error: isokern::Error) -> anyhow::Error {
    match error {
        isokern::Error::Io { .. } => error.into(),
        _ => anyhow::Error::new(error).context(name(path)),
    }
}

/// Rewords what the decoders put obscurely, or twice.
fn explain(error: anyhow::Error) -> anyhow::Error {
    let io: Option<&io::Error> = error.downcast_ref();
    match (io, error.downcast_ref(), error.downcast_ref()) {
        (Some(io), ..)
        | (_, Some(ImageError::IoError(io)), _)
        | (.., Some(TiffError::IoError(io)))
            if io.kind() == ErrorKind::UnexpectedEof =>
        {
            anyhow!("the file is cut short")
        }
        (.., Some(TiffError::UnsupportedError(what))) => anyhow!("{what}"),
        (.., Some(error)) => anyhow!("{error}"),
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

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}
