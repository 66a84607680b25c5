//! Copies between any two layouts, at close to the speed of memory.
//!
//! The axes are sorted and merged, which leaves *cells*: runs of bytes that are packed on both
//! sides. The two axes along which cells are closest form a plane, and plain loops walk the rest.

use bytemuck::Pod;
use ndarray::{ArrayViewD, ArrayViewMutD, Axis};

use super::transpose::try_transpose;
use super::walk::{Cursor, Planes, Walk, starts};
use crate::stream::LINE;
use crate::{Cache, Threads, multiversioned};

/// The most that a thread copies at once: a square of this size has long rows, and fits L2.
const TASK_BYTES: usize = 1 << 20;

/// How many cells of a row are written before the next row's turn. What they read stays in L1.
const RUN: usize = 512;

/// How far ahead long cells are prefetched, since the processor does not see the next one coming.
const AHEAD_BYTES: usize = 4 << 10;

/// The longest stride, in cells, that the compiler turns into shuffles.
const SHUFFLED: isize = 4;

type Task<'t, 'f> = (ArrayViewMutD<'t, u8>, ArrayViewD<'f, u8>);

/// Copies between erased views of one shape.
pub fn copy_bytes(threads: &Threads, to: ArrayViewMutD<'_, u8>, from: ArrayViewD<'_, u8>) {
    assert_eq!(to.shape(), from.shape());
    if to.len() <= TASK_BYTES || threads.count() == 1 {
        return copy_task((to, from));
    }
    let mut tasks = Vec::new();
    cut((to, from), &mut tasks);
    threads.for_each(tasks.into_iter(), copy_task);
}

/// Halves a copy into tasks, each time along the axis that leaves the longest pieces.
fn cut<'t, 'f>((to, from): Task<'t, 'f>, tasks: &mut Vec<Task<'t, 'f>>) {
    let extent = |axis| {
        to.len_of(axis)
            * to.stride_of(axis)
                .unsigned_abs()
                .min(from.stride_of(axis).unsigned_abs())
                .max(1)
    };
    let axes = (0..to.ndim()).map(Axis).filter(|&axis| to.len_of(axis) > 1);
    match axes.max_by_key(|&axis| extent(axis)) {
        Some(axis) if to.len() > TASK_BYTES => {
            let half = to.len_of(axis) / 2;
            let (to, from) = (to.split_at(axis, half), from.split_at(axis, half));
            cut((to.0, from.0), tasks);
            cut((to.1, from.1), tasks);
        }
        _ => tasks.push((to, from)),
    }
}

fn copy_task((mut to, from): Task<'_, '_>) {
    if to.is_empty() {
        return;
    }
    let mut start = Cursor {
        to: to.as_mut_ptr(),
        from: from.as_ptr(),
    };
    // Each axis that is kept at least doubles the size.
    let (mut walks, mut count) = ([Walk::ONCE; usize::BITS as usize], 0);
    for (written, read) in to.axes().zip(from.axes()).filter(|(axis, _)| axis.len > 1) {
        let mut walk = Walk {
            len: written.len,
            to: written.stride,
            from: read.stride,
        };
        if walk.to < 0 {
            start = start.advance(walk, walk.len - 1);
            (walk.to, walk.from) = (-walk.to, -walk.from);
        }
        walks[count] = walk;
        count += 1;
    }
    let (cell, walks) = match merged(&mut walks[..count]) {
        [first, rest @ ..] if (first.to, first.from) == (1, 1) => (first.len, rest),
        walks => (1, walks),
    };
    if let Some(closest) = (1..walks.len()).min_by_key(|&axis| walks[axis].from.unsigned_abs()) {
        walks[1..=closest].rotate_right(1);
    }
    let [row, mut column] = [0, 1].map(|axis| walks.get(axis).copied().unwrap_or(Walk::ONCE));
    if column.from < 0 {
        start = start.advance(column, column.len - 1);
        (column.to, column.from) = (-column.to, -column.from);
    }
    let outer = walks.get(2..).unwrap_or_default();
    let planes = Planes {
        start,
        row,
        column,
        outer,
    };
    // SAFETY: the planes hold the bytes of the two views, which cannot overlap.
    unsafe {
        match cell {
            1 => copy_numbers::<u8>(planes),
            2 => copy_numbers::<u16>(planes),
            4 => copy_numbers::<u32>(planes),
            8 => copy_numbers::<u64>(planes),
            _ => for_each_run(planes, &|start, along| copy_cells(start, along, cell)),
        }
    }
}

/// Sorts from the axis that writes closest, and joins the axes that continue each other.
fn merged(walks: &mut [Walk]) -> &mut [Walk] {
    walks.sort_unstable_by_key(|walk| walk.to);
    let mut count = walks.len().min(1);
    for next in 1..walks.len() {
        let (last, next) = (walks[count - 1], walks[next]);
        let span = |stride: isize| stride.checked_mul(last.len as isize);
        if (span(last.to), span(last.from)) == (Some(next.to), Some(next.from)) {
            walks[count - 1].len *= next.len;
        } else {
            walks[count] = next;
            count += 1;
        }
    }
    &mut walks[..count]
}

/// Visits planes in runs of cells along their rows, or along their columns if rows are very short.
fn for_each_run(planes: Planes<'_>, visit: &dyn Fn(Cursor, Walk)) {
    let Planes { row, column, .. } = planes;
    let (along, across) = if row.len < 8.min(column.len) {
        (column, row)
    } else {
        (row, column)
    };
    let interleaved = across.len > 1
        && (across.to.abs() < along.to.abs() || across.from.abs() < along.from.abs());
    let run = if interleaved { RUN } else { along.len };
    planes.for_each(&mut |start| {
        for first in (0..along.len).step_by(run) {
            let len = run.min(along.len - first);
            for step in 0..across.len {
                visit(
                    start.advance(along, first).advance(across, step),
                    Walk { len, ..along },
                );
            }
        }
    });
}

/// Copies planes whose cells are of type `C`.
///
/// # Safety
///
/// Every cell must be valid to read on one side and to write on the other, and the sides must not
/// overlap.
unsafe fn copy_numbers<C: Pod>(planes: Planes<'_>) {
    let is_shuffled = (0..=SHUFFLED * size_of::<C>() as isize).contains(&planes.row.from);
    // SAFETY: the caller's planes, or the runs that make them up.
    unsafe {
        if is_shuffled || !try_transpose::<C>(planes) {
            for_each_run(planes, &|start, along| copy_run::<C>(start, along));
        }
    }
}

/// Copies one run. The compiler turns the usual strides into shuffles, once they are constants.
///
/// # Safety
///
/// As for [`copy_numbers`], for the cells of the run.
#[multiversioned]
unsafe fn copy_run<C: Copy>(start: Cursor, along: Walk) {
    let size = size_of::<C>() as isize;
    macro_rules! run {
        ($to:expr, $from:expr) => {
            for step in 0..along.len as isize {
                // SAFETY: the caller's cells.
                unsafe {
                    copy_one::<C>(start.to.offset(step * $to), start.from.offset(step * $from))
                };
            }
        };
    }
    match (along.to == size && along.from % size == 0).then_some(along.from / size) {
        Some(-1) => run!(size, -size),
        Some(2) => run!(size, 2 * size),
        Some(3) => run!(size, 3 * size),
        Some(SHUFFLED) => run!(size, SHUFFLED * size),
        _ => run!(along.to, along.from),
    }
}

/// Copies a run of cells of any size in moves that overlap, which cost far less than calls.
///
/// # Safety
///
/// As for [`copy_numbers`], for cells of `cell` bytes, which is at least 2.
#[multiversioned]
unsafe fn copy_cells(start: Cursor, along: Walk, cell: usize) {
    macro_rules! ends {
        ($size:literal) => {
            for step in 0..along.len {
                let Cursor { to, from } = start.advance(along, step);
                // SAFETY: both ends of one of the caller's cells.
                unsafe {
                    copy_one::<[u8; $size]>(to, from);
                    copy_one::<[u8; $size]>(to.add(cell - $size), from.add(cell - $size));
                }
            }
        };
    }
    match cell {
        ..4 => ends!(2),
        4..8 => ends!(4),
        8..16 => ends!(8),
        16..32 => ends!(16),
        32..LINE => ends!(32),
        _ => {
            let ahead = along.from.wrapping_mul((AHEAD_BYTES / cell + 1) as isize);
            let is_long = cell > 4 * AHEAD_BYTES;
            for step in 0..along.len {
                let Cursor { to, from } = start.advance(along, step);
                let ahead =
                    from.wrapping_offset(if is_long { AHEAD_BYTES as isize } else { ahead });
                for offset in starts(cell, LINE) {
                    Cache::L2.prefetch_line(ahead.wrapping_add(offset));
                    // SAFETY: a piece of one of the caller's cells.
                    unsafe { copy_one::<[u8; LINE]>(to.add(offset), from.add(offset)) };
                }
            }
        }
    }
}

/// Copies a `C`, which need not be aligned.
///
/// # Safety
///
/// `from` must be valid to read and `to` to write for the size of a `C`.
#[inline(always)]
unsafe fn copy_one<C: Copy>(to: *mut u8, from: *const u8) {
    // SAFETY: the caller's promise.
    unsafe {
        to.cast::<C>()
            .write_unaligned(from.cast::<C>().read_unaligned())
    }
}
