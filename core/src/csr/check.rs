//! The check of a matrix's structure.
//!
//! Vectorised passes only learn whether something is wrong. A plain search then finds where.

use std::ops::Range;

use isokern_host::multiversioned;

use crate::error::ensure;
use crate::{Element, Error, Result};

/// What the check needs of an index.
pub(super) trait Integer: Element + Ord + Into<i128> {}

impl<I: Element + Ord + Into<i128>> Integer for I {}

/// Neighbours compared at a time, so that a lane counts in 32 bits.
const BLOCK: usize = 1 << 16;

/// Checks that the three arrays have lengths that suit each other and `height` rows.
pub(super) fn check_lengths(
    height: usize,
    pointers: usize,
    columns: usize,
    values: usize,
) -> Result<()> {
    ensure!(
        columns == values,
        "there are {columns} column indices, but {values} values"
    );
    ensure!(
        pointers.checked_sub(1) == Some(height),
        "a matrix of {height} rows needs {} row pointers, but there are {pointers}",
        height as u128 + 1
    );
    Ok(())
}

/// Checks the columns of the rows from `first_row` on, whose pointers are right and start at 0.
/// Returns whether every row's columns strictly rise.
pub(super) fn check_columns<I: Integer>(
    first_row: usize,
    width: usize,
    pointers: &[I],
    columns: &[I],
) -> Result<bool> {
    let inside = |column: I| (0..width as i128).contains(&column.into());
    let Some(survey) = survey(columns) else {
        return Ok(true);
    };
    if !(inside(survey.lowest) && inside(survey.highest))
        && let Some(entry) = columns.iter().position(|&column| !inside(column))
    {
        let row = first_row + pointers.partition_point(|&start| start.into() <= entry as i128) - 1;
        return Err(Error::Invalid(format!(
            "row {row} has column {}, but the matrix has {width} columns",
            columns[entry]
        )));
    }
    Ok(survey.non_rises == non_rises_between_rows(pointers, columns))
}

/// Checks the pointers of some `rows` of a matrix, and returns the range of their entries.
pub(super) fn check_pointers<I: Integer>(
    pointers: &[I],
    rows: &Range<usize>,
    height: usize,
    entries: usize,
) -> Result<Range<usize>> {
    let (first, last): (i128, i128) = (pointers[0].into(), pointers[rows.len()].into());
    ensure!(
        rows.start > 0 || first == 0,
        "the row pointers start at {first}, not at 0"
    );
    if ever_falls(pointers)
        && let Some(row) = pointers.windows(2).position(|pair| pair[0] > pair[1])
    {
        return Err(Error::Invalid(format!(
            "the row pointers fall from {} to {} at row {}",
            pointers[row],
            pointers[row + 1],
            rows.start + row
        )));
    }
    ensure!(
        rows.end < height || last == entries as i128,
        "the row pointers end at {last}, but there are {entries} entries"
    );
    ensure!(
        first >= 0 && last <= entries as i128,
        "rows {rows:?} have entries {first}..{last}, but there are {entries} entries"
    );
    Ok(first as usize..last as usize)
}

#[multiversioned]
fn ever_falls<I: Integer>(pointers: &[I]) -> bool {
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
fn survey<I: Integer>(columns: &[I]) -> Option<Survey<I>> {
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
fn non_rises_between_rows<I: Integer>(pointers: &[I], columns: &[I]) -> usize {
    let Some(last) = columns.len().checked_sub(1) else {
        return 0;
    };
    let mut count = 0;
    for (start, end) in pointers.iter().zip(&pointers[1..]) {
        // Clamping in place of branching, as short rows are empty at random.
        let entry = (Into::<i128>::into(*start) as usize).min(last);
        let non_rise = columns[entry] <= columns[entry.saturating_sub(1)];
        count += usize::from(non_rise & (entry > 0) & (start < end));
    }
    count
}
