//! Colour to grey, with the bits of OpenCV's `cvtColor`.

use anyhow::{Result, bail};
use isokern::ndarray::{ArrayD, Axis, Zip};
use isokern::{AnyArray, Element, with_array};

/// The weights of red, green and blue in ITU-R BT.601, which add up to `1 << SHIFT`.
const WEIGHTS: [u32; 3] = [9798, 19235, 3735];
const SHIFT: u32 = 15;

/// The last axis of an image's samples: grey or RGB, and then perhaps alpha.
const CHANNEL: Axis = Axis(2);

/// Reduces samples of shape `[height, width, channels]` to one a pixel. Alpha is ignored.
pub fn to_grey(samples: AnyArray) -> Result<AnyArray> {
    Ok(match (samples.shape()[CHANNEL.index()], samples) {
        (1, samples) => with_array!(samples, samples => samples.remove_axis(CHANNEL).into()),
        (2, samples) => {
            with_array!(samples, samples => samples.index_axis(CHANNEL, 0).to_owned().into())
        }
        (_, AnyArray::U8(samples)) => weigh(&samples, |grey| grey as u8),
        (_, AnyArray::U16(samples)) => weigh(&samples, |grey| grey as u16),
        (_, other) => bail!(
            "colour is read only as u8 or u16, and this is {}",
            other.element()
        ),
    })
}

fn weigh<T: Element + Into<u32>>(samples: &ArrayD<T>, narrow: impl Fn(u32) -> T) -> AnyArray {
    let [red, green, blue] = [0, 1, 2].map(|channel| samples.index_axis(CHANNEL, channel));
    let grey = Zip::from(red)
        .and(green)
        .and(blue)
        .map_collect(|&red, &green, &blue| {
            let sum =
                WEIGHTS[0] * red.into() + WEIGHTS[1] * green.into() + WEIGHTS[2] * blue.into();
            narrow((sum + (1 << (SHIFT - 1))) >> SHIFT)
        });
    grey.into()
}
