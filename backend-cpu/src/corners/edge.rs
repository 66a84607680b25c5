//! What lies beyond the edge of the image.

use std::ops::Range;

/// Extends `columns` by `margin` each way. Returns the part of that in an image `width` wide, and how
/// many columns were cut from its start.
#[inline]
pub(super) fn around(columns: &Range<usize>, margin: usize, width: usize) -> (Range<usize>, usize) {
    let inside = columns.start.saturating_sub(margin)..width.min(columns.end + margin);
    (inside, margin.saturating_sub(columns.start))
}

/// Fills the columns that [`around`] cut, in a row that starts `margin` before `columns`.
#[inline]
pub(super) fn mirror_margins<S: Copy>(
    row: &mut [S],
    columns: &Range<usize>,
    margin: usize,
    width: usize,
) {
    let (inside, first) = around(columns, margin, width);
    for cut in [0..first, first + inside.len()..columns.len() + 2 * margin] {
        for index in cut {
            row[index] = row[mirror(columns.start + index, margin, width) + margin - columns.start];
        }
    }
}

/// The sample that stands for position `at − shift` of a line of `len` that mirrors at both ends.
#[inline]
pub(super) fn mirror(at: usize, shift: usize, len: usize) -> usize {
    let at = at.abs_diff(shift);
    if at < len {
        return at;
    }
    let period = (2 * (len - 1)).max(1);
    if at < period {
        return period - at;
    }
    (at % period).min(period - at % period)
}
