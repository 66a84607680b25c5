//! The check of a matrix's structure.
//!
//! Vectorised passes only learn whether something is wrong. A plain search then finds where.

use isokern_host::multiversioned;

use super::Index;
use crate::error::ensure;
use crate::{Error, Result};

/// Neighbours compared at a time, so that a lane counts in 32 bits.
const BLOCK: usize = 1 << 16;

/// Checks row pointers and columns, and returns whether every row's columns strictly rise.
pub(super) fn check<I: Index>(
    (rows, width): (usize, usize),
    pointers: &[I],
    columns: &[I],
) -> Result<bool> {
    check_pointers(rows, pointers, columns.len())?;
    let inside = |column: I| (0..width as i128).contains(&column.into());
    let Some(survey) = survey(columns) else {
        return Ok(true);
    };
    if !(inside(survey.lowest) && inside(survey.highest))
        && let Some(entry) = columns.iter().position(|&column| !inside(column))
    {
        let row = pointers.partition_point(|start| start.to_usize() <= entry) - 1;
        return Err(Error::Invalid(format!(
            "row {row} has column {}, but the matrix has {width} columns",
            columns[entry]
        )));
    }
    Ok(survey.non_rises == non_rises_between_rows(pointers, columns))
}

fn check_pointers<I: Index>(rows: usize, pointers: &[I], entries: usize) -> Result<()> {
    ensure!(
        pointers.len().checked_sub(1) == Some(rows),
        "a matrix of {rows} rows needs {} row pointers, but there are {}",
        rows as u128 + 1,
        pointers.len()
    );
    let (first, last) = (pointers[0], pointers[rows]);
    ensure!(
        first == I::default(),
        "the row pointers start at {first}, not at 0"
    );
    if ever_falls(pointers)
        && let Some(row) = pointers.windows(2).position(|pair| pair[0] > pair[1])
    {
        return Err(Error::Invalid(format!(
            "the row pointers fall from {} to {} at row {row}",
            pointers[row],
            pointers[row + 1]
        )));
    }
    ensure!(
        last.into() == entries as i128,
        "the row pointers end at {last}, but there are {entries} entries"
    );
    Ok(())
}

#[multiversioned]
fn ever_falls<I: Index>(pointers: &[I]) -> bool {
    (pointers.iter().zip(&pointers[1..])).fold(false, |fell, (start, end)| fell | (start > end))
}

/// What one pass over all the columns finds, blind to where rows end.
struct Survey<I> {
    lowest: I,
    highest: I,
    /// How many columns are not above the one stored before them.
    non_rises: usize,
}

#[multiversioned]
fn survey<I: Index>(columns: &[I]) -> Option<Survey<I>> {
    let (&first, rest) = columns.split_first()?;
    let (mut lowest, mut highest, mut non_rises) = (first, first, 0);
    for (before, block) in columns.chunks(BLOCK).zip(rest.chunks(BLOCK)) {
        let mut count = 0u32;
        for (&before, &column) in before.iter().zip(block) {
            lowest = lowest.min(column);
            highest = highest.max(column);
            count += u32::from(column <= before);
        }
        non_rises += count as usize;
    }
    Some(Survey {
        lowest,
        highest,
        non_rises,
    })
}

/// Counts the harmless non-rises: those at the first entry of a row.
#[multiversioned]
fn non_rises_between_rows<I: Index>(pointers: &[I], columns: &[I]) -> usize {
    let Some(last) = columns.len().checked_sub(1) else {
        return 0;
    };
    let mut count = 0;
    for (start, end) in pointers.iter().zip(&pointers[1..]) {
        // Clamping in place of branching, as short rows are empty at random.
        let entry = start.to_usize().min(last);
        let non_rise = columns[entry] <= columns[entry.saturating_sub(1)];
        count += usize::from(non_rise & (entry > 0) & (start < end));
    }
    count
}
