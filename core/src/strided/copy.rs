//! Copies between any two layouts, at close to the speed of memory.
//!
//! The axes are sorted and merged, which leaves *cells*: runs of bytes that are packed on both
//! sides. The two axes along which cells are closest form a plane, and plain loops walk the rest.
#![allow(unsafe_code)]

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use macro_rules_attribute::apply;
use ndarray::{ArrayViewD, ArrayViewMutD};

use crate::multiversioned;

/// A cache line.
const LINE: usize = 64;

/// How many cells of a row are written before the next row's turn. What they read stays in L1.
const RUN: usize = 512;

/// One axis, with its strides in bytes.
#[derive(Clone, Copy)]
struct Walk {
    len: usize,
    to: isize,
    from: isize,
}

const ONCE: Walk = Walk {
    len: 1,
    to: 0,
    from: 0,
};

/// The same cell in both views.
#[derive(Clone, Copy)]
struct Cursor {
    to: *mut u8,
    from: *const u8,
}

impl Cursor {
    #[inline(always)]
    fn advance(self, along: Walk, steps: usize) -> Self {
        Self {
            to: self.to.wrapping_offset(along.to * steps as isize),
            from: self.from.wrapping_offset(along.from * steps as isize),
        }
    }
}

/// Copies between erased views of one shape.
pub(crate) fn copy_bytes(mut to: ArrayViewMutD<'_, u8>, from: ArrayViewD<'_, u8>) {
    assert_eq!(to.shape(), from.shape());
    if to.is_empty() {
        return;
    }
    let mut start = Cursor {
        to: to.as_mut_ptr(),
        from: from.as_ptr(),
    };
    // Each axis that is kept at least doubles the size.
    let (mut walks, mut count) = ([ONCE; usize::BITS as usize], 0);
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
    // The rows of a plane follow each other along the axis that reads closest.
    if let Some(closest) = (1..walks.len()).min_by_key(|&axis| walks[axis].from.unsigned_abs()) {
        walks[1..=closest].rotate_right(1);
    }
    // SAFETY: the walks visit the bytes of the two views, which cannot overlap.
    unsafe { copy_planes(start, cell, walks) }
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

/// # Safety
///
/// Here and below, every cell that the walks reach from `start` must be valid to write on one side
/// and to read on the other, and the sides must not overlap.
unsafe fn copy_planes(start: Cursor, cell: usize, walks: &[Walk]) {
    let (row, column) = match *walks {
        [] => (ONCE, ONCE),
        [row] => (row, ONCE),
        [row, column] => (row, column),
        [ref inner @ .., outer] => {
            for step in 0..outer.len {
                // SAFETY: the caller's cells, one step of the outer walk at a time.
                unsafe { copy_planes(start.advance(outer, step), cell, inner) };
            }
            return;
        }
    };
    // SAFETY: the caller's cells, of the size that each arm names.
    unsafe {
        match cell {
            1 => copy_plane::<u8>(start, row, column),
            2 => copy_plane::<u16>(start, row, column),
            4 => copy_plane::<u32>(start, row, column),
            8 => copy_plane::<u64>(start, row, column),
            _ => for_each_run(start, row, column, |start, along| {
                for step in 0..along.len {
                    let Cursor { to, from } = start.advance(along, step);
                    to.copy_from_nonoverlapping(from, cell);
                }
            }),
        }
    }
}

/// Visits a plane in runs of cells along its rows, or along its columns if the rows are very short.
#[inline(always)]
fn for_each_run(start: Cursor, row: Walk, column: Walk, mut visit: impl FnMut(Cursor, Walk)) {
    let (along, across) = if row.len < 8.min(column.len) {
        (column, row)
    } else {
        (row, column)
    };
    let interleaved =
        across.len > 1 && (across.to < along.to || across.from.abs() < along.from.abs());
    let run = if interleaved { RUN } else { along.len };
    for first in (0..along.len).step_by(run) {
        let piece = Walk {
            len: run.min(along.len - first),
            ..along
        };
        for step in 0..across.len {
            visit(start.advance(along, first).advance(across, step), piece);
        }
    }
}

/// Copies a plane of cells of type `C`.
unsafe fn copy_plane<C: Pod>(start: Cursor, row: Walk, column: Walk) {
    let (size, per_line) = (size_of::<C>() as isize, LINE / size_of::<C>());
    if row.to != size || column.from != size || row.len < TILE_ROW || column.len < per_line {
        // SAFETY: the runs make up the caller's plane.
        return for_each_run(start, row, column, |start, along| unsafe {
            copy_run::<C>(start, along)
        });
    }
    // The last tile of each side overlaps the one before it, so that all are whole.
    let tiles = |len: usize, side| {
        (0..len)
            .step_by(side)
            .map(move |first| first.min(len - side))
    };
    let mut buffers = [Tile::zeroed(); 2];
    for x in tiles(row.len, TILE_ROW) {
        for y in tiles(column.len, per_line) {
            let corner = start.advance(row, x).advance(column, y);
            // SAFETY: the tile lies inside the caller's plane, whose strides were just checked.
            unsafe { transpose::<C>(corner, row.from, column.to, &mut buffers) };
        }
    }
}

/// Copies one run. The compiler turns the usual strides into shuffles, once they are constants.
#[apply(multiversioned!)]
unsafe fn copy_run<C: Copy>(start: Cursor, along: Walk) {
    let size = size_of::<C>() as isize;
    macro_rules! run {
        ($to:expr, $from:expr) => {
            for step in 0..along.len as isize {
                // SAFETY: the caller's cells.
                unsafe {
                    let cell = start.from.offset(step * $from).cast::<C>().read_unaligned();
                    start
                        .to
                        .offset(step * $to)
                        .cast::<C>()
                        .write_unaligned(cell);
                }
            }
        };
    }
    match (along.to == size && along.from % size == 0).then_some(along.from / size) {
        Some(-1) => run!(size, -size),
        Some(2) => run!(size, 2 * size),
        Some(3) => run!(size, 3 * size),
        Some(4) => run!(size, 4 * size),
        _ => run!(along.to, along.from),
    }
}

/// The cells in a row of a transposed tile.
const TILE_ROW: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Tile([[u8; LINE]; TILE_ROW]);

/// Reads [`TILE_ROW`] cache lines, `from_pitch` apart, and writes a row for each cell of a line.
///
/// Parting a buffer's even cells from its odd ones rotates the bits of their indices by one. Doing
/// so once for each bit of a line's length is a transposition, made of cheap shuffles.
#[apply(multiversioned!)]
unsafe fn transpose<C: Pod>(
    start: Cursor,
    from_pitch: isize,
    to_pitch: isize,
    buffers: &mut [Tile; 2],
) {
    let [mut mixed, mut parted] = buffers.each_mut();
    for (step, line) in mixed.0.iter_mut().enumerate() {
        // SAFETY: a line of the caller's tile.
        *line = unsafe {
            start
                .from
                .offset(step as isize * from_pitch)
                .cast::<[u8; LINE]>()
                .read_unaligned()
        };
    }
    for _ in 0..(LINE / size_of::<C>()).ilog2() {
        part::<C>(mixed, parted);
        (mixed, parted) = (parted, mixed);
    }
    for (step, row) in cast_slice::<_, [C; TILE_ROW]>(&mixed.0).iter().enumerate() {
        // SAFETY: a row of the caller's tile.
        unsafe {
            start
                .to
                .offset(step as isize * to_pitch)
                .cast::<[C; TILE_ROW]>()
                .write_unaligned(*row)
        };
    }
}

#[inline(always)]
fn part<C: Pod>(mixed: &Tile, parted: &mut Tile) {
    let pairs: &[[C; 2]] = cast_slice(&mixed.0);
    let (evens, odds) = cast_slice_mut::<_, C>(&mut parted.0).split_at_mut(pairs.len());
    for ((pair, even), odd) in pairs.iter().zip(evens).zip(odds) {
        [*even, *odd] = *pair;
    }
}
