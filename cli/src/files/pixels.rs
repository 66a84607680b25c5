//! From an image's samples to the array that it shows: grey or colour, and the right way up.

use anyhow::{Result, bail};
use image::metadata::Orientation;
use isokern::cbf::Header;
use isokern::ndarray::{ArrayD, Axis};
use isokern::{AnyArray, Element, with_array};

use super::{Array, Picture};
use crate::convert;

/// The weights of red, green and blue in ITU-R BT.601, which add up to `1 << SHIFT`. They give the
/// bits of OpenCV's `cvtColor`.
const WEIGHTS: [u32; 3] = [9798, 19235, 3735];
const SHIFT: u32 = 15;

/// What becomes of a picture's colour.
#[derive(Clone, Copy, PartialEq)]
pub enum Colour {
    Keep,
    ToGrey,
}

/// The picture of samples whose last axis is grey or RGB, and then perhaps alpha.
pub fn shown(samples: AnyArray, orientation: Orientation, colour: Colour) -> Result<Picture> {
    let rows = samples.shape().len() - 3;
    let colour = colour == Colour::Keep && samples.shape()[rows + 2] > 2;
    let pixels = if colour { samples } else { to_grey(samples)? };
    Ok(Picture {
        array: Array::Owned(turn(pixels, rows, orientation)),
        header: Header::default(),
        colour,
    })
}

/// Leaves out all but the first samples along the last axis.
pub fn keep_channels(samples: &mut AnyArray, count: usize) {
    let channel = Axis(samples.shape().len() - 1);
    with_array!(samples, samples => samples.slice_axis_inplace(channel, (..count).into()));
}

/// Reduces the last axis, which is grey or RGB and then perhaps alpha, to grey. Alpha is ignored.
fn to_grey(samples: AnyArray) -> Result<AnyArray> {
    match (samples.shape().last().copied(), samples) {
        (Some(1 | 2), samples) => first_channel(samples),
        (Some(3), AnyArray::U8(samples)) => weigh::<_, 3>(&samples, |grey| grey as u8),
        (Some(4), AnyArray::U8(samples)) => weigh::<_, 4>(&samples, |grey| grey as u8),
        (Some(3), AnyArray::U16(samples)) => weigh::<_, 3>(&samples, |grey| grey as u16),
        (Some(4), AnyArray::U16(samples)) => weigh::<_, 4>(&samples, |grey| grey as u16),
        (_, other) => bail!(
            "colour is read only as u8 or u16, and this is {}",
            other.element()
        ),
    }
}

/// Keeps the first sample along the last axis.
fn first_channel(samples: AnyArray) -> Result<AnyArray> {
    let channel = Axis(samples.shape().len() - 1);
    with_array!(samples, samples => Ok(match samples.len_of(channel) {
        1 if samples.is_standard_layout() => samples.remove_axis(channel).into(),
        _ => convert::copy(&samples.index_axis(channel, 0))?.into(),
    }))
}

fn weigh<T: Element + Into<u32>, const CHANNELS: usize>(
    samples: &ArrayD<T>,
    narrow: impl Fn(u32) -> T + Sync,
) -> Result<AnyArray> {
    let interleaved = convert::row_major(samples)?;
    let (pixels, _) = interleaved.as_chunks::<CHANNELS>();
    let greys = convert::fill(pixels.len(), &|start, block| {
        for (grey, pixel) in block.iter_mut().zip(&pixels[start..]) {
            let terms = WEIGHTS.iter().zip(pixel);
            let sum: u32 = terms.map(|(weight, &sample)| weight * sample.into()).sum();
            *grey = narrow((sum + (1 << (SHIFT - 1))) >> SHIFT);
        }
    })?;
    Ok(ArrayD::from_shape_vec(&samples.shape()[..samples.ndim() - 1], greys)?.into())
}

/// Turns and mirrors the axis `y` and the next as Exif's orientation says. Only the strides change.
fn turn(mut image: AnyArray, y: usize, orientation: Orientation) -> AnyArray {
    let x = y + 1;
    let (transposed, reversed): (_, &[usize]) = match orientation {
        Orientation::NoTransforms => (false, &[]),
        Orientation::FlipHorizontal => (false, &[x]),
        Orientation::FlipVertical => (false, &[y]),
        Orientation::Rotate180 => (false, &[y, x]),
        Orientation::Rotate90FlipH => (true, &[]),
        Orientation::Rotate90 => (true, &[x]),
        Orientation::Rotate270 => (true, &[y]),
        Orientation::Rotate270FlipH => (true, &[y, x]),
    };
    with_array!(&mut image, image => {
        if transposed {
            image.swap_axes(y, x);
        }
        reversed.iter().for_each(|&axis| image.invert_axis(Axis(axis)));
    });
    image
}
