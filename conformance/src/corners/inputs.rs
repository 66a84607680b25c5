//! Seeded inputs for `corners`.

use ndarray::{Array2, s};
use rand::RngExt;

use crate::generate;

/// The pixels for each rectangle of a [`scene`].
const PIXELS_PER_RECTANGLE: usize = 1500;

/// A stand-in for a photograph: overlapping rectangles of many sizes and greys, under slight noise.
///
/// ```
/// let image = isokern_conformance::corners::inputs::scene((480, 640), 1);
/// assert_eq!(image.dim(), (480, 640));
/// ```
pub fn scene((height, width): (usize, usize), seed: u64) -> Array2<u8> {
    let mut rng = generate::rng(seed);
    let mut image = Array2::from_elem((height, width), 128);
    for _ in 0..image.len().div_ceil(PIXELS_PER_RECTANGLE) {
        let mut span = |len: usize| {
            let start = rng.random_range(0..len);
            start..len.min(start + rng.random_range(3..80))
        };
        let (rows, columns) = (span(height), span(width));
        image
            .slice_mut(s![rows, columns])
            .fill(rng.random_range(0..248));
    }
    image.mapv_into(|grey| grey + rng.random_range(0..8))
}

/// Uniform noise, in which about one pixel in fifteen is a candidate.
pub fn noise(shape: (usize, usize), seed: u64) -> Array2<u8> {
    generate::random(shape, seed)
}

/// Black and white squares of the given side, whose corners tie exactly. With a side of 2, nearly
/// every pixel is a candidate.
pub fn chessboard(shape: (usize, usize), square: usize) -> Array2<u8> {
    Array2::from_shape_fn(shape, |(y, x)| {
        if (y / square + x / square).is_multiple_of(2) {
            0
        } else {
            255
        }
    })
}
