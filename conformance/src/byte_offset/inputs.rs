//! Seeded inputs for `byte_offset`.
//!
//! ```
//! use isokern_conformance::byte_offset::inputs;
//!
//! let device = isokern_core::Device::new(isokern_conformance::Reference::new());
//! let quiet = device.encode_byte_offset(&inputs::pilatus((100, 100), 1))?;
//! let noisy = device.encode_byte_offset(&inputs::poisson((100, 100), 30_000.0, 1))?;
//! assert!(quiet.len() < 10_100 && noisy.len() > 20_000);
//! # Ok::<(), isokern_core::Error>(())
//! ```

use isokern_core::byte_offset::Dialect;
use isokern_core::{Element, with_element};
use ndarray::Array2;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::Poisson;

use super::reference::{lowest, widths, write_token};
use crate::generate::{Generator, rng};

/// The shape of a Pilatus 6M frame.
pub const PILATUS_6M: (usize, usize) = (2527, 2463);

/// A frame like a Pilatus detector's: a few counts in each pixel, −1 in the gaps between modules,
/// and a bright spot in one pixel of 20,000. Nearly all its tokens have one byte.
pub fn pilatus(shape: (usize, usize), seed: u64) -> Array2<i32> {
    const MODULE: (usize, usize) = (195, 487);
    const GAP: (usize, usize) = (17, 7);

    let mut frame = poisson(shape, 3.0, seed);
    let mut rng = rng(!seed);
    for ((y, x), pixel) in frame.indexed_iter_mut() {
        if y % (MODULE.0 + GAP.0) >= MODULE.0 || x % (MODULE.1 + GAP.1) >= MODULE.1 {
            *pixel = -1;
        } else if rng.random_ratio(1, 20_000) {
            *pixel += (1 << 20) >> rng.random_range(0..13);
        }
    }
    frame
}

/// Photon counts. With a mean of 30,000, 60 % of the tokens have three bytes, in no pattern.
///
/// # Panics
///
/// If the mean is not a positive number.
pub fn poisson(shape: (usize, usize), mean: f64, seed: u64) -> Array2<i32> {
    let counts = Poisson::new(mean).expect("the mean is positive");
    let mut rng = rng(seed);
    Array2::from_shape_simple_fn(shape, || rng.sample(counts) as i32)
}

/// A stream of `count` tokens, not all of them the shortest, whose payloads are full of escapes.
pub(crate) fn stream(count: usize, dialect: Dialect, seed: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (delta, width) in tokens(dialect, seed).take(count) {
        write_token(delta, width, &mut bytes);
    }
    bytes
}

/// Integer pixels whose deltas are like those of a [`stream`], as far as the type allows.
pub(super) fn pixels<T: Element>(shape: (usize, usize), seed: u64) -> Array2<T> {
    let deltas = tokens(Dialect::Specification, seed).map(|(delta, _)| delta);
    let pixels = integrate(deltas.take(shape.0 * shape.1));
    Array2::from_shape_vec(shape, pixels).expect("there is a delta for each pixel")
}

/// The integer pixels with the given deltas.
pub(super) fn integrate<T: Element>(deltas: impl IntoIterator<Item = i128>) -> Vec<T> {
    let mut value = 0;
    let pixel = |delta| {
        value += delta;
        with_element!(T::TYPE, I in integers => bytemuck::cast(value as I), else T::default())
    };
    deltas.into_iter().map(pixel).collect()
}

/// Deltas with their widths, in stretches that are plain, nearly plain, or mixed up to some width.
fn tokens(dialect: Dialect, seed: u64) -> impl Iterator<Item = (i128, usize)> {
    let mut rng = rng(seed);
    let stretch = move || {
        let widths = &widths(dialect)[..rng.random_range(1..=widths(dialect).len())];
        let one_in = *pick(&[1, 2, 50], &mut rng);
        let len = 1 << rng.random_range(0..12);
        Vec::from_iter((0..rng.random_range(1..=len)).map(|_| {
            let wide = rng.random_ratio(1, one_in);
            let width = if wide { *pick(widths, &mut rng) } else { 1 };
            (payload(width, dialect, &mut rng), width)
        }))
    };
    std::iter::repeat_with(stretch).flatten()
}

/// A delta that a token of some width can hold, with many `80` and `00` bytes.
fn payload(width: usize, dialect: Dialect, rng: &mut Generator) -> i128 {
    let (mut bytes, choices): ([u8; 8], [u8; 8]) = rng.random();
    for (byte, choice) in bytes.iter_mut().zip(choices) {
        *byte = *[0x80, 0x00].get(usize::from(choice % 16)).unwrap_or(byte);
    }
    let delta = i128::from(i64::from_le_bytes(bytes) >> (64 - 8 * width));
    let is_escape = delta == lowest(width) && widths(dialect).last() != Some(&width);
    delta + i128::from(is_escape)
}

fn pick<'a, T>(choices: &'a [T], rng: &mut Generator) -> &'a T {
    choices.choose(rng).expect("there are choices")
}
