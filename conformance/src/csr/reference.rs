//! `csr` in plain scalar code.

use isokern_core::csr::{DensifyJob, SparsifyJob};
use isokern_core::reduce::Numeric;
use isokern_core::threshold::PixelTest;
use isokern_core::{Element, ElementType, Input, Output, Result, f16, with_element};
use ndarray::{Array2, ArrayView2, aview1};

pub(crate) fn densify(job: DensifyJob<'_>) -> Result<()> {
    match job.values().element() {
        // The sum of two `f16` is exact in `f64`, and rounding it twice is as good as once.
        ElementType::F16 => densify_with(job, |a: f16, b| {
            f16::from_f32((a.to_f64() + b.to_f64()) as f32)
        }),
        ElementType::F32 => densify_with(job, |a: f32, b| a + b),
        ElementType::F64 => densify_with(job, |a: f64, b| a + b),
        integer => {
            with_element!(integer, T in integers => densify_with(job, T::wrapping_add), else unreachable!())
        }
    }
}

fn densify_with<T: Element>(mut job: DensifyJob<'_>, add: fn(T, T) -> T) -> Result<()> {
    let (row_pointers, columns) = (
        read_indices(job.row_pointers())?,
        read_indices(job.columns())?,
    );
    let (values, rows, fill) = (job.values().host::<T>()?, job.rows(), job.fill());
    let fill_array = job.fill_array();
    let mut dense = job.output().host::<T>()?;
    dense.fill(fill);
    if let Some(fill) = fill_array {
        let cells = fill.cells.host::<T>()?;
        for (at, cell) in (fill.first..).zip(&mut dense) {
            *cell = cells[[0, at % cells.len()]];
        }
    }
    for (y, row) in rows.enumerate() {
        let entries = row_pointers[row]..row_pointers[row + 1];
        for entry in entries.clone() {
            dense[[y, columns[entry]]] = T::default();
        }
        for entry in entries {
            let cell = &mut dense[[y, columns[entry]]];
            *cell = add(*cell, values[[0, entry]]);
        }
    }
    Ok(())
}

pub(crate) fn sparsify(job: SparsifyJob<'_>) -> Result<()> {
    with_element!(job.input().element(), T => sparsify_as::<T>(job))
}

fn sparsify_as<T: Numeric>(mut job: SparsifyJob<'_>) -> Result<()> {
    let (mut row_pointers, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    let test = Test::<T>::new(job.test())?;
    for (y, row) in job.input().host::<T>()?.rows().into_iter().enumerate() {
        for (column, &cell) in row.iter().enumerate() {
            if test.passes(cell, (y, column)) {
                columns.push(column);
                values.push(cell);
            }
        }
        row_pointers.push(values.len());
    }
    let Some(entries) = job.reserve(values.len())? else {
        return Ok(());
    };
    write_indices(entries.row_pointers, &row_pointers)?;
    write_indices(entries.columns, &columns)?;
    entries.values.host()?.assign(&aview1(&values));
    Ok(())
}

/// The thresholds and the valid values of `sparsify` and `find_peaks`.
pub(crate) struct Test<'a, T> {
    test: PixelTest<'a>,
    same_type: Option<ArrayView2<'a, T>>,
    other_type: Option<Array2<f64>>,
}

impl<'a, T: Numeric> Test<'a, T> {
    pub(crate) fn new(test: PixelTest<'a>) -> Result<Self> {
        let (same_type, other_type) = match test.thresholds() {
            None => (None, None),
            Some(each) if each.element() == T::TYPE => (Some(each.host()?), None),
            Some(each) if each.item_size() == 4 => {
                (None, Some(each.host::<f32>()?.mapv(f64::from)))
            }
            Some(each) => (None, Some(each.host::<f64>()?.to_owned())),
        };
        Ok(Self {
            test,
            same_type,
            other_type,
        })
    }

    pub(crate) fn is_valid(&self, value: T) -> bool {
        let in_range = |[least, most]: [T; 2]| least <= value && value <= most;
        self.test.valid().is_none_or(in_range) && self.test.no_data() != Some(value)
    }

    /// Whether the value in row `y` and column `x` of the operand is kept.
    pub(crate) fn passes(&self, value: T, (y, x): (usize, usize)) -> bool {
        let is_above = match (&self.same_type, &self.other_type, self.test.threshold()) {
            (Some(each), ..) => value > each[[y % each.nrows(), x]],
            (_, Some(each), _) => value.into().to_f64() > each[[y % each.nrows(), x]],
            (.., Some(threshold)) => value > threshold,
            _ => value != T::default(),
        };
        is_above && self.is_valid(value)
    }
}

fn read_indices(indices: Input<'_>) -> Result<Vec<usize>> {
    Ok(match indices.item_size() {
        4 => indices
            .host::<u32>()?
            .iter()
            .map(|&index| index as usize)
            .collect(),
        _ => indices
            .host::<u64>()?
            .iter()
            .map(|&index| index as usize)
            .collect(),
    })
}

fn write_indices(output: Output<'_>, indices: &[usize]) -> Result<()> {
    let indices = aview1(indices);
    match output.item_size() {
        4 => output.host()?.assign(&indices.mapv(|index| index as u32)),
        _ => output.host()?.assign(&indices.mapv(|index| index as u64)),
    }
    Ok(())
}
