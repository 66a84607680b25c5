//! Keeps corners apart, by marking the pixels that each one rules out.
//!
//! Most candidates are rejected, and with a bitmap that costs one load. Accepting one marks a disc,
//! but accepted discs overlap little, so all of them together cost a few passes over the bitmap. A
//! cell that can take no more corners is marked whole, so its candidates are rejected as cheaply.

use std::ops::Range;

use isokern_host::{Pool, Scratch};

use super::peak::try_extend;
use crate::Result;

/// The bits that one unaligned `u64` can mark, wherever in a byte they start.
const BITS_PER_STORE: usize = 56;

/// The pixels within some distance of a pixel.
pub(super) struct Disc {
    /// How far it extends to each side, by distance from the centre's row.
    extents: Vec<usize>,
}

impl Disc {
    pub(super) fn new(distance: f64, (height, width): (usize, usize)) -> Result<Self> {
        let mut extents = Vec::new();
        let rows = 0..chord(0.0, 0.0, distance * distance, height).end;
        let extent = |dy| {
            chord(0.0, dy as f64, distance * distance, width)
                .end
                .saturating_sub(1)
        };
        try_extend(&mut extents, rows.map(extent))?;
        Ok(Self { extents })
    }
}

/// The pixels at which no more corners can be accepted.
pub(super) struct Taken {
    /// One bit for each pixel, in row-major order.
    bits: Scratch<u8>,
    height: usize,
    width: usize,
}

impl Taken {
    pub(super) fn new(pool: &Pool, (height, width): (usize, usize)) -> Result<Self> {
        let mut bits = pool.scratch(height * width / 8 + size_of::<u64>())?;
        bits.fill(0);
        Ok(Self {
            bits,
            height,
            width,
        })
    }

    /// Whether the pixel at `index` is still free.
    #[inline]
    pub(super) fn is_free(&self, index: usize) -> bool {
        self.bits[index / 8] >> (index % 8) & 1 == 0
    }

    /// Marks a disc around the pixel at `index`.
    pub(super) fn mark_disc(&mut self, index: usize, disc: &Disc) {
        let (y, x, reach) = (index / self.width, index % self.width, disc.extents.len());
        for row in (y + 1).saturating_sub(reach)..(y + reach).min(self.height) {
            let extent = disc.extents[row.abs_diff(y)];
            self.mark(
                row,
                x.saturating_sub(extent)..(x + extent + 1).min(self.width),
            );
        }
    }

    /// Marks a rectangle, which is not empty.
    pub(super) fn mark_rectangle(&mut self, rows: Range<usize>, columns: Range<usize>) {
        for row in rows {
            let (first, end) = (
                row * self.width + columns.start,
                row * self.width + columns.end,
            );
            let (head, tail) = (u8::MAX << (first % 8), u8::MAX >> (7 - (end - 1) % 8));
            match &mut self.bits[first / 8..end.div_ceil(8)] {
                [] => {}
                [only] => *only |= head & tail,
                [first, whole @ .., last] => {
                    whole.fill(u8::MAX);
                    (*first, *last) = (*first | head, *last | tail);
                }
            }
        }
    }

    #[inline]
    fn mark(&mut self, row: usize, columns: Range<usize>) {
        let (mut first, end) = (
            row * self.width + columns.start,
            row * self.width + columns.end,
        );
        while first < end {
            let bits = ((1_u64 << (end - first).min(BITS_PER_STORE)) - 1) << (first % 8);
            let bytes = (self.bits[first / 8..].first_chunk_mut()).expect("the bitmap is padded");
            *bytes = (u64::from_le_bytes(*bytes) | bits).to_le_bytes();
            first += BITS_PER_STORE;
        }
    }
}

/// Clears the pixels of one frame's mask that are closer than `distance` to an `[x, y]` point.
///
/// Testing eight pixels at a time costs a third as much as finding the ends of each short row.
pub(super) fn mask_out(mask: &mut [u8], width: usize, points: &[[f32; 2]], distance: f64) {
    let (height, square) = (mask.len() / width, distance * distance);
    let squared =
        |at: usize, centre: f64| (at as i64 as f64 - centre) * (at as i64 as f64 - centre);
    for [x, y] in points.iter().map(|point| point.map(f64::from)) {
        let rows = chord(y, 0.0, square, height);
        for left in chord(x, 0.0, square, width).step_by(8) {
            let across: [f64; 8] = std::array::from_fn(|column| squared(left + column, x));
            for row in rows.clone() {
                let kept = across.map(|across| {
                    if across + squared(row, y) >= square {
                        u8::MAX
                    } else {
                        0
                    }
                });
                let pixels = &mut mask[row * width..][left..width];
                match pixels.first_chunk_mut() {
                    Some(eight) => {
                        *eight =
                            (u64::from_ne_bytes(*eight) & u64::from_ne_bytes(kept)).to_ne_bytes()
                    }
                    None => pixels
                        .iter_mut()
                        .zip(kept)
                        .for_each(|(pixel, kept)| *pixel &= kept),
                }
            }
        }
    }
}

/// The positions in `0..len` where a line crosses a disc whose centre is at `centre` along the line
/// and `offset` from it, and whose radius is the root of `square`.
fn chord(centre: f64, offset: f64, square: f64, len: usize) -> Range<usize> {
    let outside =
        |at: usize| (at as f64 - centre) * (at as f64 - centre) + offset * offset >= square;
    // The root only estimates the ends, generously. The definition settles them.
    let half = (square - offset * offset).max(0.0).sqrt();
    let mut end = ((centre + half + 2.0) as usize).min(len);
    let mut start = ((centre - half) as usize).min(end);
    while start < end && outside(start) {
        start += 1;
    }
    while start < end && outside(end - 1) {
        end -= 1;
    }
    start..end
}
