//! SciPy's CSR matrices.

use std::ops::Range;

use isokern::csr::{Csr, DensifyOptions, Index, Keep};
use isokern::ndarray::Dimension;
use isokern::{ElementType, with_element};
use numpy::IntoPyArray;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::Device;
use crate::array::{Array, Destination, Element};
use crate::convert::{Count, Scalar, Shape, detached, exception};

/// The shape and the three arrays of a `csr_matrix` or a `csr_array`.
struct Matrix<'py> {
    shape: (usize, usize),
    indptr: Array<'py>,
    indices: Array<'py>,
    data: Array<'py>,
}

impl<'py> FromPyObject<'_, 'py> for Matrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if !object
            .getattr("format")
            .and_then(|format| format.eq("csr"))
            .unwrap_or(false)
        {
            let given = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "densify takes a SciPy CSR matrix, such as `tocsr()` gives, not a {given}"
            )));
        }
        let Shape(shape) = object.getattr("shape")?.extract()?;
        let &[height, width] = shape.slice() else {
            return Err(PyValueError::new_err(format!(
                "densify takes a 2-D matrix, not one of shape {:?}",
                shape.slice()
            )));
        };
        let numpy = object.py().import("numpy")?;
        let part = |name| {
            numpy
                .call_method1("ascontiguousarray", (object.getattr(name)?,))?
                .extract()
        };
        Ok(Self {
            shape: (height, width),
            indptr: part("indptr")?,
            indices: part("indices")?,
            data: part("data")?,
        })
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
        rows: Option<(Count, Count)>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, out) = (
            self.get(py)?,
            Destination::new(py, out, &[&csr.indptr, &csr.indices, &csr.data])?,
        );
        let rows = rows.map_or(0..csr.shape.0, |(start, stop)| start.0..stop.0);
        with_element!(csr.data.element(), T => match csr.indices.element() {
            ElementType::I32 => densify::<T, i32>(&device, &csr, fill, rows, out),
            _ => densify::<T, i64>(&device, &csr, fill, rows, out),
        })
    }

    /// Collects what is not zero, or what is greater than `above`, as a SciPy `csr_array`.
    #[pyo3(signature = (a, *, above = None))]
    fn sparsify<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        above: Option<Scalar>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let device = self.get(py)?;
        with_element!(a.element(), T => match i32::try_from(a.source::<T>()?.raw_dim().size()) {
            Ok(_) => sparsify::<T, i32>(py, &device, &a, above),
            Err(_) => sparsify::<T, i64>(py, &device, &a, above),
        })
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

fn sparsify<'py, T: Element, I: Index + Element>(
    py: Python<'py>,
    device: &isokern::Device,
    a: &Array<'py>,
    above: Option<Scalar>,
) -> PyResult<Bound<'py, PyAny>> {
    let a = a.source::<T>()?;
    let (shape, (indptr, indices, data)) = detached(py, || {
        let keep = above.map_or(Ok(Keep::NonZero), |above| {
            above.0.to_threshold().map(Keep::Above)
        })?;
        let matrix: Csr<T, I> = device.sparsify(&a, keep)?;
        Ok((matrix.shape(), matrix.into_vecs()?))
    })?;
    let arrays = (
        data.into_pyarray(py),
        indices.into_pyarray(py),
        indptr.into_pyarray(py),
    );
    py.import("scipy.sparse")?
        .call_method1("csr_array", (arrays, shape))
}
