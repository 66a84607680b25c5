//! The response of a `u8` image under the default filter, two rows at a time, where it can matter.
//!
//! Its gradients fit 16 bits, and one instruction multiplies those of two neighbouring columns and
//! adds the products. That makes sums over squares of 2 × 2 gradients cheap. Four squares cover the
//! boxes of the 2 × 2 pixels in their middle:
//!
//! ```text
//!  ○ ○ │ ○ ○     gradient row y − 1 ┐ above
//!  ○ ● │ ● ○                  y     ┘
//! ─────┼─────
//!  ○ ● │ ● ○                  y + 1 ┐ below
//!  ○ ○ │ ○ ○                  y + 2 ┘
//! ```
//!
//! The minimum eigenvalue is at most the sum of `dx²`, and at most that of `dy²`. Where either is
//! below the threshold, as in flat parts and along level or upright edges, the response is skipped.

use std::num::Wrapping;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut, from_bytes_mut};
use isokern_core::Result;
use isokern_core::corners::Filter;
use isokern_host::{Pool, Scratch, multiversioned, stream};

use super::columns::HeldRows;
use super::edge::mirror;
use super::image::Image;
use super::kernels::respond;
use super::spans::{ResponseRow, Responses, SPAN, SPANS, all_spans};
use super::vectors::vector_instructions;

/// The columns of the widest vector.
const WIDEST: usize = 2 * SPAN;

/// The columns in a row of scratch: those of a tile, and a vector that may run past them.
const PITCH: usize = SPANS * SPAN + WIDEST;

/// Up to this sum, rounding cannot lift a minimum eigenvalue above it: A + C and A − C are
/// exact in `f32`, and the root of a square rounds back to its magnitude.
const LARGEST_BOUND: f32 = (1 << 22) as f32;

/// The pixels of a [`Batch`]. More would push the rows out of L1.
const BATCH: usize = 256;

type Row = [i16; PITCH];

/// Two rows of gradients, from the column before the tile's first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Gradients {
    dx: [Row; 2],
    dy: [Row; 2],
}

/// What is kept from one pair of rows to the next.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Rows {
    /// The two smoothed and the two derived rows, on their way to the gradients.
    filtered: [Row; 4],
    /// The latest two pairs.
    gradients: [Gradients; 2],
    /// The sums of `dx²` and of `dy²` over each square of the latest.
    squares: [[i32; PITCH / 2]; 2],
    batch: Batch,
}

/// The boxes of some spans, side by side, so that their square roots are one plain loop.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Batch {
    sums: [[i32; BATCH]; 3],
    responses: [f32; BATCH],
}

pub(super) struct RowPairs<'a> {
    pixels: HeldRows<'a, u8>,
    filter: Filter,
    /// The row that comes next.
    y: usize,
    /// For each span, the largest sum of squares that leaves the response at or below its floor.
    bounds: [i32; SPANS],
    /// Whether there are floors, and the bounds hold for the filter.
    is_bounded: bool,
    rows: Scratch<u32>,
    /// Which pair of gradients is the lower.
    below: usize,
}

impl<'a> RowPairs<'a> {
    /// Whether the filter is Sobel's of size 3, with a box of 3.
    pub(super) fn suits(filter: &Filter) -> bool {
        (filter.smoothing, filter.block) == ([2, 1, 0, 0], 3)
    }

    pub(super) fn new(pool: &Pool, image: Image<'a>, filter: Filter) -> Result<Self> {
        Ok(Self {
            pixels: HeldRows::new(pool, image, 2, 0, 4)?,
            filter,
            y: 0,
            bounds: [0; SPANS],
            is_bounded: false,
            rows: pool.scratch(size_of::<Rows>() / size_of::<u32>())?,
            below: 0,
        })
    }

    /// Computes the gradient rows `lower − 1` and `lower`, in place of the older pair. Returns the
    /// spans in which the responses between the two pairs may be above the bounds.
    fn push_pair(&mut self, lower: usize, is_bounded: bool) -> u64 {
        let Image { height, width, .. } = self.pixels.image;
        let mut starts = [0; 4];
        for (tap, start) in starts.iter_mut().enumerate() {
            let y = mirror(lower + tap, 2, height);
            *start = self.pixels.hold(y, y % 4, Image::read_bytes);
        }
        self.below ^= 1;
        let rows: &mut Rows = from_bytes_mut(cast_slice_mut(&mut self.rows));
        let (columns, to) = (&self.pixels.covered, &mut rows.gradients[self.below]);
        let len = columns.len();
        filter_columns(&self.pixels.rows, &starts, len, &mut rows.filtered);
        let bounds = is_bounded.then_some(&self.bounds);
        let spans = filter_rows(&rows.filtered, len, to, &mut rows.squares, bounds);
        // It is the products that mirror, and mirrored pixels turn the slope across the edge round.
        for (at, is_outside) in [(0, columns.start == 0), (len + 1, columns.end == width)] {
            for dx in to.dx.iter_mut().filter(|_| is_outside) {
                dx[at] = -dx[at];
            }
        }
        let are_outside = [lower == 0 || lower > height, lower >= height];
        for (dy, is_outside) in to.dy.iter_mut().zip(are_outside) {
            if is_outside {
                dy[..len + 2].iter_mut().for_each(|dy| *dy = -*dy);
            }
        }
        spans
    }
}

impl Responses for RowPairs<'_> {
    fn start(&mut self, top: usize, columns: Range<usize>) {
        self.pixels.start(&columns);
        self.y = top;
        self.push_pair(top, true);
    }

    fn set_floors(&mut self, floors: &[f32; SPANS]) {
        // The last step allows for the rounding of the quotient.
        for (bound, floor) in self.bounds.iter_mut().zip(floors) {
            *bound = ((floor / self.filter.scale).min(LARGEST_BOUND) as i32 - 1).max(0);
        }
        self.is_bounded = self.filter.harris.is_none();
    }

    fn next_rows(&mut self, to: &mut [ResponseRow; 2]) -> u64 {
        self.y += 2;
        let all = all_spans(self.pixels.covered.len());
        let wanted = all & self.push_pair(self.y, self.is_bounded);
        let Rows {
            gradients, batch, ..
        } = from_bytes_mut(cast_slice_mut(&mut self.rows));
        let pairs = [&gradients[self.below ^ 1], &gradients[self.below]];
        all & respond_in(&self.filter, pairs, wanted, batch, to)
    }
}

#[inline(always)]
fn load<T: Copy, const N: usize>(row: &[T], at: usize) -> [T; N] {
    *row[at..].first_chunk().expect("rows are padded")
}

/// Smooths and derives down the four rows of pixels that begin at `starts`, for a tile of `len` columns.
#[multiversioned]
fn filter_columns(pixels: &[u8], starts: &[usize; 4], len: usize, filtered: &mut [Row; 4]) {
    vector_instructions!(N: add_16, subtract_16);
    for vector in 0..(len + 4).div_ceil(2 * N).min(PITCH / (2 * N)) {
        let (x, mut rows) = (vector * 2 * N, [[0; 2 * N]; 4]);
        for (row, start) in rows.iter_mut().zip(starts) {
            stream::map(row, &load::<_, { 2 * N }>(pixels, start + x), i16::from);
        }
        for row in 0..2 {
            let smoothed = add_16(
                add_16(rows[row], rows[row + 1]),
                add_16(rows[row + 1], rows[row + 2]),
            );
            filtered[row][x..][..2 * N].copy_from_slice(&smoothed);
            filtered[2 + row][x..][..2 * N].copy_from_slice(&subtract_16(rows[row + 2], rows[row]));
        }
    }
}

/// Finishes the gradients. Given `bounds`, it replaces the `squares` with theirs, and returns the spans
/// in which both sums over some four squares are above the bound. Otherwise it returns every span.
#[multiversioned]
fn filter_rows(
    filtered: &[Row; 4],
    len: usize,
    to: &mut Gradients,
    squares: &mut [[i32; PITCH / 2]; 2],
    bounds: Option<&[i32; SPANS]>,
) -> u64 {
    vector_instructions!(N: add_16, subtract_16, add_32, min_32, dot, shifted, above);
    // From the right, so that each vector of squares has its neighbour.
    let (mut spans, mut later) = (0, [[0; N]; 2]);
    for vector in (0..(len + 2).div_ceil(2 * N).min(SPANS * SPAN / (2 * N))).rev() {
        let (x, mut gradients) = (vector * 2 * N, [[[0; 2 * N]; 2]; 2]);
        for row in 0..2 {
            let (smoothed, derived) = (&filtered[row][x..], &filtered[2 + row][x..]);
            let dx = subtract_16(load(smoothed, 2), load(smoothed, 0));
            let middle = load(derived, 1);
            let dy = add_16(
                add_16(load(derived, 0), middle),
                add_16(middle, load(derived, 2)),
            );
            to.dx[row][x..][..2 * N].copy_from_slice(&dx);
            to.dy[row][x..][..2 * N].copy_from_slice(&dy);
            (gradients[0][row], gradients[1][row]) = (dx, dy);
        }
        let Some(bounds) = bounds else { continue };
        let mut sums = [[0; N]; 2];
        for axis in 0..2 {
            let [upper, lower] = gradients[axis];
            let new = add_32(dot(upper, upper), dot(lower, lower));
            let both = add_32(load(&squares[axis], x / 2), new);
            squares[axis][x / 2..][..N].copy_from_slice(&new);
            (sums[axis], later[axis]) = (add_32(both, shifted(both, later[axis])), both);
        }
        for part in (0..2 * N / SPAN).rev() {
            let lanes = above(min_32(sums[0], sums[1]), bounds[x / SPAN + part]);
            spans = spans << 1 | u64::from((lanes >> (part * SPAN / 2)) as u8 != 0);
        }
    }
    bounds.map_or(u64::MAX, |_| spans)
}

/// Writes the responses in the `wanted` spans, and returns those that it wrote, which may be more.
#[multiversioned]
fn respond_in(
    filter: &Filter,
    [above, below]: [&Gradients; 2],
    mut wanted: u64,
    Batch { sums, responses }: &mut Batch,
    to: &mut [ResponseRow; 2],
) -> u64 {
    vector_instructions!(N: and_16, add_32, dot, interleaved);
    // A lane has an even and an odd pixel. Both boxes take their two columns, which are at shift 1.
    // Each takes one more: the first of the two at shift 0, or the second of those at shift 2.
    const KEPT: [[i16; 2]; 3] = [[-1, 0], [-1, -1], [0, -1]];
    let dx = [&above.dx[0], &above.dx[1], &below.dx[0], &below.dx[1]];
    let dy = [&above.dy[0], &above.dy[1], &below.dy[0], &below.dy[1]];
    let mut written = 0;
    while wanted != 0 {
        let (mut spans, mut count) = ([0; BATCH / (4 * N)], 0);
        while wanted != 0 && count < spans.len() {
            let span = (wanted.trailing_zeros() as usize).min(SPANS - 1);
            written |= ((1 << (2 * N / SPAN)) - 1) << span;
            wanted &= !written;
            // The sums of one product, for the even and the odd pixels of each row.
            macro_rules! sum_boxes {
                ($product:literal, $a:ident, $b:ident) => {
                    let mut columns = [[[0; N]; 2]; 3];
                    for shift in 0..3 {
                        let (x, mut rows) = (span * SPAN + shift, [[0; N]; 4]);
                        for row in 0..4 {
                            let kept = and_16(load($a[row], x), cast([KEPT[shift]; N]));
                            rows[row] = dot(kept, load($b[row], x));
                        }
                        let shared = add_32(rows[1], rows[2]);
                        columns[shift] = [add_32(shared, rows[0]), add_32(shared, rows[3])];
                    }
                    let to = &mut sums[$product].as_chunks_mut::<N>().0[4 * count..];
                    for row in 0..2 {
                        to[2 * row] = add_32(columns[0][row], columns[1][row]);
                        to[2 * row + 1] = add_32(columns[1][row], columns[2][row]);
                    }
                };
            }
            sum_boxes!(0, dx, dx);
            sum_boxes!(1, dx, dy);
            sum_boxes!(2, dy, dy);
            spans[count] = span;
            count += 1;
        }
        let [xx, xy, yy] = &*sums;
        let responses = &mut responses[..4 * N * count];
        respond::<Wrapping<i32>, 1>(
            filter,
            [cast_slice(xx), cast_slice(xy), cast_slice(yy)],
            responses,
        );
        for (span, halves) in spans
            .into_iter()
            .zip(responses.as_chunks::<N>().0.as_chunks::<4>().0)
        {
            for row in 0..2 {
                let both = interleaved(halves[2 * row], halves[2 * row + 1]);
                to[row].columns_mut()[span * SPAN..][..2 * N].copy_from_slice(&both);
            }
        }
    }
    written
}
