//! Reads all the pages of a file into one array.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use image::metadata::Orientation;
use tiff::tags::Tag;
use tiff_reader::source::TiffSource;
use tiff_reader::{Ifd, OpenOptions, TiffError, TiffFile};

use super::header;
use super::page::{Page, Samples};
use crate::files::array::{Layout, Loaded};
use crate::files::bytes::Bytes;
use crate::files::pixels::{Colour, keep_channels, shown};

/// The bits of `NewSubfileType` that mark a thumbnail and a transparency mask.
const NOT_A_PAGE: u32 = 1 | 4;

pub fn read(bytes: Bytes, colour: Colour) -> Result<Loaded> {
    read_pages(bytes, colour).map_err(|error| match error.downcast_ref() {
        Some(TiffError::Truncated { .. } | TiffError::OffsetOutOfBounds { .. }) => {
            anyhow!("the file is cut short")
        }
        // The decoders repeat an error's cause in its message.
        _ => anyhow!("{error}"),
    })
}

fn read_pages(bytes: Bytes, colour: Colour) -> Result<Loaded> {
    // Each block is read once, and an allocation that fails is an error.
    let mut options = OpenOptions {
        block_cache_bytes: 0,
        decode_output_bytes: usize::MAX,
        ..OpenOptions::default()
    };
    options.parse_budgets.max_ifds = usize::MAX;
    let file = TiffFile::from_source_with_options(Arc::new(bytes), options)?;
    let first = file.ifd(0)?;
    let description = header::text(first, Tag::ImageDescription);
    let form = |page| Page::of(page, description.starts_with("ImageJ="), colour);

    let (page, mut indices) = (form(first)?, vec![0]);
    ensure!(page.height > 0 && page.width > 0, "the first page is empty");
    for (index, other) in file.ifds().iter().enumerate().skip(1) {
        if number(other, Tag::NewSubfileType) & NOT_A_PAGE == 0 {
            let other = form(other)?;
            ensure!(
                other == page,
                "page {index} is {other}, but page 0 is {page}"
            );
            indices.push(index);
        }
    }
    ensure!(
        indices.len() > 1 || !describes_a_stack(description),
        "the file holds a stack, but lists only its first page: save it as a BigTIFF, or as .npy"
    );

    let shape = [indices.len(), page.height, page.width, page.channels];
    let layout = Layout::row_major(page.element, &shape[usize::from(indices.len() == 1)..]);
    let mut samples = layout.filled(|bytes| {
        let pages = bytes.chunks_mut(bytes.len() / indices.len());
        (indices.iter().zip(pages)).try_for_each(|(&index, bytes)| page.read(&file, index, bytes))
    })?;
    let shown_channels = match (page.samples, first.extra_samples()?.first()) {
        (Samples::Luma, _) => 1,
        (_, Some(tiff_reader::ExtraSample::Unspecified)) => page.channels.min(3),
        _ => page.channels.min(4),
    };
    keep_channels(&mut samples, shown_channels);

    let orientation = (number(first, Tag::Orientation).try_into().ok())
        .and_then(Orientation::from_exif)
        .unwrap_or(Orientation::NoTransforms);
    Ok(Loaded {
        header: header::from_tags(first),
        ..shown(samples, orientation, colour)?
    })
}

/// A tag's number, or 0.
fn number(page: &Ifd, tag: Tag) -> u32 {
    let value = page.tag(tag.to_u16()).and_then(|tag| tag.value.as_u32());
    value.unwrap_or(0)
}

/// Whether ImageJ or tifffile says that there are several images. Beyond 4 GiB, they list one page.
fn describes_a_stack(description: &str) -> bool {
    let several = |line: &str| line.starts_with("images=") && line != "images=1";
    (description.starts_with("ImageJ=") && description.lines().any(several))
        || description.contains(r#""truncated": true"#)
}

impl TiffSource for Bytes {
    fn len(&self) -> u64 {
        self[..].len() as u64
    }

    fn read_exact_at(&self, offset: u64, len: usize) -> Result<Vec<u8>, TiffError> {
        let rest = usize::try_from(offset).ok().and_then(|at| self.get(at..));
        let part = rest.and_then(|rest| rest.get(..len));
        part.map(<[u8]>::to_vec)
            .ok_or(TiffError::OffsetOutOfBounds {
                offset,
                length: len as u64,
                data_len: TiffSource::len(self),
            })
    }

    fn as_slice(&self) -> Option<&[u8]> {
        Some(self)
    }
}
