//! The run-time typed calls, with their checks and their rules of conversion.

use std::ops::Range;

use ndarray::{Dimension, IxDyn};

use super::any::{AnyCsr, CsrBuffers};
use super::job::{DensifyJob, Entries, FillArray, Reserve, SparsifyJob};
use crate::any::{Staged, check_output};
use crate::error::ensure;
use crate::reduce::Number;
use crate::threshold::{ElementBytes, ScalarOrArray, StagedTest};
use crate::valid::Valid;
use crate::{
    AnyBuffer, AnySource, AnyTarget, AnyView, Conversion, Device, ElementType, Error, Feature,
    Result, with_element,
};

/// What cells without an entry get.
pub(super) enum Fill<'a> {
    Value(ElementBytes),
    Array(AnySource<'a>),
}

impl Device {
    /// [`densify`](Self::densify) or [`densify_over`](Self::densify_over) for a matrix of any types.
    /// The default `fill` is 0, and the default `rows` are all.
    pub fn densify_any(
        &self,
        matrix: &AnyCsr<'_>,
        fill: Option<&ScalarOrArray<'_, Number>>,
        rows: Option<Range<usize>>,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        let fill = match fill.unwrap_or(&ScalarOrArray::Scalar(Number::Integer(0))) {
            ScalarOrArray::Array(array) => Fill::Array(array.clone()),
            ScalarOrArray::Scalar(value) => isokern_host::in_standard_float_mode(|| {
                with_element!(matrix.values.element(), T => value.to_element::<T>().map(ElementBytes::of))
            })
            .map(Fill::Value)
            .map_err(|error| Error::Invalid(format!("the fill {error}")))?,
        };
        self.expand(matrix, fill, rows, out)
    }

    /// The body of every form of `densify`. A typed fill arrives here with its own bits.
    pub(super) fn expand(
        &self,
        matrix: &AnyCsr<'_>,
        fill: Fill<'_>,
        rows: Option<Range<usize>>,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        let (element, (height, width)) = (matrix.values.element(), matrix.shape);
        let (value, array) = match fill {
            Fill::Value(value) => (value, None),
            Fill::Array(array) => (
                with_element!(element, T => ElementBytes::of(T::default())),
                Some(array),
            ),
        };
        self.call(&[&matrix.values, &array, &out]).run(|device| {
            let rows = rows.unwrap_or(0..height);
            ensure!(
                rows.start <= rows.end && rows.end <= height,
                "cannot take rows {rows:?} of a matrix with {height} rows"
            );
            let shape = dense_shape(matrix.shape, rows.len(), array.as_ref(), out.as_ref())?;
            let array = array
                .map(|array| device.stage_fill(array, matrix, &rows))
                .transpose()?;
            let (mut made, mut filled) = (None, false);
            let mut target = match out {
                Some(out) => check_output(&out, element, shape.slice()).map(|()| out)?,
                None => {
                    let (buffer, is_zeros) =
                        AnyBuffer::new(device, (element, element.size()), shape.slice(), true)?;
                    filled =
                        is_zeros && array.is_none() && value.get().iter().all(|&byte| byte == 0);
                    made.insert(buffer).into()
                }
            };
            matrix.with_rows(device, rows, &mut |matrix| {
                if target.is_empty() || width == 0 {
                    return Ok(());
                }
                let row_pointers = device.stage(matrix.row_pointers)?;
                let columns = device.stage(or_spare(matrix.columns)?)?;
                let values = device.stage(or_spare(matrix.values)?)?;
                device.fill_rows(target.reborrow(), |output| {
                    device.backend().densify(DensifyJob {
                        row_pointers: row_pointers.input(),
                        columns: columns.input(),
                        values: values.input(),
                        sorted: matrix.sorted,
                        rows: matrix.rows,
                        fill: value.get(),
                        fill_array: array.as_ref().map(|(cells, first)| FillArray {
                            cells: cells.input(),
                            first: *first,
                        }),
                        filled,
                        output,
                    })
                })
            })?;
            Ok(made)
        })
    }

    /// Stages a fill as one row, and says where in it the first of `rows` starts.
    fn stage_fill<'a>(
        &self,
        fill: AnySource<'a>,
        matrix: &AnyCsr<'_>,
        rows: &Range<usize>,
    ) -> Result<(Staged<'a>, usize)> {
        self.require_if(true, Feature::FillArray, "an array as the fill")?;
        let is_whole = fill.shape() == [matrix.shape.0, matrix.shape.1];
        let (fill, first) = match self.locate(fill)? {
            AnySource::Host(view) if is_whole => (view.slice_axis(0, rows.clone()).into(), 0),
            fill if is_whole => (fill, rows.start * matrix.shape.1),
            frame => (frame, 0),
        };
        let (element, ndim) = (matrix.values.element(), fill.shape().len());
        let fill = self.convert(fill, element, Conversion::Rounded);
        let fill = fill.map_err(|error| match error {
            Error::Invalid(cause) => Error::Invalid(format!("the fill's {cause}")),
            other => other,
        })?;
        Ok((self.stage_packed_rows(fill, ndim)?, first))
    }

    /// [`sparsify`](Self::sparsify) for an array of any type. It keeps the `valid` cells that are
    /// above the threshold, or with none those that are not zero.
    ///
    /// By default the indices are `i32`, or `i64` for an array with more cells than that can count.
    pub fn sparsify_any(
        &self,
        dense: AnySource<'_>,
        above: Option<&ScalarOrArray<'_, Number>>,
        valid: Valid,
        index: Option<ElementType>,
    ) -> Result<CsrBuffers> {
        let thresholds = above.and_then(ScalarOrArray::as_array).cloned();
        self.call(&[&dense, &thresholds]).run(|device| {
            let (shape, element) = (dense.shape(), dense.element());
            let (batch, frame) = shape.split_at(shape.len().saturating_sub(2));
            let (shape @ (height, width), row_ndim) = match (batch, frame) {
                ([], &[height, width]) => ((height, width), 1),
                (_, &[height, width]) => ((batch.iter().product(), height * width), 2),
                _ => {
                    return Err(Error::Invalid(format!(
                        "the dense array has shape {shape:?}, but must have 2 dimensions, or more for a batch"
                    )));
                }
            };
            if let Some(actual) = thresholds.as_ref().map(AnySource::shape) {
                ensure!(
                    actual == frame || actual == dense.shape(),
                    "the threshold has shape {actual:?}, but shape {frame:?} is needed"
                );
            }
            let fits_i32 = i32::try_from(dense.len().max(width)).is_ok();
            let index = index.unwrap_or(if fits_i32 { ElementType::I32 } else { ElementType::I64 });
            check_fits(index, width, "columns")?;
            let test = StagedTest::new(device, element, above, valid, row_ndim)?;
            let mut result = PendingMatrix { device, height, index, element, arrays: None };
            if !dense.is_empty() {
                device.backend().sparsify(SparsifyJob {
                    input: device.stage_rows(dense, row_ndim)?.input(),
                    test: test.test(),
                    index,
                    result: &mut result,
                })?;
            }
            let [row_pointers, columns, values] = match result.arrays {
                Some(arrays) => arrays,
                None => result.make(0, Device::zeros_any)?,
            };
            Ok(CsrBuffers { shape, row_pointers, columns, values })
        })
    }
}

/// The shape of `rows` dense rows. Each is a frame if the fill or the output says so.
fn dense_shape(
    (height, width): (usize, usize),
    rows: usize,
    fill: Option<&AnySource<'_>>,
    out: Option<&AnyTarget<'_>>,
) -> Result<IxDyn> {
    let is_row = |frame: &[usize]| !frame.is_empty() && frame.iter().product::<usize>() == width;
    let frame = match (fill.map(AnySource::shape), out.map(AnyTarget::shape)) {
        (Some(fill), _) if fill != [height, width] => {
            ensure!(
                is_row(fill),
                "the fill has shape {fill:?}, but needs the matrix's shape, [{height}, {width}], or that of a frame with {width} pixels"
            );
            fill
        }
        (None, Some([_, frame @ ..])) if frame.len() > 1 && is_row(frame) => frame,
        _ => return Ok(IxDyn(&[rows, width])),
    };
    Ok(IxDyn(&[&[rows], frame].concat()))
}

/// Devices have no empty allocation, and the output of a matrix without entries must still be filled.
fn or_spare(part: AnySource<'_>) -> Result<AnySource<'_>> {
    static SPARE: u64 = 0;
    if !part.is_empty() {
        return Ok(part);
    }
    let bytes = &bytemuck::bytes_of(&SPARE)[..part.item_size()];
    AnyView::from_bytes(part.element(), &[1], bytes).map(Into::into)
}

fn check_fits(index: ElementType, count: usize, what: &str) -> Result<()> {
    let fits = with_element!(index, I in [I32, U32, I64, U64] => I::try_from(count).is_ok(), else {
        return Err(Error::Invalid(format!("indices are i32, u32, i64 or u64, not {index}")));
    });
    ensure!(
        fits,
        "{count} {what} are too many for {index} indices: use 64-bit ones"
    );
    Ok(())
}

/// The result of a sparsify, whose arrays exist once the backend has counted some entries.
struct PendingMatrix<'a> {
    device: &'a Device,
    height: usize,
    index: ElementType,
    element: ElementType,
    arrays: Option<[AnyBuffer; 3]>,
}

impl PendingMatrix<'_> {
    fn make(
        &self,
        entries: usize,
        make: fn(&Device, ElementType, &[usize]) -> Result<AnyBuffer>,
    ) -> Result<[AnyBuffer; 3]> {
        Ok([
            make(self.device, self.index, &[self.height + 1])?,
            make(self.device, self.index, &[entries])?,
            make(self.device, self.element, &[entries])?,
        ])
    }
}

impl Reserve for PendingMatrix<'_> {
    fn reserve(&mut self, count: usize) -> Result<Option<Entries<'_>>> {
        self.arrays = None;
        if count == 0 {
            return Ok(None);
        }
        check_fits(self.index, count, "entries")?;
        let arrays = self.make(count, Device::allocate)?;
        let [row_pointers, columns, values] =
            self.arrays.insert(arrays).each_mut().map(AnyBuffer::output);
        Ok(Some(Entries {
            row_pointers,
            columns,
            values,
        }))
    }
}
