//! Turns CBF files into frames: unpacks and parses them, and checks their MD5s together.

use std::ops::Range;

use isokern_cbf::disk::{is_packed, unpack};
use isokern_cbf::{Cbf, Section, check_md5s};
use isokern_core::series::Frame;
use isokern_core::valid::Valid;
use isokern_core::{Device, ElementType, Error, Result};

use super::source::{Bytes, Compressed, Loaded};

/// The files whose MD5s share the lanes of a vector, in the time of one.
pub(super) const GROUP: usize = 16;

/// Whether this is a gzip or bzip2 file, whose size is not known until it is unpacked.
pub(super) fn is_packed_file(frame: &Result<Loaded>) -> bool {
    matches!(frame, Ok(Loaded::File { bytes, .. }) if is_packed(bytes.as_ref()))
}

/// Unpacks a packed file, or marks it as large if it holds more than `limit` bytes.
pub(super) fn unpack_file(frame: &mut Result<Loaded>, limit: usize) {
    if let Ok(Loaded::File { bytes, is_large }) = frame {
        match unpack(bytes.as_ref(), limit) {
            Ok(Some(contents)) if is_packed(&contents) => {
                *frame = Err(Error::Invalid("the file is packed twice".into()))
            }
            Ok(Some(contents)) => *bytes = Bytes::Other(Box::new(contents)),
            Ok(None) => *is_large = true,
            Err(error) => *frame = Err(error),
        }
    }
}

/// What a file turned out to hold.
enum Found {
    /// A byte-offset stream at this place in the file.
    Stream(Range<usize>, ElementType, Vec<usize>, Valid),
    Other(Loaded),
}

/// Replaces each file that is not packed by its frame or its error.
pub(super) fn check_files(device: &Device, frames: &mut [Result<Loaded>], check_md5: bool) {
    let files = frames
        .iter()
        .enumerate()
        .filter_map(|(index, frame)| match frame {
            Ok(Loaded::File { bytes, .. }) if !is_packed_file(frame) => {
                Some((index, bytes.as_ref()))
            }
            _ => None,
        });
    let (indices, files): (Vec<_>, Vec<_>) = files.unzip();
    for (index, found) in indices.into_iter().zip(examine(device, &files, check_md5)) {
        let frame = &mut frames[index];
        *frame = found.map(|found| match (found, &mut *frame) {
            (Found::Stream(range, element, shape, valid), Ok(Loaded::File { bytes, .. })) => {
                Loaded::Compressed(Compressed {
                    bytes: std::mem::replace(bytes, Bytes::Other(Box::new([]))),
                    range,
                    frame: |bytes, element, shape| Frame::byte_offset(bytes, element, shape),
                    element,
                    shape,
                    valid,
                })
            }
            (Found::Other(frame), _) => frame,
            (Found::Stream(..), _) => unreachable!("only files were examined"),
        });
    }
}

fn examine(device: &Device, files: &[&[u8]], check_md5: bool) -> Vec<Result<Found>> {
    // The arrays borrow from their parsed files until all MD5s are known.
    let mut parsed: Vec<_> = files.iter().map(|_| None).collect();
    let mut streams = Vec::new();
    let mut found = Vec::new();
    for (index, (&bytes, place)) in files.iter().zip(&mut parsed).enumerate() {
        found.push(Cbf::from_bytes(bytes).and_then(|file| {
            let file: &Cbf<'_> = Option::insert(place, file.check_md5(check_md5));
            let array = only_array(file, bytes)?;
            let (element, valid) = (array.element(), file.header().valid_for(array.element()));
            let stream = array.byte_offset_stream();
            let Some(range) = stream.and_then(|stream| place_of(stream, bytes)) else {
                return Ok(Found::Other(Loaded::Pixels(array.read(device)?, valid)));
            };
            let shape = array.shape().to_vec();
            streams.push((index, array));
            Ok(Found::Stream(range, element, shape, valid))
        }));
    }
    let arrays: Vec<_> = streams.iter().map(|(_, array)| array).collect();
    for ((index, _), verdict) in streams.iter().zip(check_md5s(&arrays)) {
        if let Err(error) = verdict {
            found[*index] = Err(error);
        }
    }
    found
}

fn only_array<'a>(file: &'a Cbf<'_>, bytes: &[u8]) -> Result<Section<'a>> {
    let starts_as_cbf = bytes
        .iter()
        .zip(b"###CBF")
        .all(|(byte, expected)| byte == expected);
    match file.array_count() {
        // A detector that is still writing may have got no further than the header.
        0 if starts_as_cbf => Err(Error::Truncated(Error::NoImage.to_string())),
        0 | 1 => file.array(0),
        count => Err(Error::Invalid(format!(
            "the file has {count} arrays, but a frame is one"
        ))),
    }
}

/// Where `part` lies in `whole`, unless it is a copy, as decoded base64 is.
fn place_of(part: &[u8], whole: &[u8]) -> Option<Range<usize>> {
    let start = whole.element_offset(part.first()?)?;
    Some(start..start + part.len())
}
