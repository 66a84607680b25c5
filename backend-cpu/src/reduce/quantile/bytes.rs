//! Sorts lanes of small integers, such as photon counts, as bytes: four times as many fit a vector.
//!
//! Clamping keeps the order of a lane's elements. So wherever a sorted byte was not clamped it is the
//! right element, however large the lane's peaks are.
//!
//! ```text
//! lane      3  90000  1  gap  2        the median of four is between 2 and 3
//! bytes     3  254    1  255  2
//! sorted    1  2      3  254  255
//! ```

use isokern_core::reduce::{Counted, Number};
use isokern_core::with_element;
use isokern_host::multiversioned;

use super::network::{LANES, Network, Row};
use crate::reduce::ordinal::{SmallInteger, Word};
use crate::reduce::strips::{PIECE, Rows};

/// How many lanes are sorted together.
pub(super) const BYTE_LANES: usize = 4 * LANES;

/// The byte of every large element.
const CLAMPED: u8 = u8::MAX - 1;

/// The byte of an element that does not count.
const LEFT_OUT: u8 = u8::MAX;

/// Detectors mark bad pixels with a few negative numbers, so the bytes start this far below zero.
const BELOW_ZERO: u64 = 8;

pub(super) type ByteRow = Row<u8, BYTE_LANES>;

/// How the elements of a job become bytes.
#[derive(Clone, Copy)]
pub(super) struct Bytes {
    valid: [u32; 2],
    /// The ordinal of byte 0, and its value.
    origin: u32,
    least: f64,
    load: fn(Rows<'_>, [u32; 2], u32, &mut [ByteRow]) -> Option<()>,
}

impl Bytes {
    /// Returns `None` unless the elements are integers of up to 32 bits.
    pub(super) fn of(counted: Counted<'_>) -> Option<Self> {
        let (element, valid) = (counted.input.element(), counted.ordinals());
        let zero = Number::Integer(0).ordinal(element);
        let origin = zero.saturating_sub(BELOW_ZERO).max(valid[0]);
        Some(Self {
            load: with_element!(element, T in [U8, I8, U16, I16, U32, I32] => load::<T>, else return None),
            valid: valid.map(Word::of),
            origin: Word::of(origin),
            least: Number::from_ordinal(origin, element).to_f64(),
        })
    }

    /// Sorts up to [`BYTE_LANES`] lanes into `sorted`, and returns how many count in each, unless the
    /// lanes are too few.
    pub(super) fn sort(
        &self,
        network: &Network,
        lanes: Rows<'_>,
        sorted: &mut [ByteRow],
    ) -> Option<[u32; BYTE_LANES]> {
        (self.load)(lanes, self.valid, self.origin, sorted)?;
        network.sort(sorted);
        Some(count(sorted, lanes.width))
    }

    /// Writes the values of some bytes, and returns whether none of them was clamped.
    pub(super) fn to_values(self, bytes: &[u8], values: &mut [f64]) -> bool {
        to_values(bytes, self.least, self.origin > self.valid[0], values)
    }
}

#[multiversioned]
fn load<T: SmallInteger>(
    lanes: Rows<'_>,
    valid: [u32; 2],
    origin: u32,
    bytes: &mut [ByteRow],
) -> Option<()> {
    for start in lanes.piece_starts()? {
        for ((items, flags), to) in lanes.pieces::<T, PIECE>(start).zip(&mut *bytes) {
            let mut piece = [0; PIECE];
            for (byte, item) in piece.iter_mut().zip(items) {
                let clamped = item.ordinal().saturating_sub(origin).min(CLAMPED.into());
                let counts = item.ordinal().is_within(valid);
                *byte = (clamped | (u32::from(counts).wrapping_sub(1) & u32::from(LEFT_OUT))) as u8;
            }
            for (byte, &flag) in piece.iter_mut().zip(flags.unwrap_or(&[1; _])) {
                *byte |= u8::from(flag == 0).wrapping_neg();
            }
            to.0[start..][..PIECE].copy_from_slice(&piece);
        }
    }
    Some(())
}

/// What does not count has been sorted to the end, so usually one row settles this.
#[multiversioned]
fn count(sorted: &[ByteRow], width: usize) -> [u32; BYTE_LANES] {
    let mut counts = [sorted.len() as u32; BYTE_LANES];
    let has_left_out =
        |row: &&ByteRow| row.0[..width].iter().fold(0, |most, &byte| byte.max(most)) == LEFT_OUT;
    for row in sorted.iter().rev().take_while(has_left_out) {
        for (count, &byte) in counts.iter_mut().zip(&row.0) {
            *count = count.wrapping_sub((byte == LEFT_OUT).into());
        }
    }
    counts
}

#[multiversioned]
fn to_values(bytes: &[u8], least: f64, is_zero_clamped: bool, values: &mut [f64]) -> bool {
    let mut any_clamped = false;
    for (value, &byte) in values.iter_mut().zip(bytes) {
        *value = least + f64::from(byte);
        any_clamped |= (byte == CLAMPED) | (is_zero_clamped & (byte == 0));
    }
    !any_clamped
}
