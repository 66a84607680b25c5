//! Transposes planes a tile at a time, by shuffles that every instruction set has.
//!
//! Parting a buffer's even cells from its odd ones *n* times turns rows of 2ⁿ cells into columns,
//! however many rows there are. Interleaving its halves does the opposite. So one side of a tile is
//! a power of two, and the other may be as short as the plane's.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::walk::{Cursor, Planes, Walk, starts};
use crate::stream::{LINE, Line};
use crate::{Cache, multiversioned};

/// The lines in a tile. Two tiles stay in L1.
const TILE_LINES: usize = 64;

/// How much of each row is read before the next rows' turn, while those are prefetched.
const STRETCH_BYTES: usize = 1 << 10;

/// A tile with any number of rows or columns has two lines of each, so that its halves are whole.
type Buffer = [Line; 2 * TILE_LINES];

/// Copies the planes if they are transpositions large enough for a tile, and tells whether they are.
///
/// # Safety
///
/// Every cell must be valid to read on one side and to write on the other, and the sides must not
/// overlap.
pub(super) unsafe fn try_transpose<C: Pod>(planes: Planes<'_>) -> bool {
    let Planes { row, column, .. } = planes;
    let (size, per_line) = (size_of::<C>(), LINE / size_of::<C>());
    let touch = |pitch: isize, walk: Walk| pitch == (walk.len * size) as isize;
    let copy = if (row.to, column.from) != (size as isize, size as isize) {
        return false;
    } else if row.len < TILE_LINES && column.len >= 2 * per_line {
        transpose_few_rows::<C>
    } else if row.len >= TILE_LINES && column.len >= per_line {
        transpose_large::<C>
    } else if row.len >= 2 * per_line && column.len < per_line && touch(row.from, column) {
        transpose_few_columns::<C>
    } else {
        return false;
    };
    let [mut tile, mut spare] = Zeroable::zeroed();
    // SAFETY: these are the caller's planes, of the shape that the function needs.
    planes.for_each(&mut |start| unsafe { copy(start, row, column, &mut tile, &mut spare) });
    true
}

/// Reads a line from each of [`TILE_LINES`] rows at a time.
///
/// # Safety
///
/// As for [`try_transpose`], for one plane of the shape for which it chooses this function.
#[multiversioned]
unsafe fn transpose_large<C: Pod>(
    start: Cursor,
    row: Walk,
    column: Walk,
    tile: &mut Buffer,
    spare: &mut Buffer,
) {
    let per_line = LINE / size_of::<C>();
    let piece = column.len.min(STRETCH_BYTES / size_of::<C>());
    let rows_ahead = TILE_LINES.div_ceil(piece.div_ceil(per_line));
    for x in starts(row.len, TILE_LINES) {
        for y in (0..column.len).step_by(piece) {
            let end = column.len.min(y + piece);
            let mut ahead = match end < column.len {
                true => start.advance(row, x).advance(column, end),
                false => start.advance(row, x + TILE_LINES),
            };
            for y in (y..end).step_by(per_line) {
                for _ in 0..rows_ahead {
                    for offset in (0..piece * size_of::<C>() + LINE - 1).step_by(LINE) {
                        Cache::L2.prefetch_line(ahead.from.wrapping_add(offset));
                    }
                    ahead = ahead.advance(row, 1);
                }
                let corner = start
                    .advance(row, x)
                    .advance(column, y.min(column.len - per_line));
                // SAFETY: the tile lies inside the caller's plane.
                unsafe {
                    gather::<1>(corner.from, row.from, &mut tile[..TILE_LINES]);
                    let tile = shuffle(tile, spare, TILE_LINES, per_line, part::<C>);
                    scatter(tile, TILE_LINES * size_of::<C>(), corner.to, column.to);
                }
            }
        }
    }
}

/// Reads two lines from every row at a time.
///
/// # Safety
///
/// As for [`try_transpose`], for one plane of the shape for which it chooses this function.
#[multiversioned]
unsafe fn transpose_few_rows<C: Pod>(
    start: Cursor,
    row: Walk,
    column: Walk,
    tile: &mut Buffer,
    spare: &mut Buffer,
) {
    let (side, lines) = (2 * LINE / size_of::<C>(), 2 * row.len);
    for y in starts(column.len, side) {
        let corner = start.advance(column, y);
        for x in 0..row.len {
            let ahead = corner.advance(row, x).from.wrapping_add(STRETCH_BYTES);
            Cache::L2.prefetch_line(ahead);
            Cache::L2.prefetch_line(ahead.wrapping_add(LINE));
        }
        // SAFETY: the tile lies inside the caller's plane.
        unsafe {
            gather::<2>(corner.from, row.from, &mut tile[..lines]);
            let tile = shuffle(tile, spare, lines, side, part::<C>);
            scatter(tile, row.len * size_of::<C>(), corner.to, column.to);
        }
    }
}

/// Writes two lines of every row at a time, from short rows that touch.
///
/// # Safety
///
/// As for [`try_transpose`], for one plane of the shape for which it chooses this function.
#[multiversioned]
unsafe fn transpose_few_columns<C: Pod>(
    start: Cursor,
    row: Walk,
    column: Walk,
    tile: &mut Buffer,
    spare: &mut Buffer,
) {
    let (side, lines) = (2 * LINE / size_of::<C>(), 2 * column.len);
    for x in starts(row.len, side) {
        let corner = start.advance(row, x);
        for line in 0..lines {
            Cache::L2.prefetch_line(corner.from.wrapping_add(4 * STRETCH_BYTES + line * LINE));
        }
        // SAFETY: the tile lies inside the caller's plane.
        unsafe {
            gather::<2>(corner.from, 2 * LINE as isize, &mut tile[..lines]);
            let tile = shuffle(tile, spare, lines, side, interleave::<C>);
            scatter(tile, 2 * LINE, corner.to, column.to);
        }
    }
}

/// Fills a tile with rows of `LINES` lines.
///
/// # Safety
///
/// As many rows as fill the tile, `pitch` bytes apart from `from` on, must be valid to read.
#[inline(always)]
unsafe fn gather<const LINES: usize>(from: *const u8, pitch: isize, tile: &mut [Line]) {
    for (step, lines) in (0..).zip(tile.as_chunks_mut::<LINES>().0) {
        // SAFETY: one of the caller's rows.
        *lines = unsafe {
            from.offset(step * pitch)
                .cast::<[Line; LINES]>()
                .read_unaligned()
        };
    }
}

/// Writes a tile as rows of `width` bytes.
///
/// # Safety
///
/// As many rows as the tile holds, `pitch` bytes apart from `to` on, must be valid to write.
#[inline(always)]
unsafe fn scatter(tile: &[Line], width: usize, to: *mut u8, pitch: isize) {
    let bytes: &[u8] = cast_slice(tile);
    // SAFETY: the caller's rows, which are one piece if they touch.
    unsafe {
        if pitch == width as isize {
            return to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        for (step, row) in (0..).zip(bytes.chunks_exact(width)) {
            to.offset(step * pitch)
                .copy_from_nonoverlapping(row.as_ptr(), width);
        }
    }
}

/// Runs `pass` on a tile's first `lines`, once for each bit of `side`.
#[inline(always)]
fn shuffle<'a>(
    tile: &'a mut Buffer,
    spare: &'a mut Buffer,
    lines: usize,
    side: usize,
    pass: impl Fn(&[Line], &mut [Line]),
) -> &'a [Line] {
    let (mut from, mut to) = (&mut tile[..lines], &mut spare[..lines]);
    for _ in 0..side.ilog2() {
        pass(from, to);
        (from, to) = (to, from);
    }
    from
}

#[inline(always)]
fn part<C: Pod>(from: &[Line], to: &mut [Line]) {
    let pairs: &[[C; 2]] = cast_slice(from);
    let (evens, odds) = cast_slice_mut::<_, C>(to).split_at_mut(pairs.len());
    for ((pair, even), odd) in pairs.iter().zip(evens).zip(odds) {
        (*even, *odd) = (pair[0], pair[1]);
    }
}

#[inline(always)]
fn interleave<C: Pod>(from: &[Line], to: &mut [Line]) {
    let pairs: &mut [[C; 2]] = cast_slice_mut(to);
    let (evens, odds) = cast_slice::<_, C>(from).split_at(pairs.len());
    for ((pair, &even), &odd) in pairs.iter_mut().zip(evens).zip(odds) {
        (pair[0], pair[1]) = (even, odd);
    }
}
