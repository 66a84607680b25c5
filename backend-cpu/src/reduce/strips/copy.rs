//! Copies groups side by side, where their rows cannot be read in place.

use bytemuck::Pod;
use isokern_host::{Cache, multiversioned};

/// Puts `width` lanes side by side, from one matrix of `len` rows and `inner` columns or several.
pub(super) fn interleave<U: Pod>(from: &[U], to: &mut [U], width: usize, len: usize, inner: usize) {
    if width == 1 {
        return pick_lane(from, to, inner);
    }
    for (row, to) in to.chunks_exact_mut(width).enumerate() {
        if width <= inner {
            to.copy_from_slice(&from[row * inner..][..width]);
            continue;
        }
        for column in 0..inner {
            let from = &from[row * inner + column..];
            for matrix in 0..width / inner {
                to[matrix * inner + column] = from[matrix * len * inner];
            }
        }
    }
}

/// Copies the first column of a matrix. The loop vectorises only for a constant step, so an image's
/// channels each get their own.
#[multiversioned]
fn pick_lane<U: Pod>(from: &[U], to: &mut [U], inner: usize) {
    match inner {
        2 => pick_every(2, from, to),
        3 => pick_every(3, from, to),
        4 => pick_every(4, from, to),
        _ => (to.iter_mut().zip(from.iter().step_by(inner))).for_each(|(to, item)| *to = *item),
    }
}

#[inline(always)]
fn pick_every<U: Pod>(step: usize, from: &[U], to: &mut [U]) {
    /// The rows that are prefetched at a time.
    const RUN: usize = 256;

    // `from` may end with the last row's first element.
    let (last, others) = to.split_last_mut().expect("a row is read");
    *last = from[others.len() * step];
    for (to, rows) in others.chunks_mut(RUN).zip(from.chunks(RUN * step)) {
        Cache::L1.prefetch_ahead(rows);
        for (to, row) in to.iter_mut().zip(rows.chunks_exact(step)) {
            *to = row[0];
        }
    }
}

/// Puts the groups between `starts` side by side, from row `skipped` on. Zeros fill them up.
pub(super) fn gather<U: Pod>(
    frame: &[U],
    to: &mut [U],
    positions: &[u32],
    starts: &[u32],
    skipped: usize,
) {
    if let [start, _] = *starts {
        for (to, &position) in to.iter_mut().zip(&positions[start as usize + skipped..]) {
            *to = frame[position as usize];
        }
        return;
    }
    // The loops below are too short for their loads to overlap.
    for &position in &positions[starts[0] as usize..starts[starts.len() - 1] as usize] {
        Cache::L2.prefetch_line(frame.as_ptr().wrapping_add(position as usize).cast());
    }
    to.fill(U::zeroed());
    for (column, ends) in starts.windows(2).enumerate() {
        let members = &positions[ends[0] as usize..ends[1] as usize];
        for (row, &position) in members.iter().enumerate() {
            to[row * (starts.len() - 1) + column] = frame[position as usize];
        }
    }
}

/// Writes 1 where [`gather`] puts an element, and 0 elsewhere.
pub(super) fn mark_members(flags: &mut [u8], starts: &[u32]) {
    for (row, flags) in (0..).zip(flags.chunks_exact_mut(starts.len() - 1)) {
        for ((flag, start), end) in flags.iter_mut().zip(starts).zip(&starts[1..]) {
            *flag = u8::from(row < end - start);
        }
    }
}
