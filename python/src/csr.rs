//! SciPy's CSR matrices.

use std::ops::Range;

use isokern::ElementType::{F16, I32, I64};
use isokern::csr::{Csr, DensifyOptions, Index, Keep};
use isokern::ndarray::Dimension;
use isokern::with_element;
use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::{intern, prelude::*};

use crate::Device;
use crate::array::{Array, Element, is_boolean};
use crate::convert::{Count, Scalar, call, detached, exception};
use crate::output::{Destination, hand_over};

/// The shape and the three arrays of a `csr_matrix` or a `csr_array`.
struct Matrix<'py> {
    shape: (usize, usize),
    indptr: Array<'py>,
    indices: Array<'py>,
    data: Array<'py>,
    boolean: bool,
}

impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        if !object
            .getattr(intern!(py, "format"))
            .and_then(|format| format.eq(intern!(py, "csr")))
            .unwrap_or(false)
        {
            let given = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "densify takes a SciPy CSR matrix, such as `tocsr()` gives, not {given}"
            )));
        }
        let shape = object.getattr(intern!(py, "shape"))?;
        let Ok((Count(height), Count(width))) = shape.extract() else {
            return Err(PyValueError::new_err(format!(
                "densify takes a 2-D matrix, not one of shape {shape}"
            )));
        };
        let data = object.getattr(intern!(py, "data"))?;
        let mut indptr = contiguous(&object.getattr(intern!(py, "indptr"))?)?;
        let mut indices = contiguous(&object.getattr(intern!(py, "indices"))?)?;
        // SciPy makes no other pairs itself, but works with them once they are assigned.
        if !matches!(
            (indptr.element(), indices.element()),
            (I32, I32) | (I64, I64)
        ) {
            let widen = |name| {
                object
                    .getattr(name)?
                    .call_method1("astype", ("i8",))?
                    .extract()
            };
            (indptr, indices) = (widen("indptr")?, widen("indices")?);
        }
        Ok(Self {
            shape: (height, width),
            indptr,
            indices,
            data: contiguous(&data)?,
            boolean: is_boolean(&data),
        })
    }
}

/// A part of a matrix, copied only if it has gaps.
fn contiguous<'py>(part: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    match part.extract()? {
        Array::Host(array, _) if !array.is_c_contiguous() => array.call_method0("copy")?.extract(),
        array => Ok(array),
    }
}

#[pymethods]
impl Device {
    /// Expands a SciPy CSR matrix to a dense array, as `toarray` does.
    ///
    /// Cells with no entry get `fill`. `rows` is a pair `(start, stop)`, to expand only those.
    #[pyo3(signature = (csr, *, fill = None, rows = None, out = None))]
    fn densify<'py>(
        &self,
        py: Python<'py>,
        csr: Matrix<'py>,
        fill: Option<Scalar>,
        rows: Option<[Count; 2]>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let as_booleans = csr.boolean && out.is_none();
        let (device, out) = (
            self.get(py)?,
            Destination::new(py, out, &[&csr.indptr, &csr.indices, &csr.data])?,
        );
        let rows = rows.map_or(0..csr.shape.0, |[start, stop]| start.0..stop.0);
        let dense = with_element!(csr.data.element(), T => match csr.indices.element() {
            I32 => densify::<T, i32>(&device, &csr, fill, rows, out),
            _ => densify::<T, i64>(&device, &csr, fill, rows, out),
        })?;
        if as_booleans {
            return dense.call_method1("astype", ("bool",));
        }
        Ok(dense)
    }

    /// Collects what is not zero, or what is greater than `above`, as a SciPy `csr_array`.
    ///
    /// SciPy has no `float16` matrices, so such values become `float32`.
    #[pyo3(signature = (a, *, above = None))]
    fn sparsify<'py>(
        &self,
        py: Python<'py>,
        a: Bound<'py, PyAny>,
        above: Option<Scalar>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, dense) = (self.get(py)?, a.extract::<Array<'_>>()?);
        let (shape, [mut data, indices, indptr]) = with_element!(dense.element(), T => {
            match i32::try_from(dense.source::<T>()?.raw_dim().size()) {
                Ok(_) => sparsify::<T, i32>(py, &device, &dense, above),
                Err(_) => sparsify::<T, i64>(py, &device, &dense, above),
            }
        })?;
        if is_boolean(&a) {
            data = data.call_method1("view", ("bool",))?;
        } else if dense.element() == F16 {
            data = data.call_method1("astype", ("f4",))?;
        }
        call!(
            py,
            "scipy.sparse",
            "csr_array",
            ((data, indices, indptr), shape)
        )
    }
}

fn densify<'py, T: Element, I: Index + Element>(
    device: &isokern::Device,
    csr: &Matrix<'py>,
    fill: Option<Scalar>,
    rows: Range<usize>,
    out: Destination<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let fill = fill
        .map_or(Ok(T::default()), |fill| fill.0.to_element())
        .map_err(exception)?;
    let options = DensifyOptions::default().fill(fill).rows(rows);
    let (shape, indptr, indices, data) = (
        csr.shape,
        csr.indptr.slice::<I>()?,
        csr.indices.slice::<I>()?,
        csr.data.slice::<T>()?,
    );
    let checked = || Csr::new(shape, indptr, indices, data);
    out.produce(
        || device.densify(&checked()?, &options),
        |out| device.densify_into(&checked()?, &options, out),
    )
}

/// A matrix's shape, and SciPy's `data`, `indices` and `indptr`.
type Parts<'py> = ((usize, usize), [Bound<'py, PyAny>; 3]);

fn sparsify<'py, T: Element, I: Index + Element>(
    py: Python<'py>,
    device: &isokern::Device,
    a: &Array<'py>,
    above: Option<Scalar>,
) -> PyResult<Parts<'py>> {
    let a = a.source::<T>()?;
    let matrix: Csr<T, I> = detached(py, || {
        let threshold = above.map(|above| above.0.to_threshold()).transpose()?;
        device.sparsify(&a, threshold.map_or(Keep::NonZero, Keep::Above))
    })?;
    let shape = matrix.shape();
    let (indptr, indices, data) = matrix.into_buffers(device).map_err(exception)?;
    let parts = [
        hand_over(py, data, false)?,
        hand_over(py, indices, false)?,
        hand_over(py, indptr, false)?,
    ];
    Ok((shape, parts))
}
