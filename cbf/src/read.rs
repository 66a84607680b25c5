//! Opening a file.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use isokern_core::{AnyArray, Device, Error, Result, zeroed};

use crate::disk::{self, Reader};
use crate::layout::{self, Extent};
use crate::md5::Prefix;
use crate::mime::Fields;
use crate::{Header, Section, format};

/// An array with the header of its file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// The pixels, of the file's own type.
    pub data: AnyArray,
    /// The file's text.
    pub header: Header,
}

/// Reads the first array of a file, and checks its MD5. [`Cbf`] offers the other choices.
///
/// Hashing starts while the file is still being read, and goes on while it is decoded.
pub fn read(device: &Device, path: impl AsRef<Path>) -> Result<Image> {
    let hash = |start: &[u8]| layout::leading_data(start).map(Prefix::of);
    let (bytes, hashed) = disk::load(path.as_ref(), Some(hash))?;
    let file = Cbf::parse(bytes.into())?;
    let mut array = file.array(0)?;
    array.hashed = hashed.unwrap_or(Prefix::EMPTY);
    let data = array.read(device)?;
    let header = file.header;
    Ok(Image { data, header })
}

/// Reads the text before a file's first array, and stops there.
///
/// ```no_run
/// let header = isokern_cbf::read_header("frame_0001.cbf.gz")?;
/// println!("{:?} s", header.pilatus().exposure_time);
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub fn read_header(path: impl AsRef<Path>) -> Result<Header> {
    /// More than most headers have.
    const FIRST_BYTES: usize = 8 << 10;

    let mut reader = Reader::open(path.as_ref())?;
    let mut start = Vec::new();
    loop {
        let count = start.len().max(FIRST_BYTES);
        let at_end = reader.read_more(&mut start, count)? == 0;
        match layout::leading_text(&start) {
            Some((header, Some(fields))) => return Ok(describing(header, &fields)),
            Some((header, None)) if at_end => return Ok(header),
            None if at_end => return Ok(layout::split(&start)?.0),
            _ => {}
        }
    }
}

/// The header with the type of a section's pixels, unless that is one that cannot be read.
fn describing(header: Header, fields: &Fields) -> Header {
    let element = format::element(fields, &header).ok();
    header.with_element(element)
}

/// A CBF file in memory, with its arrays located but not decoded.
///
/// Opening a file that is cut short is an [`Error::Truncated`]. A gzip or bzip2 file is
/// decompressed, whatever its name, up to [`MAX_DECOMPRESSED_BYTES`](crate::MAX_DECOMPRESSED_BYTES).
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// # let bytes = isokern_cbf::to_bytes(&device, &[4u16, 5, 6], &Default::default())?;
/// let file = isokern_cbf::Cbf::from_bytes(&bytes)?.check_md5(false);
/// let frame = file.array(0)?.decode::<u16>(&device)?;
/// assert_eq!(frame.shape(), [1, 3]);
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub struct Cbf<'a> {
    bytes: Cow<'a, [u8]>,
    header: Header,
    sections: Vec<Extent>,
    check_md5: bool,
}

impl<'a> Cbf<'a> {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(disk::load(path.as_ref(), None)?.0.into())
    }

    /// Borrows the bytes of a file.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::parse(disk::decompressed(bytes)?)
    }

    fn parse(bytes: Cow<'a, [u8]>) -> Result<Self> {
        let (mut header, sections) = layout::split(&bytes)?;
        if let Some(first) = sections.first() {
            header = describing(header, &first.fields);
        }
        Ok(Self {
            bytes,
            header,
            sections,
            check_md5: true,
        })
    }

    /// Sets whether decoding an array checks the MD5 that the file gives for it, as it does by default.
    pub fn check_md5(self, check_md5: bool) -> Self {
        Self { check_md5, ..self }
    }

    /// The file with a copy of any bytes that it borrows.
    pub fn into_owned(self) -> Result<Cbf<'static>> {
        let bytes = match self.bytes {
            Cow::Owned(bytes) => bytes,
            Cow::Borrowed(bytes) => {
                let mut copy = zeroed(bytes.len())?;
                copy.copy_from_slice(bytes);
                copy
            }
        };
        Ok(Cbf {
            bytes: bytes.into(),
            header: self.header,
            sections: self.sections,
            check_md5: self.check_md5,
        })
    }

    /// The file's text.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The number of arrays, which may be 0.
    pub fn array_count(&self) -> usize {
        self.sections.len()
    }

    /// The array at `index`, counted from 0, ready to decode.
    ///
    /// The errors are [`Error::NoImage`], [`Error::UnsupportedCompression`], and [`Error::Corrupt`]
    /// for a shape that does not suit the number of bytes.
    pub fn array(&self, index: usize) -> Result<Section<'_>> {
        match self.array_count() {
            0 => Err(Error::NoImage),
            count if index >= count => Err(Error::Invalid(format!(
                "there is no array {index}: the file has {count}, counted from 0"
            ))),
            _ => {
                let Extent { fields, data, .. } = &self.sections[index];
                let format = format::Format::new(fields, &self.header, index)?;
                Section::new(format, fields, &self.bytes[data.clone()], self.check_md5)
            }
        }
    }
}

impl fmt::Debug for Cbf<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Cbf"))
            .field("header", &self.header)
            .field("sections", &self.sections)
            .finish_non_exhaustive()
    }
}
