//! Sparse matrices.

use isokern::csr::{AnyCsr, ScalarOrArray};
use isokern::{Result, reduce};

use crate::argument::{Growable, Options, Out};
use crate::device::{Device, on};
use crate::number::{Number, valid};
use crate::status::{Status, call, ensure};
use crate::tensor::{Buffer, Dtype, Tensor, input, optional, produce};

/// The options of `isokern_densify`.
#[repr(C)]
pub struct DensifyOptions<'a> {
    pub size: usize,
    /// The value of cells that have no entry. The default is 0.
    pub fill: Number,
    /// In place of `fill`, an array with each cell's own.
    pub fills: Option<&'a Tensor>,
    /// The first row to expand.
    pub first_row: usize,
    /// How many rows to expand. By default, all that are left.
    pub row_count: Number,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for DensifyOptions<'_> {}

/// The options of `isokern_sparsify`. By default it keeps the cells that are not zero.
#[repr(C)]
pub struct SparsifyOptions<'a> {
    pub size: usize,
    /// Keep the cells above this instead.
    pub threshold: Number,
    /// In place of `threshold`, an array of a frame's shape with each cell's own.
    pub thresholds: Option<&'a Tensor>,
    /// Keep no value below this.
    pub min_valid: Number,
    /// Keep no value above this.
    pub max_valid: Number,
    /// Do not keep this value.
    pub no_data: Number,
    /// The type of the indices. The default is 32 bits, or 64 for more cells than those can count.
    pub index: Dtype,
    /// Must be 0.
    pub reserved: u32,
}

// SAFETY: the fields are numbers and pointers.
unsafe impl Growable for SparsifyOptions<'_> {
    const KNOWN_BYTES: usize = std::mem::offset_of!(Self, reserved);
}

/// A matrix in compressed sparse row form, as new buffers. Free each of them.
#[repr(C)]
#[derive(Default)]
pub struct Csr {
    pub height: usize,
    pub width: usize,
    pub row_pointers: Option<Box<Buffer>>,
    pub columns: Option<Box<Buffer>>,
    pub values: Option<Box<Buffer>>,
}

/// One number or an array of them, whichever is given.
pub fn number_or_array(
    number: Number,
    array: Option<&Tensor>,
) -> Result<Option<ScalarOrArray<'_, reduce::Number>>> {
    let (number, array) = (number.get()?, optional(array)?);
    ensure!(
        number.is_none() || array.is_none(),
        "give one number or an array of them, not both"
    );
    Ok(number
        .map(ScalarOrArray::Scalar)
        .or(array.map(ScalarOrArray::Array)))
}

/// Expands a matrix, given as SciPy's `indptr`, `indices` and `data`. Duplicate entries add up.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_densify(
    device: Option<&Device>,
    height: usize,
    width: usize,
    row_pointers: Option<&Tensor>,
    columns: Option<&Tensor>,
    values: Option<&Tensor>,
    options: Options<DensifyOptions<'_>>,
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
) -> Status {
    call(|| {
        result.clear();
        let given = options.get()?;
        let inputs = [row_pointers, columns, values, given.fills];
        produce(out, result, &inputs, |out| {
            let matrix = AnyCsr::new(
                (height, width),
                input(row_pointers, "row_pointers")?,
                input(columns, "columns")?,
                input(values, "values")?,
            )
            .boolean(values.is_some_and(Tensor::is_boolean));
            let end = (given.row_count.to_count()?)
                .map_or(height, |count| given.first_row.saturating_add(count));
            let fill = number_or_array(given.fill, given.fills)?;
            on(device)?.densify_any(&matrix, fill.as_ref(), Some(given.first_row..end), out)
        })
    })
}

/// Makes a sparse matrix of a dense array.
#[unsafe(no_mangle)]
pub extern "C" fn isokern_sparsify(
    device: Option<&Device>,
    dense: Option<&Tensor>,
    options: Options<SparsifyOptions<'_>>,
    matrix: Out<Csr>,
) -> Status {
    call(|| {
        matrix.replace("matrix", || {
            let given = options.get()?;
            let above = number_or_array(given.threshold, given.thresholds)?;
            let valid = valid(given.min_valid, given.max_valid, given.no_data)?;
            let (dense, index) = (input(dense, "dense")?, given.index.optional()?);
            let made = on(device)?.sparsify_any(dense, above.as_ref(), valid, index)?;
            Ok(Csr {
                height: made.shape.0,
                width: made.shape.1,
                row_pointers: Buffer::boxed(made.row_pointers),
                columns: Buffer::boxed(made.columns),
                values: Buffer::boxed(made.values),
            })
        })
    })
}
