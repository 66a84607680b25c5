//! From an image's samples to the array that it shows: grey or colour, and the right way up.

use anyhow::{Result, bail};
use bytemuck::{cast_slice, cast_slice_mut};
use image::metadata::Orientation;
use isokern::cbf::Header;
use isokern::ndarray::Axis;
use isokern::{AnyArray, Element, ElementType, Threads, with_array};

use super::array::{Array, Layout, Loaded, copy, with_bytes};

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
pub fn shown(samples: AnyArray, orientation: Orientation, colour: Colour) -> Result<Loaded> {
    let rows = samples.shape().len() - 3;
    let colour = colour == Colour::Keep && samples.shape()[rows + 2] > 2;
    let pixels = if colour { samples } else { to_grey(samples)? };
    Ok(Loaded {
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
    let channel = samples.shape().len() - 1;
    match (samples.shape()[channel], samples.element()) {
        (1, _) if samples.view().is_packed() => {
            Ok(with_array!(samples, samples => samples.remove_axis(Axis(channel)).into()))
        }
        (1 | 2, _) => copy(samples.view().index_axis(channel, 0)),
        (3, ElementType::U8) => weigh::<u8, 3>(&samples, |grey| grey as u8),
        (4, ElementType::U8) => weigh::<u8, 4>(&samples, |grey| grey as u8),
        (3, ElementType::U16) => weigh::<u16, 3>(&samples, |grey| grey as u16),
        (4, ElementType::U16) => weigh::<u16, 4>(&samples, |grey| grey as u16),
        (_, other) => bail!("colour is made grey only from u8 or u16, and this is {other}"),
    }
}

fn weigh<T: Element + Into<u32>, const CHANNELS: usize>(
    samples: &AnyArray,
    narrow: impl Fn(u32) -> T + Sync,
) -> Result<AnyArray> {
    /// The pixels of one task: enough to outweigh handing it to a thread.
    const BLOCK: usize = 1 << 16;

    let shape = &samples.shape()[..samples.shape().len() - 1];
    Layout::row_major(T::TYPE, shape).filled(|greys| {
        with_bytes(samples.view(), |interleaved| {
            let (pixels, _) = cast_slice::<_, T>(interleaved).as_chunks::<CHANNELS>();
            let blocks = cast_slice_mut(greys)
                .chunks_mut(BLOCK)
                .zip(pixels.chunks(BLOCK));
            Threads::CURRENT.for_each(blocks, |(greys, pixels)| {
                for (grey, pixel) in greys.iter_mut().zip(pixels) {
                    let terms = WEIGHTS.iter().zip(pixel);
                    let sum: u32 = terms.map(|(weight, &sample)| weight * sample.into()).sum();
                    *grey = narrow((sum + (1 << (SHIFT - 1))) >> SHIFT);
                }
            });
            Ok(())
        })
    })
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
