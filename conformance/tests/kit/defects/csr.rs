//! Backends with one defect in `csr`, and the case that catches each.

use isokern_core::csr::{DensifyJob, SparsifyJob};
use isokern_core::{Backend, Element, Result, Rows};
use ndarray::{ArrayViewMut1, aview1, s};

use super::Defect;

/// A column and a value.
type Entry = (usize, f32);

/// A backend that densifies `f32` by calling `paint` with each row, its entries and the fill value.
fn painting(paint: fn(ArrayViewMut1<'_, f32>, &[Entry], f32)) -> Defect {
    Defect::densify(move |_, mut job| {
        let rows: Vec<_> = job
            .rows()
            .map(|row| entries(&job, row))
            .collect::<Result<_>>()?;
        let fill = job.fill();
        for (row, entries) in job.output().host()?.rows_mut().into_iter().zip(rows) {
            paint(row, &entries, fill);
        }
        Ok(())
    })
}

fn entries(job: &DensifyJob<'_>, row: usize) -> Result<Vec<Entry>> {
    let pointers = job.row_pointers().host::<u32>()?.row_slice(0);
    let (columns, values) = (job.columns().host::<u32>()?, job.values().host::<f32>()?);
    let entry = |entry| (columns[[0, entry]] as usize, values[[0, entry]]);
    Ok((pointers[row] as usize..pointers[row + 1] as usize)
        .map(entry)
        .collect())
}

/// The right way to paint a row.
fn paint(mut row: ArrayViewMut1<'_, f32>, entries: &[Entry], fill: f32) {
    row.fill(fill);
    entries.iter().for_each(|&(column, _)| row[column] = 0.0);
    entries
        .iter()
        .for_each(|&(column, value)| row[column] += value);
}

#[test]
fn no_zero_fill() {
    painting(|mut row, entries, _| {
        entries
            .iter()
            .for_each(|&(column, value)| row[column] = value)
    })
    .caught_by("csr/densify/f32/edge_sizes");
}

#[test]
fn the_last_duplicate_wins() {
    painting(|mut row, entries, fill| {
        row.fill(fill);
        entries
            .iter()
            .for_each(|&(column, value)| row[column] = 0.0 + value);
    })
    .caught_by("csr/densify/f32/duplicates");
}

#[test]
fn duplicates_add_backwards() {
    painting(|row, entries, fill| paint(row, &Vec::from_iter(entries.iter().rev().copied()), fill))
        .caught_by("csr/densify/f32/duplicates");
}

#[test]
fn entries_add_to_the_fill_value() {
    painting(|mut row, entries, fill| {
        row.fill(fill);
        entries
            .iter()
            .for_each(|&(column, value)| row[column] += value);
    })
    .caught_by("csr/densify/f32/fill");
}

#[test]
fn sums_start_at_negative_zero() {
    painting(|mut row, entries, fill| {
        row.fill(fill);
        entries.iter().for_each(|&(column, _)| row[column] = -0.0);
        entries
            .iter()
            .for_each(|&(column, value)| row[column] += value);
    })
    .caught_by("csr/densify/f32/special_values");
}

#[test]
fn columns_are_cut_to_16_bits() {
    painting(|row, entries, fill| {
        let cut = entries
            .iter()
            .map(|&(column, value)| (column % (1 << 16), value));
        paint(row, &Vec::from_iter(cut), fill);
    })
    .caught_by("csr/densify/f32/lopsided");
}

#[test]
fn the_range_of_rows_always_starts_at_0() {
    Defect::densify(|reference, mut job| {
        if job.rows().start == 0 {
            return reference.densify(job);
        }
        for row in 0..job.rows().len() {
            let (entries, fill) = (entries(&job, row)?, job.fill());
            paint(job.output().host()?.slice_move(s![row, ..]), &entries, fill);
        }
        Ok(())
    })
    .caught_by("csr/densify/f32/row_ranges");
}

/// Fills the result with the cells that `keep` accepts, given their row-major places.
fn keep_cells<T: Element>(
    job: &mut SparsifyJob<'_>,
    keep: impl Fn(T, usize) -> bool,
) -> Result<()> {
    let (mut pointers, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for (y, row) in job.input().host::<T>()?.rows().into_iter().enumerate() {
        for (x, &cell) in row.iter().enumerate() {
            if keep(cell, y * row.len() + x) {
                columns.push(x as u32);
                values.push(cell);
            }
        }
        pointers.push(values.len() as u32);
    }
    if let Some(entries) = job.reserve(values.len())? {
        entries.row_pointers.host()?.assign(&aview1(&pointers));
        entries.columns.host()?.assign(&aview1(&columns));
        entries.values.host()?.assign(&aview1(&values));
    }
    Ok(())
}

/// A backend that sparsifies `f32`, keeping the cells that `keep` accepts given the threshold.
fn keeping(keep: fn(f32, Option<f32>) -> bool) -> Defect {
    Defect::sparsify(move |_, mut job: SparsifyJob<'_>| {
        let threshold = job.threshold();
        keep_cells(&mut job, |cell, _| keep(cell, threshold))
    })
}

#[test]
fn nan_counts_as_zero() {
    keeping(|cell, threshold| threshold.map_or(cell.abs() > 0.0, |threshold| cell > threshold))
        .caught_by("csr/sparsify/f32/special_values");
}

#[test]
fn negative_zero_is_kept() {
    keeping(|cell, threshold| threshold.map_or(cell.to_bits() != 0, |threshold| cell > threshold))
        .caught_by("csr/sparsify/f32/special_values");
}

#[test]
fn the_threshold_itself_is_kept() {
    keeping(|cell, threshold| threshold.map_or(cell != 0.0, |threshold| cell >= threshold))
        .caught_by("csr/sparsify/f32/special_values");
}

#[test]
fn subnormals_count_as_zero() {
    keeping(|cell, threshold| {
        threshold.map_or(cell != 0.0 && !cell.is_subnormal(), |threshold| {
            cell > threshold
        })
    })
    .caught_by("csr/sparsify/f32/subnormals");
}

/// A backend that sparsifies `u16` by asking `keep` about each cell, given its place in the thresholds.
fn keeping_above(keep: fn(u16, usize, &[f32]) -> bool) -> Defect {
    Defect::sparsify(move |real, mut job: SparsifyJob<'_>| {
        let Some(each) = job.test().thresholds().filter(|each| each.item_size() == 4) else {
            return real.sparsify(job);
        };
        let each = each.host::<f32>()?.to_slice().unwrap();
        let most = job.test().valid().map_or(u16::MAX, |[_, most]| most);
        keep_cells(&mut job, |cell, at| cell <= most && keep(cell, at, each))
    })
}

/// A backend that sparsifies `u16` by asking `is_valid` about each cell, given the valid range and
/// the no-data value.
fn validating(is_valid: fn(u16, [u16; 2], Option<u16>) -> bool) -> Defect {
    Defect::sparsify(move |real, mut job: SparsifyJob<'_>| {
        let test = job.test();
        let (Some(range), None) = (test.valid(), test.thresholds()) else {
            return real.sparsify(job);
        };
        keep_cells(&mut job, |cell: u16, _| {
            cell > test.threshold().unwrap_or(0) && is_valid(cell, range, test.no_data())
        })
    })
}

#[test]
fn a_valid_range_that_lacks_an_end() {
    for defect in [
        validating(|cell, [least, _], no_data| least <= cell && Some(cell) != no_data),
        validating(|cell, [_, most], no_data| cell <= most && Some(cell) != no_data),
        validating(|cell, [least, most], no_data| {
            (least..most).contains(&cell) && Some(cell) != no_data
        }),
    ] {
        defect.caught_by("csr/sparsify_above/u16/thresholds");
    }
}

#[test]
fn a_no_data_value_that_is_kept_inside_the_valid_range() {
    validating(|cell, [least, most], _| (least..=most).contains(&cell))
        .caught_by("csr/sparsify_above/u16/thresholds");
}

#[test]
fn thresholds_cast_to_the_type_of_the_pixels() {
    keeping_above(|cell, at, each| cell > each[at % each.len()] as u16)
        .caught_by("csr/sparsify_above/u16/thresholds");
}

#[test]
fn thresholds_that_do_not_start_again_with_each_frame() {
    keeping_above(|cell, at, each| f32::from(cell) > each[at.min(each.len() - 1)])
        .caught_by("csr/sparsify_above/u16/random_shapes");
}

#[test]
fn entries_added_to_an_array_of_fills() {
    Defect::densify(|_, mut job| {
        let rows: Vec<_> = job
            .rows()
            .map(|row| entries(&job, row))
            .collect::<Result<_>>()?;
        let fill = job.fill_array().unwrap().cells.host::<f32>()?;
        for (mut row, entries) in job.output().host::<f32>()?.rows_mut().into_iter().zip(rows) {
            row.assign(&fill.row(0));
            entries
                .iter()
                .for_each(|&(column, value)| row[column] += value);
        }
        Ok(())
    })
    .caught_by("csr/densify_over/f32/random_shapes");
}
