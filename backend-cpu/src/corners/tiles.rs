//! How the work is cut: a batch into frames, a frame into strips of rows, and a strip into tiles.

use std::ops::Range;

use bytemuck::Pod;
use isokern_core::corners::Frames;
use isokern_core::{Input, Result};
use isokern_host::Threads;
use ndarray::{ArrayView2, Axis, Slice};

/// The widest tile. The default filter keeps 17 rows of it, about the size of L1. With the margins of
/// a small filter it is a whole number of unrolled vector loops.
pub(super) const TILE_COLUMNS: usize = 704 - 8;

/// Rows of scratch are rounded up to this many columns, so that no loop ends in scalar code.
pub(super) const LANES: usize = 16;

/// A peak needs a neighbour on each side, so the pieces that are searched overlap by two.
pub(super) const OVERLAP: usize = 2;

/// The least and the most rows of a strip under the default filter, whose margins cost six more.
const STRIP_ROWS: (usize, usize) = (32, 256);

/// The fewest pixels worth waking a thread for.
const STRIP_PIXELS: usize = 32 << 10;

/// Enough tasks that a thread which starts late delays the others little.
const TASKS_PER_THREAD: usize = 4;

/// Runs `work` on the item of each frame of `pixels`, with the threads that it may use. In a long batch each
/// thread takes whole frames, so that the steps which only one can do also run side by side.
pub(super) fn for_each_frame<I: ExactSizeIterator + Send>(
    threads: &Threads,
    pixels: usize,
    items: I,
    work: impl Fn(&Threads, usize, I::Item) -> Result<()> + Sync,
) -> Result<()> {
    let (is_small, count) = (pixels <= STRIP_PIXELS, items.len());
    let mut items = items.enumerate();
    if is_small || count > 1 && count >= TASKS_PER_THREAD * threads.count() {
        threads.try_for_each(items, |(frame, item)| work(Threads::CALLER, frame, item))
    } else {
        items.try_for_each(|(frame, item)| work(threads, frame, item))
    }
}

/// The rows of one frame. An operand that has only one frame serves them all.
pub(super) fn frame_of<T: Pod>(
    input: Input<'_>,
    frames: Frames,
    frame: usize,
) -> Result<ArrayView2<'_, T>> {
    let top = frame * frames.height % input.shape().0;
    let rows = Slice::from(top..top + frames.height);
    Ok(input.host()?.slice_axis_move(Axis(0), rows))
}

/// Cuts a frame into strips of equal height. Neighbours both compute the rows under their boxes, so
/// larger boxes get taller strips.
pub(super) fn strips(
    threads: &Threads,
    (height, width): (usize, usize),
    block: usize,
    overlap: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Send + use<> {
    let least = STRIP_ROWS.0.max(4 * block).max(STRIP_PIXELS / width);
    let mut count = (height / least).max(1);
    if count > 1 {
        let (threads, tall) = (threads.count(), height / STRIP_ROWS.1);
        count = count.min(tall.max(if threads > 1 {
            TASKS_PER_THREAD * threads
        } else {
            1
        }));
        count -= if count > threads { count % threads } else { 0 };
    }
    split(
        height,
        (height - overlap).div_ceil(count) + overlap,
        overlap,
    )
}

/// Covers `0..len` with pieces of at most `size` that overlap by `overlap`.
pub(super) fn split(
    len: usize,
    size: usize,
    overlap: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    (0..len - overlap)
        .step_by(size - overlap)
        .map(move |start| start..len.min(start + size))
}

/// The length of a row of scratch for `len` columns, whose loops may read a vector past their end.
pub(super) fn padded(len: usize) -> usize {
    len.next_multiple_of(LANES) + LANES
}

/// Splits a slice into `N` equal rows.
#[inline(always)]
pub(super) fn parts<S, const N: usize>(mut rows: &mut [S]) -> [&mut [S]; N] {
    let pitch = rows.len() / N;
    let mut parts = [(); N].map(|()| <&mut [S]>::default());
    for part in &mut parts {
        (*part, rows) = rows.split_at_mut(pitch);
    }
    parts
}
