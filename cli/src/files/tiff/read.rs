//! Reads all the pages of a file into one array.

use std::fs::File;
use std::io::BufReader;

use anyhow::{Context, Result, ensure};
use bytemuck::cast_slice_mut;
use image::metadata::Orientation;
use isokern::cbf::Header;
use isokern::ndarray::{Array4, Axis};
use isokern::{AnyArray, Element, with_element};
use tiff::ColorType;
use tiff::decoder::Limits;
use tiff::tags::Tag;

use super::Decoder;
use super::page::Page;
use crate::files::pixels::{first_channel, to_grey, turn};
use crate::files::{Array, Loaded};

/// The bit of `NewSubfileType` that marks a thumbnail.
const REDUCED: u32 = 1;

pub fn read(file: BufReader<File>) -> Result<Loaded> {
    let mut limits = Limits::default();
    // One strip may hold a whole image, which is read into memory that `read_pages` has reserved.
    limits.intermediate_buffer_size = usize::MAX;
    let mut decoder = Decoder::new(file)?.with_limits(limits);
    // Odd metadata does not block the pixels.
    let description = (decoder.get_tag_ascii_string(Tag::ImageDescription)).unwrap_or_default();
    let orientation = (decoder.get_tag_unsigned(Tag::Orientation).ok())
        .and_then(Orientation::from_exif)
        .unwrap_or(Orientation::NoTransforms);

    let page = Page::current(&mut decoder)?;
    let indices = list_pages(&mut decoder, &page)?;
    ensure!(
        indices.len() > 1 || !describes_a_stack(&description),
        "the file holds a stack, but lists only its first page: save it as a BigTIFF, or as .npy"
    );
    let samples = with_element!(page.element, T => read_pages::<T>(&mut decoder, &page, &indices))?;
    let grey = match page.colour {
        ColorType::YCbCr(_) => first_channel(samples),
        _ => to_grey(samples),
    };
    // A Pilatus describes a TIFF in the same words as a CBF file.
    let header = Header::from_contents(&description).ok();
    Ok(Loaded {
        header: (header.filter(|header| header.detector().is_some())).unwrap_or_default(),
        ..Array::Owned(turn(grey?, orientation)).into()
    })
}

/// The indices of the pages that are not thumbnails, which must all be like the first.
fn list_pages(decoder: &mut Decoder, first: &Page) -> Result<Vec<usize>> {
    let (mut indices, mut index) = (vec![0], 0);
    while decoder.more_images() {
        decoder.next_image()?;
        index += 1;
        if decoder.find_tag_unsigned(Tag::NewSubfileType)?.unwrap_or(0) & REDUCED == 0 {
            let page = Page::current(decoder)?;
            ensure!(
                page == *first,
                "page {index} is {page}, but page 0 is {first}"
            );
            indices.push(index);
        }
    }
    Ok(indices)
}

/// Whether ImageJ or tifffile says that there are several images. Beyond 4 GiB, they list one page.
fn describes_a_stack(description: &str) -> bool {
    let several = |line: &str| line.starts_with("images=") && line != "images=1";
    (description.starts_with("ImageJ=") && description.lines().any(several))
        || description.contains(r#""truncated": true"#)
}

/// The samples, by page if there are several, and then by row, column and channel.
fn read_pages<T: Element>(
    decoder: &mut Decoder,
    page: &Page,
    indices: &[usize],
) -> Result<AnyArray> {
    let (count, height, width, channels) = (indices.len(), page.height, page.width, page.channels);
    let len = ([height, width, channels].into_iter())
        .try_fold(count, usize::checked_mul)
        .context("the pages overflow the address space")?;
    let mut samples = isokern::zeroed::<T>(len)?;
    for (&index, samples) in indices.iter().zip(samples.chunks_mut(len / count)) {
        decoder.seek_to_image(index)?;
        page.read(decoder, cast_slice_mut(samples))?;
    }
    let pages = if page.planar {
        let planes = Array4::from_shape_vec((count, channels, height, width), samples)?;
        planes.permuted_axes([0, 2, 3, 1])
    } else {
        Array4::from_shape_vec((count, height, width, channels), samples)?
    };
    Ok(match count {
        1 => pages.remove_axis(Axis(0)).into(),
        _ => pages.into(),
    })
}
