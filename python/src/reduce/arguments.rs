//! The arguments that several reductions take.

use isokern::reduce::{self, StatsOptions};

use pyo3::prelude::*;

use crate::array::Array;
use crate::convert::{Axes, Scalar, detached};
use crate::fork::ProcessLocal;

/// NumPy's `axis` and `keepdims`.
pub fn axes(axis: Option<Axes>, keepdims: bool) -> reduce::Axes {
    axis.map_or(reduce::Axes::ALL, |axis| axis.0[..].into())
        .keepdims(keepdims)
}

/// `include`, `min_valid` and `max_valid`.
pub struct Filter<'py>(
    pub Option<Array<'py>>,
    pub Option<Scalar>,
    pub Option<Scalar>,
);

impl Filter<'_> {
    pub fn options(&self) -> PyResult<StatsOptions<'_>> {
        let mut options = StatsOptions::default();
        options.include = self.0.as_ref().map(Array::any).transpose()?;
        options.min_valid = self.1.map(|end| end.0);
        options.max_valid = self.2.map(|end| end.0);
        Ok(options)
    }
}

/// An array of labels, checked and laid out once for many calls of `stats`, on any device.
///
/// Each integer names its element's group, and a negative one names none.
#[pyclass(frozen, module = "isokern")]
pub struct Labels(ProcessLocal<reduce::Labels>);

#[pymethods]
impl Labels {
    #[new]
    pub fn new(py: Python<'_>, labels: Array<'_>) -> PyResult<Self> {
        let (source, host) = (labels.any()?, crate::fork::cpu(py)?);
        let device = match &source {
            isokern::AnySource::Resident(buffer) => buffer.device().clone(),
            isokern::AnySource::Host(_) => host,
        };
        detached(py, || device.labels_any(source)).map(|labels| Self(ProcessLocal::new(labels)))
    }

    /// The shape of the array of labels.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        pyo3::types::PyTuple::new(py, self.prepared()?.shape())
    }

    /// The number of groups: one more than the greatest label.
    #[getter]
    fn groups(&self) -> PyResult<usize> {
        Ok(self.prepared()?.groups())
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<{:?}>", self.prepared()?))
    }
}

impl Labels {
    pub fn prepared(&self) -> PyResult<&reduce::Labels> {
        self.0.get()
    }
}
