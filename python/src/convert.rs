//! Scalars, errors and records, between Rust and Python.

use std::str::FromStr;

use isokern::Error;
use isokern::ndarray::{Dimension, IxDyn};
use isokern::reduce::Number;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

pyo3::create_exception!(
    isokern,
    TruncatedError,
    PyValueError,
    "A stream or a file ends too early, as one does while it is being written."
);

/// The ordinary exception for an error.
pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Unsupported(_) | Error::Mistyped(_) => PyTypeError::new_err(message),
        Error::Truncated(_) => TruncatedError::new_err(message),
        Error::OutOfMemory(_) => PyMemoryError::new_err(message),
        Error::NoDevice(_) | Error::Driver(_) => PyOSError::new_err(message),
        // With a number, Python picks the subclass, such as `FileNotFoundError`.
        Error::Io { path, cause } => match cause.raw_os_error() {
            Some(number) => {
                let words = cause
                    .to_string()
                    .replace(&format!(" (os error {number})"), "");
                PyOSError::new_err((number, words, path.into_os_string()))
            }
            None => PyOSError::new_err(message),
        },
        _ => PyValueError::new_err(message),
    }
}

/// Runs an operation with the GIL released.
pub fn detached<R: Send>(
    py: Python<'_>,
    run: impl FnOnce() -> isokern::Result<R> + Send,
) -> PyResult<R> {
    py.detach(run).map_err(exception)
}

/// The choice that a name stands for, such as a dialect.
pub fn named<T: FromStr<Err = Error>>(name: &str) -> PyResult<T> {
    name.parse().map_err(exception)
}

/// An integer or a float, from Python or NumPy. Integers stay exact.
#[derive(Clone, Copy)]
pub struct Scalar(pub Number);

impl Scalar {
    pub fn of(number: impl Into<Number>) -> Self {
        Self(number.into())
    }
}

impl FromPyObject<'_, '_> for Scalar {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        object
            .extract::<i128>()
            .map(Self::of)
            .or_else(|_| object.extract::<f64>().map(Self::of))
    }
}

impl<'py> IntoPyObject<'py> for Scalar {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0 {
            Number::Integer(value) => value.into_bound_py_any(py),
            float => float.to_f64().into_bound_py_any(py),
        }
    }
}

/// A size or a count. A negative one is a `ValueError`, where PyO3 gives an `OverflowError`.
#[derive(Clone, Copy)]
pub struct Count(pub usize);

impl FromPyObject<'_, '_> for Count {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let value: i128 = object.extract()?;
        let count = value.try_into().map(Self);
        count.map_err(|_| PyValueError::new_err(format!("{value} is not a size or a count")))
    }
}

/// A shape: one length, or a sequence of them.
pub struct Shape(pub IxDyn);

impl FromPyObject<'_, '_> for Shape {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let lengths: Vec<Count> = match object.len() {
            Ok(_) => object.extract()?,
            Err(_) => vec![object.extract()?],
        };
        crate::dtype::check_ndim(lengths.len())?;
        Ok(Self(IxDyn(
            &lengths.iter().map(|len| len.0).collect::<Vec<_>>(),
        )))
    }
}

/// One axis, or a sequence of them.
pub struct Axes(pub Vec<isize>);

impl FromPyObject<'_, '_> for Axes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let axes = object
            .extract()
            .map(|axis| vec![axis])
            .or_else(|_| object.extract());
        axes.map(Self).map_err(|_: PyErr| {
            PyTypeError::new_err(format!(
                "an axis is an integer or a tuple of them, not {object:?}"
            ))
        })
    }
}

/// A position that indexes its array: an integer in one dimension, and otherwise a tuple.
pub struct Position(pub IxDyn);

impl<'py> IntoPyObject<'py> for Position {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0.slice() {
            [index] => index.into_bound_py_any(py),
            indices => Ok(PyTuple::new(py, indices)?.into_any()),
        }
    }
}

/// Calls a function of a Python module. Importing takes longer than a small operation, so each
/// place does it once.
macro_rules! call {
    ($py:expr, $module:literal, $name:literal, $arguments:expr) => {{
        static FUNCTION: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        (FUNCTION.import($py, $module, $name)).and_then(|function| function.call1($arguments))
    }};
}
pub(crate) use call;

/// Makes one of the named tuples in `isokern._results`.
macro_rules! record {
    ($py:expr, $name:literal, $fields:expr) => {
        $crate::convert::call!($py, "isokern._results", $name, $fields)
    };
}
pub(crate) use record;

/// Turns a serialisable value into dicts and lists.
pub fn plain<'py>(py: Python<'py>, value: &impl serde::Serialize) -> PyResult<Bound<'py, PyAny>> {
    let text =
        serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()))?;
    call!(py, "json", "loads", (text,))
}

/// A copy, or a `MemoryError` where `PyBytes::new` would panic.
pub fn to_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |copy| {
        copy.copy_from_slice(bytes);
        Ok(())
    })
}
