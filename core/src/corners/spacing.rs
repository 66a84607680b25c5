//! Keeps corners apart, by marking the pixels that each one rules out.
//!
//! Most candidates are rejected, and with a bitmap that costs one load. Accepting one marks a disc,
//! but accepted discs overlap little, so all of them together cost a few passes over the bitmap.

use std::ops::Range;

use isokern_host::{Pool, Scratch, multiversioned};

use super::peak::{Peak, try_extend};
use crate::Result;

/// The bits that one unaligned `u64` can mark, wherever in a byte they start.
const BITS_PER_STORE: usize = 56;

/// The rows of a disc whose ends are found at a time: a few vectors.
const CHORDS: usize = 12;

/// The pixels within some distance of a pixel.
pub(super) struct Disc {
    /// How far it extends to each side, by distance from the centre's row.
    extents: Vec<usize>,
    /// The bits of each row from the top, if one store can mark them, and otherwise nothing.
    rows: Vec<u64>,
}

impl Disc {
    pub(super) fn new(distance: f64, (height, width): (usize, usize)) -> Result<Self> {
        // Up to a distance of 1 a pixel rules out only itself, and no chord is then empty.
        let (distance, mut extents) = (distance.max(1.0), Vec::new());
        let rows = 0..chord(0.0, 0.0, distance * distance, height).end;
        let extent = |dy| {
            chord(0.0, dy as f64, distance * distance, width)
                .end
                .saturating_sub(1)
        };
        try_extend(&mut extents, rows.map(extent))?;
        let mut rows = Vec::new();
        if let [widest, ..] = extents[..]
            && 2 * widest < BITS_PER_STORE
        {
            let bits = |dy: usize| ((2_u64 << (2 * extents[dy])) - 1) << (widest - extents[dy]);
            let middle = extents.len() - 1;
            try_extend(
                &mut rows,
                (0..2 * middle + 1).map(|row| bits(row.abs_diff(middle))),
            )?;
        }
        Ok(Self { extents, rows })
    }
}

/// The pixels at which no more corners can be accepted.
pub(super) struct BlockedPixels {
    /// One bit for each pixel, in row-major order.
    bits: Scratch<u8>,
    height: usize,
    width: usize,
}

impl BlockedPixels {
    pub(super) fn new(pool: &Pool, (height, width): (usize, usize)) -> Result<Self> {
        let mut bits = pool.scratch(height * width / 8 + size_of::<u64>())?;
        bits.fill(0);
        Ok(Self {
            bits,
            height,
            width,
        })
    }

    /// Tells whether the pixel at an index is still free.
    #[inline(always)]
    pub(super) fn is_free(&self) -> impl Fn(usize) -> bool {
        let bits = &*self.bits;
        move |index| bits[index / 8] >> (index % 8) & 1 == 0
    }

    /// Marks a disc around the pixel at `index`.
    pub(super) fn mark_disc(&mut self, index: usize, disc: &Disc) {
        let Peak { x, y, .. } = Peak::at(index, self.width, ());
        let (y, x, reach) = (y as usize, x as usize, disc.extents.len());
        let rows = (y + 1).saturating_sub(reach)..(y + reach).min(self.height);
        if !disc.rows.is_empty() && x >= disc.extents[0] && x + disc.extents[0] < self.width {
            let (bitmap, width) = (&mut *self.bits, self.width);
            let mut first = rows.start * width + x - disc.extents[0];
            for &bits in &disc.rows[rows.start + reach - 1 - y..][..rows.len()] {
                set(bitmap, first, bits);
                first += width;
            }
            return;
        }
        for row in rows {
            let extent = disc.extents[row.abs_diff(y)];
            self.mark(
                row,
                x.saturating_sub(extent)..(x + extent + 1).min(self.width),
            );
        }
    }

    #[inline]
    fn mark(&mut self, row: usize, columns: Range<usize>) {
        let (mut first, end) = (
            row * self.width + columns.start,
            row * self.width + columns.end,
        );
        while first < end {
            set(
                &mut self.bits,
                first,
                (1 << (end - first).min(BITS_PER_STORE)) - 1,
            );
            first += BITS_PER_STORE;
        }
    }
}

/// Sets up to [`BITS_PER_STORE`] bits, from bit `first` on.
#[inline(always)]
fn set(bitmap: &mut [u8], first: usize, bits: u64) {
    let bytes = (bitmap[first / 8..].first_chunk_mut()).expect("the bitmap is padded");
    *bytes = (u64::from_le_bytes(*bytes) | bits << (first % 8)).to_le_bytes();
}

/// Clears the pixels of one frame's mask that are closer than `distance` to an `[x, y]` point.
#[multiversioned]
pub(super) fn mask_out(mask: &mut [u8], width: usize, points: &[[f32; 2]], distance: f64) {
    /// The longest chord that is cleared without a branch on its length.
    const SHORT: usize = 32;
    static KEPT: [[u8; SHORT]; 2] = [[0; SHORT], [u8::MAX; SHORT]];

    let (height, square) = (mask.len() / width, distance * distance);
    for [x, y] in points.iter().map(|point| point.map(f64::from)) {
        let rows = chord(y, 0.0, square, height);
        for top in rows.clone().step_by(CHORDS) {
            let [starts, ends] = chords([x, y], top, square, width);
            for (row, (start, end)) in (top..rows.end).zip(starts.into_iter().zip(ends)) {
                let columns = match start <= end {
                    true => start as usize..end as usize,
                    false => chord(x, row as f64 - y, square, width),
                };
                let pixels = &mut mask[row * width + columns.start..];
                match pixels.first_chunk_mut::<SHORT>() {
                    Some(pixels) if columns.len() <= SHORT => {
                        let kept = &KEPT.as_flattened()[SHORT - columns.len()..][..SHORT];
                        *pixels = std::array::from_fn(|at| pixels[at] & kept[at]);
                    }
                    _ => pixels[..columns.len()].fill(0),
                }
            }
        }
    }
}

/// The starts and the ends of the [`chord`]s of some rows from `top`, found side by side from the
/// root. Where the definition disagrees with that, which is rare, the start is past the end.
#[inline(always)]
fn chords([x, y]: [f64; 2], top: usize, square: f64, width: usize) -> [[u64; CHORDS]; 2] {
    /// Added to a whole number, this leaves it in the low bits, which vectorises where `as` does not.
    const SHIFT: f64 = (1u64 << 52) as f64;

    let (top, width, mut ends) = (top as f64, width as f64, [[0; CHORDS]; 2]);
    let column = |at: f64| {
        let at = if at > 0.0 { at } else { 0.0 };
        (if at < width { at } else { width } + SHIFT).to_bits() - SHIFT.to_bits()
    };
    let [starts, stops] = &mut ends;
    for (row, (start, end)) in starts.iter_mut().zip(stops).enumerate() {
        let offset = top + f64::from(row as u8) - y;
        let inside = |at: f64| (at - x) * (at - x) + offset * offset < square;
        let half = (square - offset * offset).sqrt();
        let (before, after) = ((x - half).floor(), (x + half).ceil());
        let is_right =
            !inside(before) & !inside(after) & inside(before + 1.0) & inside(after - 1.0);
        *start = if is_right {
            column(before + 1.0)
        } else {
            u64::MAX
        };
        *end = column(after);
    }
    ends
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
