//! One token at a time: for long tokens, and for the ends of the kernels' blocks.

use isokern_core::byte_offset::{Dialect, LONGEST_TOKEN};

/// The first byte of every token that is longer than one.
pub(super) const ESCAPE: u8 = 0x80;

/// What comes before the delta in a 15-byte token. Its first 1 and 3 bytes open the shorter ones.
const ESCAPES: [u8; 7] = [ESCAPE, 0, ESCAPE, 0, 0, 0, ESCAPE];

/// The delta and the length of the token that `bytes` start with, if they hold all of it.
#[inline(always)]
pub(super) fn read(bytes: &[u8], dialect: Dialect) -> Option<(i64, usize)> {
    #[inline(always)]
    fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
        bytes.get(at..)?.first_chunk().copied()
    }

    let delta = i8::from_le_bytes(field(bytes, 0)?);
    if delta != i8::MIN {
        return Some((delta.into(), 1));
    }
    let delta = i16::from_le_bytes(field(bytes, 1)?);
    if delta != i16::MIN {
        return Some((delta.into(), 3));
    }
    let delta = i32::from_le_bytes(field(bytes, 3)?);
    if delta != i32::MIN || dialect == Dialect::Cbflib {
        return Some((delta.into(), 7));
    }
    Some((i64::from_le_bytes(field(bytes, 7)?), LONGEST_TOKEN))
}

/// The magnitude of a delta, or 2³¹ if it is larger. Narrow lanes classify more deltas at once.
#[inline(always)]
pub(super) fn magnitude(delta: i64) -> u32 {
    i32::try_from(delta).unwrap_or(i32::MIN).unsigned_abs()
}

/// The length of the shortest token for a delta of some [`magnitude`].
#[inline(always)]
pub(super) fn length(magnitude: u32, dialect: Dialect) -> u32 {
    let widest = match dialect {
        Dialect::Specification => 8,
        Dialect::Cbflib => 0,
    };
    let beyond = |limit: i32, extra| if magnitude > limit as u32 { extra } else { 0 };
    1 + beyond(i8::MAX.into(), 2) + beyond(i16::MAX.into(), 4) + beyond(i32::MAX, widest)
}

/// Writes the shortest token for a delta at the start of `bytes`, and returns its length.
#[inline(always)]
pub(super) fn write(delta: i64, dialect: Dialect, bytes: &mut [u8]) -> usize {
    #[inline(always)]
    fn spell<const LEN: usize>(delta: i64, bytes: &mut [u8]) -> usize {
        let (escapes, payload) = bytes[..LEN].split_at_mut(LEN / 2);
        escapes.copy_from_slice(&ESCAPES[..escapes.len()]);
        payload.copy_from_slice(&delta.to_le_bytes()[..payload.len()]);
        LEN
    }

    match length(magnitude(delta), dialect) {
        1 => spell::<1>(delta, bytes),
        3 => spell::<3>(delta, bytes),
        7 => spell::<7>(delta, bytes),
        _ => spell::<LONGEST_TOKEN>(delta, bytes),
    }
}
