//! A few elements from all over an array, from which a kernel guesses where most of its values lie.
//!
//! A wrong guess costs time, and never changes a result.

use bytemuck::cast_slice;
use isokern_core::reduce::Counted;
use isokern_core::with_element;

use super::ordinal::{Ordered, Word};

/// The positions of `len` elements, `step` apart.
#[derive(Clone, Copy)]
pub(super) struct Positions {
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) step: usize,
}

/// Takes one element from each of `parts` equal parts of a lane, and returns the ordinals of those
/// that count. Only a packed array with a packed mask is quick enough to sample.
pub(super) fn sample(counted: Counted<'_>, lane: Positions, parts: usize) -> Option<Vec<u64>> {
    let bytes = counted.input.as_slice()?;
    let flags = match counted.include {
        Some(mask) => Some(mask.as_slice()?),
        None => None,
    };
    let part_len = lane.len.div_ceil(parts);
    let positions = ((0..lane.len).step_by(part_len))
        .map(|part| part + scattered(lane.start + part, part_len.min(lane.len - part)))
        .map(|index| lane.start + index * lane.step)
        .filter(|&position| flags.is_none_or(|flags| flags[position] != 0));
    let mut ordinals: Vec<u64> = positions.map(|position| position as u64).collect();
    with_element!(counted.input.element(), T => look_up::<T>(cast_slice(bytes), &mut ordinals));
    let valid = counted.ordinals();
    ordinals.retain(|ordinal| ordinal.is_within(valid));
    Some(ordinals)
}

/// Replaces each position by its element's ordinal. The loop is short, so its cache misses overlap.
fn look_up<T: Ordered>(items: &[T], positions: &mut [u64]) {
    for position in positions {
        *position = items[*position as usize].ordinal().into();
    }
}

/// A number below `end` that follows no pattern of an image.
fn scattered(seed: usize, end: usize) -> usize {
    /// 2⁶⁴ over the golden ratio.
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (seed as u64).wrapping_mul(ODD);
    let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(ODD);
    ((u128::from(mixed) * end as u128) >> u64::BITS) as usize
}
