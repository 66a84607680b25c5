//! Where an array's elements lie, for the checks of an `out`.

use std::ops::Range;

/// The addresses from an array's lowest byte to its highest. Strides count bytes.
pub fn extent(first: usize, item_size: usize, shape: &[usize], strides: &[isize]) -> Range<i128> {
    let mut extent = first as i128..first as i128 + item_size as i128;
    for (&len, &stride) in shape.iter().zip(strides) {
        let reach = len.saturating_sub(1) as i128 * stride as i128;
        extent = extent.start + reach.min(0)..extent.end + reach.max(0);
    }
    extent
}

pub fn intersect(first: &Range<i128>, second: &Range<i128>) -> bool {
    first.start < second.end && second.start < first.end
}
