//! A matrix whose types are known only at run time, and the rows of it that a call reads.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::check::{check_columns, check_lengths, check_pointers};
use super::index::Index;
use crate::error::ensure;
use crate::placement::Operand;
use crate::{
    AnyBuffer, AnySource, AnyView, Conversion, Converted, Device, ElementType, Result,
    with_element, zeroed,
};

/// A borrowed matrix of any types and strides. A call checks only the rows that it reads, so
/// reading a large matrix a few rows at a time takes no longer than reading it whole.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::AsInput;
/// use isokern_core::csr::AnyCsr;
///
/// let (pointers, columns, values) = ([0u8, 1, 2], [1i64, 0], [7u8, 8]);
/// let matrix = AnyCsr::new((2, 2), pointers.source().into(), columns.source().into(), values.source().into());
/// let last_row = device.densify_any(&matrix, None, Some(1..2), None)?.unwrap();
/// assert_eq!(last_row.view().unwrap().as_bytes().unwrap(), [8, 0]);
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AnyCsr<'a> {
    pub(super) shape: (usize, usize),
    pub(super) row_pointers: AnySource<'a>,
    pub(super) columns: AnySource<'a>,
    pub(super) values: AnySource<'a>,
    /// Whether rows are sorted, if the matrix is known to be valid.
    pub(super) sorted: Option<bool>,
    pub(super) is_boolean: bool,
}

/// The sorted matrix that [`Device::sparsify_any`] makes, on its device.
#[derive(Debug)]
#[non_exhaustive]
pub struct CsrBuffers {
    /// The numbers of rows and of columns.
    pub shape: (usize, usize),
    /// Where each row's entries start, and then their count.
    pub row_pointers: AnyBuffer,
    /// Each entry's column.
    pub columns: AnyBuffer,
    /// Each entry's value.
    pub values: AnyBuffer,
}

impl<'a> From<&'a CsrBuffers> for AnyCsr<'a> {
    /// Its fields are public, so it is checked again when it is read.
    fn from(matrix: &'a CsrBuffers) -> Self {
        let parts = [&matrix.row_pointers, &matrix.columns, &matrix.values];
        let [row_pointers, columns, values] = parts.map(Into::into);
        Self::new(matrix.shape, row_pointers, columns, values)
    }
}

/// Some rows of a valid matrix.
pub(super) struct CheckedRows<'a> {
    pub row_pointers: AnySource<'a>,
    pub columns: AnySource<'a>,
    pub values: AnySource<'a>,
    pub sorted: bool,
    pub rows: Range<usize>,
}

pub(super) type RowsCall<'c> = dyn FnMut(CheckedRows<'_>) -> Result<()> + 'c;

impl<'a> AnyCsr<'a> {
    /// Borrows SciPy's `indptr`, `indices` and `data`. The first two hold whole numbers of any types.
    pub fn new(
        shape: (usize, usize),
        row_pointers: AnySource<'a>,
        columns: AnySource<'a>,
        values: AnySource<'a>,
    ) -> Self {
        Self {
            shape,
            row_pointers,
            columns,
            values,
            sorted: None,
            is_boolean: false,
        }
    }

    /// Says whether the values, which are then `u8`, stand for booleans. Those that share a cell are
    /// joined by `or`, where numbers would be added.
    #[must_use]
    pub fn boolean(self, is_boolean: bool) -> Self {
        Self { is_boolean, ..self }
    }

    /// Gives `run` these rows, checked. Of a matrix in host memory, no others reach a device.
    pub(super) fn with_rows(
        &self,
        device: &Device,
        rows: Range<usize>,
        run: &mut RowsCall<'_>,
    ) -> Result<()> {
        let is_resident = self.values.is_in_device_memory();
        if let Some(sorted) = self.sorted
            && (device.is_host() || is_resident || rows.len() == self.shape.0)
        {
            return run(CheckedRows {
                row_pointers: self.row_pointers.clone(),
                columns: self.columns.clone(),
                values: self.values.clone(),
                sorted,
                rows,
            });
        }
        for part in [&self.row_pointers, &self.columns, &self.values] {
            ensure!(
                part.shape().len() == 1,
                "a part of the matrix has shape {:?}, but must have 1 dimension",
                part.shape()
            );
        }
        check_lengths(
            self.shape.0,
            self.row_pointers.len(),
            self.columns.len(),
            self.values.len(),
        )?;
        let index = match self.columns.element() {
            same if same == self.row_pointers.element() && same.size() >= 4 && !same.is_float() => {
                same
            }
            _ => ElementType::I64,
        };
        device.read_on_host(self.row_pointers.clone(), |pointers| {
            device.read_on_host(self.columns.clone(), |columns| {
                device.read_on_host(self.values.clone(), |values| {
                    let parts = [pointers, columns, values];
                    with_element!(index, I in [I32, U32, I64, U64] => {
                        self.cut::<I>(device, parts, rows, run)
                    }, else unreachable!("an index has one of four types"))
                })
            })
        })
    }

    /// Cuts out some rows as a matrix of their own, and checks that.
    fn cut<I: Index>(
        &self,
        device: &Device,
        [pointers, columns, values]: [AnyView<'_>; 3],
        rows: Range<usize>,
        run: &mut RowsCall<'_>,
    ) -> Result<()> {
        let mut pointers = packed::<I>(device, pointers.slice_axis(0, rows.start..rows.end + 1))?;
        let entries = check_pointers(slice::<I>(&pointers), &rows, self.shape.0, columns.len())?;
        if entries.start > 0 {
            let mut moved =
                AnyBuffer::on_host(device, (I::TYPE, size_of::<I>()), &[rows.len() + 1])?;
            let to = cast_slice_mut::<u8, I>(moved.host_bytes_mut().expect(PACKED));
            for (to, pointer) in to.iter_mut().zip(slice::<I>(&pointers)) {
                *to = I::from_usize(pointer.to_usize() - entries.start);
            }
            pointers = Converted::Owned(moved);
        }
        let columns = packed::<I>(device, columns.slice_axis(0, entries.clone()))?;
        let mut values = Converted::Borrowed(values.slice_axis(0, entries).into());
        let (row_pointers, stored) = (slice::<I>(&pointers), slice::<I>(&columns));
        let sorted = match self.sorted {
            Some(sorted) => sorted,
            None => check_columns(rows.start, self.shape.1, row_pointers, stored)?,
        };
        if self.is_boolean && !sorted {
            let flags = values.view().expect(PACKED);
            values = Converted::Owned(one_true_in_each_cell(device, row_pointers, stored, &flags)?);
        }
        run(CheckedRows {
            row_pointers: pointers.source(),
            columns: columns.source(),
            values: values.source(),
            sorted,
            rows: 0..rows.len(),
        })
    }
}

const PACKED: &str = "the part is packed, in host memory";

/// A part of a matrix as a slice of `I`, copied only if it is not one.
fn packed<'a, I: Index>(device: &Device, part: AnyView<'a>) -> Result<Converted<'a>> {
    if part.element() != I::TYPE || part.is_packed() {
        return device.convert(part.into(), I::TYPE, Conversion::Exact);
    }
    let mut copy = AnyBuffer::on_host(device, (I::TYPE, size_of::<I>()), part.shape())?;
    copy.write(&part)?;
    Ok(Converted::Owned(copy))
}

fn slice<'a, I: Index>(part: &'a Converted<'_>) -> &'a [I] {
    cast_slice(part.view().and_then(|view| view.as_bytes()).expect(PACKED))
}

/// Booleans with all but one true entry of each cell made false, so that adding them is an `or`.
fn one_true_in_each_cell<I: Index>(
    device: &Device,
    pointers: &[I],
    columns: &[I],
    flags: &AnyView<'_>,
) -> Result<AnyBuffer> {
    let mut copy = AnyBuffer::on_host(device, (ElementType::U8, 1), flags.shape())?;
    copy.write(flags)?;
    let flags = copy.host_bytes_mut().expect(PACKED);
    let rows = pointers
        .windows(2)
        .map(|ends| ends[0].to_usize()..ends[1].to_usize());
    let mut trues = zeroed::<usize>(rows.clone().map(|row| row.len()).max().unwrap_or(0))?;
    for row in rows {
        trues.clear();
        trues.extend(row.filter(|&entry| flags[entry] != 0));
        trues.sort_unstable_by_key(|&entry| columns[entry]);
        for cell in trues.chunk_by(|&a, &b| columns[a] == columns[b]) {
            cell.iter().for_each(|&entry| flags[entry] = 0);
            flags[cell[0]] = 1;
        }
    }
    Ok(copy)
}
