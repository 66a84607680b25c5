//! SciPy's CSR matrices.

use std::ops::Range;

use isokern::ElementType::F16;
use isokern::csr::{AnyCsr, ScalarOrArray};
use isokern::reduce::Number;
use isokern::valid::Valid;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::types::{PyFloat, PyInt, PyRange, PySlice};
use pyo3::{intern, prelude::*};

use crate::Device;
use crate::array::{Array, is_boolean};
use crate::buffer::{Buffer, Placed};
use crate::convert::{Count, Scalar, call, detached};
use crate::output::{Destination, hand_over};

/// A threshold or a fill: a number, or an array with one for each pixel.
pub enum PerPixel<'py> {
    Scalar(Scalar),
    Array(Array<'py>),
}

impl<'py> FromPyObject<'_, 'py> for PerPixel<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>() {
            return object.extract().map(Self::Scalar);
        }
        match object.extract::<Array<'py>>() {
            Ok(array) if !array.any()?.shape().is_empty() => Ok(Self::Array(array)),
            Ok(_) => object.extract().map(Self::Scalar),
            Err(error) => object.extract().map(Self::Scalar).map_err(|_| error),
        }
    }
}

impl<'py> PerPixel<'py> {
    pub fn any(&self) -> PyResult<ScalarOrArray<'_, Number>> {
        match self {
            Self::Scalar(scalar) => Ok(ScalarOrArray::Scalar(scalar.0)),
            Self::Array(array) => array.any().map(ScalarOrArray::Array),
        }
    }

    fn array(&self) -> Option<&Array<'py>> {
        match self {
            Self::Scalar(_) => None,
            Self::Array(array) => Some(array),
        }
    }
}

impl Placed for PerPixel<'_> {
    fn buffer(&self) -> Option<&Buffer> {
        self.array()?.buffer()
    }
}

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
        Ok(Self {
            shape: (height, width),
            indptr: object.getattr(intern!(py, "indptr"))?.extract()?,
            indices: object.getattr(intern!(py, "indices"))?.extract()?,
            data: data.extract()?,
            boolean: is_boolean(&data),
        })
    }
}

/// The rows that a pair, a `range` or a `slice` takes of a matrix with `height` rows.
fn chosen_rows(rows: &Bound<'_, PyAny>, height: usize) -> PyResult<Range<usize>> {
    if rows.is_instance_of::<PySlice>() {
        let all = rows.py().get_type::<PyRange>().call1((height,))?;
        return chosen_rows(&all.get_item(rows)?, height);
    }
    if !rows.is_instance_of::<PyRange>() {
        let [Count(start), Count(stop)] = rows.extract::<[Count; 2]>()?;
        return Ok(start..stop);
    }
    let step: isize = rows.getattr("step")?.extract()?;
    if step != 1 {
        return Err(PyValueError::new_err(format!(
            "rows must have a step of 1, not {step}"
        )));
    }
    let Count(start) = rows.getattr("start")?.extract()?;
    Ok(start..start + rows.len()?)
}

#[pymethods]
impl Device {
    /// Expands a SciPy CSR matrix to a dense array, as `toarray` does.
    ///
    /// Cells with no entry get `fill`: a number, an array of the matrix's shape, or a frame, which
    /// makes each row such a frame. For an integer matrix, an array is rounded, and its NaNs become 0.
    /// `rows` is a pair `(start, stop)`, a `range` or a `slice`, to check and expand only those.
    #[pyo3(signature = (csr, *, fill = None, rows = None, out = None))]
    fn densify<'py>(
        &self,
        py: Python<'py>,
        csr: Matrix<'py>,
        fill: Option<PerPixel<'py>>,
        rows: Option<Bound<'py, PyAny>>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut inputs = vec![&csr.indptr, &csr.indices, &csr.data];
        inputs.extend(fill.as_ref().and_then(PerPixel::array));
        let out = Destination::new(py, out, &inputs)?;
        let as_booleans = csr.boolean
            && matches!(
                out,
                Destination::New {
                    resident: false,
                    ..
                }
            );
        let device = self.on(py, &[&csr.data, &csr.indices, &csr.indptr, &fill, &out])?;
        let matrix = AnyCsr::new(
            csr.shape,
            csr.indptr.any()?,
            csr.indices.any()?,
            csr.data.any()?,
        );
        let (matrix, fill) = (
            matrix.boolean(csr.boolean),
            fill.as_ref().map(PerPixel::any).transpose()?,
        );
        let rows = rows
            .map(|rows| chosen_rows(&rows, csr.shape.0))
            .transpose()?;
        let dense = out.run(|out| device.densify_any(&matrix, fill.as_ref(), rows, out))?;
        if as_booleans {
            return dense.call_method1("astype", ("bool",));
        }
        Ok(dense)
    }

    /// Collects what is not zero, or what is greater than `above`, as a SciPy `csr_array`.
    ///
    /// `above` is a number, or an array of a frame's shape. Nothing outside `min_valid` to
    /// `max_valid` is kept. A batch of frames gives a row for each. SciPy has no `float16` matrices,
    /// so such values become `float32`.
    #[pyo3(signature = (a, *, above = None, min_valid = None, max_valid = None))]
    fn sparsify<'py>(
        &self,
        py: Python<'py>,
        a: Bound<'py, PyAny>,
        above: Option<PerPixel<'py>>,
        min_valid: Option<Scalar>,
        max_valid: Option<Scalar>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let dense = a.extract::<Array<'_>>()?;
        let device = self.on(py, &[&dense, &above])?;
        let valid =
            Valid::default().with_range(min_valid.map(|end| end.0), max_valid.map(|end| end.0));
        let (source, above) = (dense.any()?, above.as_ref().map(PerPixel::any).transpose()?);
        let matrix = detached(py, || {
            device.sparsify_any(source, above.as_ref(), valid, None)
        })?;
        let mut data = hand_over(py, matrix.values, false)?;
        if is_boolean(&a) {
            data = data.call_method1("view", ("bool",))?;
        } else if dense.element() == F16 {
            data = data.call_method1("astype", ("f4",))?;
        }
        let (indices, indptr) = (
            hand_over(py, matrix.columns, false)?,
            hand_over(py, matrix.row_pointers, false)?,
        );
        call!(
            py,
            "scipy.sparse",
            "csr_array",
            ((data, indices, indptr), matrix.shape)
        )
    }
}
