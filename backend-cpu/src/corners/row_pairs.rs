//! The response of a `u8` image under the default filter, two rows at a time.
//!
//! Its gradients fit 16 bits, so each 32-bit lane holds one column of two rows: the upper in its low
//! half. Filtering then takes half the operations, and one instruction multiplies both rows' gradients
//! and adds the products. A box of three rows is one pair, and half of the pair above or below:
//!
//! ```text
//! gradient rows    y − 1    y      y + 1    y + 2
//!                  └─ above ─┘     └─ below ─┘
//! box of row y     ●        ●      ●
//! box of row y + 1          ●      ●        ●
//! ```

use std::array::from_fn;
use std::num::Wrapping;
use std::ops::Range;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use isokern_core::Result;
use isokern_core::corners::Filter;
use isokern_host::{Pool, Scratch, multiversioned};

use super::columns::{HeldRows, with_margins};
use super::edge::mirror;
use super::image::Image;
use super::kernels::respond;
use super::tiles::{LANES, parts};

/// The halves of a lane.
const UPPER_ROW: u32 = 0x0000_ffff;
const LOWER_ROW: u32 = 0xffff_0000;

/// Added to each difference down a column, so that one half of a lane never borrows from the other.
const BIAS: u16 = 256;

pub(super) struct RowPairs<'a> {
    pixels: HeldRows<'a, u8>,
    filter: Filter,
    /// The tile's columns, its first row, and the row that comes next.
    columns: Range<usize>,
    top: usize,
    y: usize,
    /// The smoothed and the derived columns of the latest pair.
    filtered: Scratch<u32>,
    /// `dx` and `dy` of the last even pair, and of the last odd one.
    gradients: Scratch<u32>,
    column_sums: Scratch<u32>,
}

impl<'a> RowPairs<'a> {
    /// Whether the filter is Sobel's of size 3, with a box of 3.
    pub(super) fn suits(filter: &Filter) -> bool {
        (filter.smoothing, filter.block) == ([2, 1, 0, 0], 3)
    }

    pub(super) fn new(pool: &Pool, image: Image<'a>, filter: Filter) -> Result<Self> {
        let pixels = HeldRows::new(pool, image, &filter, 4)?;
        Ok(Self {
            filter,
            columns: 0..0,
            top: 0,
            y: 0,
            filtered: pool.scratch(2 * pixels.pitch)?,
            gradients: pool.scratch(4 * pixels.pitch)?,
            column_sums: pool.scratch(3 * (LANES + pixels.pitch))?,
            pixels,
        })
    }

    pub(super) fn start(&mut self, top: usize, columns: Range<usize>) {
        self.pixels.start(&columns);
        (self.top, self.y, self.columns) = (top, top, columns);
        self.push_pair(0);
    }

    pub(super) fn next_row(&mut self, to: &mut [f32]) {
        let (pair, is_first) = (
            (self.y - self.top) / 2,
            (self.y - self.top).is_multiple_of(2),
        );
        if is_first {
            self.push_pair(pair + 1);
        }
        let [above_dx, above_dy, below_dx, below_dy] = match parts(&mut self.gradients) {
            [a, b, c, d] if pair % 2 == 0 => [a, b, c, d],
            [a, b, c, d] => [c, d, a, b],
        };
        let (above, below) = ([&*above_dx, above_dy], [&*below_dx, below_dy]);
        let (whole, other, half) = match is_first {
            true => (above, below, UPPER_ROW),
            false => (below, above, LOWER_ROW),
        };
        let [xx, xy, yy] = parts(&mut self.column_sums);
        let inside = &mut xx[LANES..][..self.pixels.covered.len().next_multiple_of(LANES)];
        sum_products(
            whole,
            other,
            half,
            inside,
            &mut xy[LANES..],
            &mut yy[LANES..],
        );
        let sums = with_margins(
            cast_slice_mut(&mut self.column_sums),
            &self.columns,
            self.pixels.image.width,
        );
        let to = &mut to[..self.columns.len().next_multiple_of(LANES)];
        respond::<Wrapping<i32>, 3>(&self.filter, sums, to);
        self.y += 1;
    }

    /// Computes the tile's gradient rows `2 × pair − 1` and `2 × pair`.
    fn push_pair(&mut self, pair: usize) {
        let (lower, height) = (self.top + 2 * pair, self.pixels.image.height);
        let mut starts = [0; 4];
        for (tap, start) in starts.iter_mut().enumerate() {
            let y = mirror(lower + tap, 2, height);
            *start = self.pixels.hold(y, y % 4, Image::read_bytes);
        }
        let (len, pitch) = (self.pixels.covered.len(), self.pixels.pitch);
        let [smoothed, derived] = parts(&mut self.filtered);
        let inside = &mut smoothed[..(len + 2).next_multiple_of(LANES)];
        filter_columns(&self.pixels.rows, &starts, inside, derived);
        let [dx, dy] = parts(&mut self.gradients[pair % 2 * 2 * pitch..][..2 * pitch]);
        let (dx, dy) = (
            &mut dx[..len.next_multiple_of(LANES)],
            &mut dy[..len.next_multiple_of(LANES)],
        );
        filter_rows(
            cast_slice(smoothed),
            cast_slice(derived),
            cast_slice_mut(dx),
            cast_slice_mut(dy),
        );
        // It is the products that mirror, and mirrored pixels turn the slope across the edge round.
        for (shift, is_outside) in [(0, lower == 0 || lower > height), (16, lower >= height)] {
            if is_outside {
                for lane in &mut *dy {
                    let negated = ((*lane >> shift) as u16).wrapping_neg();
                    *lane = *lane & !(UPPER_ROW << shift) | u32::from(negated) << shift;
                }
            }
        }
    }
}

/// Smooths and derives down the columns of the four rows that begin at `starts`.
#[multiversioned]
fn filter_columns(pixels: &[u8], starts: &[usize; 4], smoothed: &mut [u32], derived: &mut [u32]) {
    let len = smoothed.len();
    let (row, derived) = (
        |at: usize| &pixels[starts[at]..][..len],
        &mut derived[..len],
    );
    let rows = [row(0), row(1), row(2), row(3)];
    for x in 0..len {
        let pair = |upper: usize| u32::from(rows[upper][x]) | u32::from(rows[upper + 1][x]) << 16;
        smoothed[x] = pair(0) + 2 * pair(1) + pair(2);
        derived[x] = pair(2) + u32::from(BIAS) * 0x0001_0001 - pair(0);
    }
}

/// Finishes the gradients. A column is two numbers, so its neighbours are two away. Past the end of
/// a row they may be anything, and wrap.
#[multiversioned]
fn filter_rows(
    smoothed: &[Wrapping<u16>],
    derived: &[Wrapping<u16>],
    dx: &mut [Wrapping<u16>],
    dy: &mut [Wrapping<u16>],
) {
    let len = dx.len();
    let (dy, smoothed) = (&mut dy[..len], [&smoothed[..len], &smoothed[4..][..len]]);
    let derived = [&derived[..len], &derived[2..][..len], &derived[4..][..len]];
    for x in 0..len {
        dx[x] = smoothed[1][x] - smoothed[0][x];
        dy[x] = derived[0][x] + derived[1][x] + derived[1][x] + derived[2][x] - Wrapping(4 * BIAS);
    }
}

/// Adds the products of both rows of `whole`, and of the `half` of `other`.
#[multiversioned]
fn sum_products(
    whole: [&[u32]; 2],
    other: [&[u32]; 2],
    half: u32,
    xx: &mut [u32],
    xy: &mut [u32],
    yy: &mut [u32],
) {
    const N: usize = per_instruction_set! { avx512 => 16, avx2 => 8, baseline => 4 };
    // For each lane, the dot product of the pairs in `a` and `b`, plus that of `c` and `d`. Plain
    // Rust does not compile to this instruction.
    let dots = |a: [u32; N], b: [u32; N], c: [u32; N], d: [u32; N]| -> [u32; N] {
        per_instruction_set! {
            avx512 => {
                use std::arch::x86_64::{_mm512_add_epi32 as add, _mm512_madd_epi16 as dot};
                cast(add(dot(cast(a), cast(b)), dot(cast(c), cast(d))))
            },
            avx2 => {
                use std::arch::x86_64::{_mm256_add_epi32 as add, _mm256_madd_epi16 as dot};
                cast(add(dot(cast(a), cast(b)), dot(cast(c), cast(d))))
            },
            baseline => {
                let dot = wide::i16x8::dot;
                cast(dot(cast(a), cast(b)) + dot(cast(c), cast(d)))
            }
        }
    };
    let len = xx.len() / N;
    let vectors = |row| &<[u32]>::as_chunks::<N>(row).0[..len];
    let (dx, dy, other_dx, other_dy) = (
        vectors(whole[0]),
        vectors(whole[1]),
        vectors(other[0]),
        vectors(other[1]),
    );
    let (xx, xy, yy) = (
        xx.as_chunks_mut().0,
        &mut xy.as_chunks_mut().0[..len],
        &mut yy.as_chunks_mut().0[..len],
    );
    for x in 0..len {
        let one_dx = from_fn(|lane| other_dx[x][lane] & half);
        let one_dy = from_fn(|lane| other_dy[x][lane] & half);
        xx[x] = dots(dx[x], dx[x], one_dx, one_dx);
        xy[x] = dots(dx[x], dy[x], one_dx, one_dy);
        yy[x] = dots(dy[x], dy[x], one_dy, one_dy);
    }
}
