//! The transposition between elements and their bit planes.
//!
//! One byte from each of eight planes is an 8 × 8 matrix of bits, whose transpose is one byte from
//! each of eight elements. So joining planes takes two steps, and splitting takes them backwards:
//!
//! 1. Whole vectors of such matrices are transposed with shifts and masks. Row `j` then holds a
//!    byte of the elements `j`, `j + 8`, `j + 16` and so on.
//! 2. The rows are interleaved. A riffle, which interleaves two halves, halves their number.
//!
//! Detector counts are small and gaps are all ones, so most planes only repeat the one below. Then
//! only the low bytes are transposed, and they are widened with their sign.

use bytemuck::cast;
use isokern_host::multiversioned;

/// The bytes that are taken from each plane at a time: one AVX-512 vector.
const WIDTH: usize = 64;

const TILE_ELEMENTS: usize = 8 * WIDTH;

/// One byte of [`TILE_ELEMENTS`] elements, as eight rows.
type Tile = [[u8; WIDTH]; 8];

/// Turns the bit planes of a block into its elements, of `size` bytes each.
///
/// Both slices have the same length, a whole number of eight elements.
///
/// ```
/// let mut elements = [0; 8];
/// isokern_core::bitshuffle::join_planes(&[0b01, 0b11, 0, 0, 0, 0, 0, 0], 1, &mut elements);
/// assert_eq!(elements, [3, 2, 0, 0, 0, 0, 0, 0]);
/// ```
pub fn join_planes(planes: &[u8], size: usize, elements: &mut [u8]) {
    let plane = planes.len() / (8 * size);
    let repeats_from =
        |top: usize| planes[top * plane..planes.len() - plane] == planes[(top + 1) * plane..];
    let low = [1, 2, 4]
        .into_iter()
        .find(|&low| low < size && repeats_from(8 * low - 1));
    let join = match (low.unwrap_or(size), size) {
        (1, 1) => join::<1, 1>,
        (1, 2) => join::<1, 2>,
        (1, 4) => join::<1, 4>,
        (2, 2) => join::<2, 2>,
        (2, 4) => join::<2, 4>,
        (_, 4) => join::<4, 4>,
        (..=4, _) => join::<4, 8>,
        _ => join::<8, 8>,
    };
    join(planes, plane, elements);
}

/// The inverse of [`join_planes`].
pub(super) fn split_planes(elements: &[u8], size: usize, planes: &mut [u8]) {
    let split = match size {
        1 => split::<1>,
        2 => split::<2>,
        4 => split::<4>,
        _ => split::<8>,
    };
    split(elements, planes.len() / (8 * size), planes);
}

/// Joins the planes of the `LOW` low bytes, of `plane` bytes each, to elements of `SIZE` bytes.
#[multiversioned]
fn join<const LOW: usize, const SIZE: usize>(planes: &[u8], plane: usize, elements: &mut [u8]) {
    let (mut rows, mut spare) = (Tiles::<LOW>::ZERO, Tiles::<LOW>::ZERO);
    for (index, elements) in elements.chunks_mut(SIZE * TILE_ELEMENTS).enumerate() {
        for byte in 0..LOW {
            // Bytes past the end of a plane give elements that nobody keeps.
            let first = 8 * byte * plane + index * WIDTH;
            let mut tile = [[0; WIDTH]; 8];
            for (bit, row) in tile.iter_mut().enumerate() {
                let rest = &planes[first + bit * plane..];
                *row = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
            }
            for (element, row) in transpose_bits(tile).into_iter().enumerate() {
                rows.0.as_flattened_mut()[element * LOW + byte] = row;
            }
        }
        widen::<LOW, SIZE>(
            rows.riffled((8 * LOW).ilog2(), &mut spare).bytes(),
            elements,
        );
    }
}

#[multiversioned]
fn split<const SIZE: usize>(elements: &[u8], plane: usize, planes: &mut [u8]) {
    let (mut rows, mut spare) = (Tiles::<SIZE>::ZERO, Tiles::<SIZE>::ZERO);
    for (index, elements) in elements.chunks(SIZE * TILE_ELEMENTS).enumerate() {
        rows.bytes()[..elements.len()].copy_from_slice(elements);
        // A riffle rotates the bits of an index, so the rest of a full turn undoes those of `join`.
        let rows = rows.riffled(WIDTH.ilog2(), &mut spare).0.as_flattened();
        let len = elements.len() / (8 * SIZE);
        for byte in 0..SIZE {
            let first = 8 * byte * plane + index * WIDTH;
            let tile = std::array::from_fn(|element| rows[element * SIZE + byte]);
            for (bit, row) in transpose_bits(tile).iter().enumerate() {
                let to = &mut planes[first + bit * plane..][..len];
                match to.first_chunk_mut() {
                    Some(whole) => *whole = *row,
                    None => to.copy_from_slice(&row[..len]),
                }
            }
        }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; WIDTH] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

/// Transposes the 8 × 8 bits of each column, by swapping ever smaller squares across the diagonal.
#[inline(always)]
fn transpose_bits(tile: Tile) -> Tile {
    let mut words: [[u64; WIDTH / 8]; 8] = cast(tile);
    #[expect(
        clippy::needless_range_loop,
        reason = "this is the loop that vectorises"
    )]
    for column in 0..WIDTH / 8 {
        for (side, mask) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
            for upper in 0..8 {
                if upper & side == 0 {
                    let (a, b) = (words[upper][column], words[upper + side][column]);
                    let change = (a >> side ^ b) & u64::from_ne_bytes([mask; 8]);
                    words[upper][column] = a ^ change << side;
                    words[upper + side][column] = b ^ change;
                }
            }
        }
    }
    cast(words)
}

/// `N` tiles, of which no row crosses a cache line.
#[repr(align(64))]
struct Tiles<const N: usize>([Tile; N]);

impl<const N: usize> Tiles<N> {
    const ZERO: Self = Self([[[0; WIDTH]; 8]; N]);

    #[inline(always)]
    fn bytes(&mut self) -> &mut [u8] {
        self.0.as_flattened_mut().as_flattened_mut()
    }

    /// Riffles the bytes `count` times, to `spare` and back, and returns where they end up.
    #[inline(always)]
    fn riffled<'a>(&'a mut self, count: u32, spare: &'a mut Self) -> &'a mut Self {
        for _ in 0..count / 2 {
            self.riffle_to(spare);
            spare.riffle_to(self);
        }
        if count.is_multiple_of(2) {
            return self;
        }
        self.riffle_to(spare);
        spare
    }

    #[inline(always)]
    fn riffle_to(&mut self, to: &mut Self) {
        let (first, second) = self.bytes().split_at(N * TILE_ELEMENTS / 2);
        for ((pair, a), b) in to
            .bytes()
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(first)
            .zip(second)
        {
            *pair = [*a, *b];
        }
    }
}

/// Extends little-endian numbers with their sign, as many as `to` holds.
#[inline(always)]
fn widen<const LOW: usize, const SIZE: usize>(from: &[u8], to: &mut [u8]) {
    if LOW == SIZE {
        return to.copy_from_slice(&from[..to.len()]);
    }
    for (to, from) in to
        .as_chunks_mut::<SIZE>()
        .0
        .iter_mut()
        .zip(from.as_chunks::<LOW>().0)
    {
        let value = match from[..] {
            [a] => i32::from(a as i8),
            [a, b] => i16::from_le_bytes([a, b]).into(),
            _ => i32::from_le_bytes([from[0], from[1], from[2], from[3]]),
        };
        to.copy_from_slice(&i64::from(value).to_le_bytes()[..SIZE]);
    }
}
