//! The totals behind a `Stack`, from which its projections come and by which it merges.

use isokern::series;
use isokern::with_array;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{Scalar, detached, to_bytes};

/// They are in host memory, and name no threads, so they outlive a device and survive a fork.
#[pyclass(frozen, module = "isokern._native")]
pub struct Projections(pub series::Projections);

#[pymethods]
impl Projections {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        let device = crate::fork::cpu(py)?;
        detached(py, || series::Projections::from_bytes(&device, saved)).map(Self)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &detached(py, || self.0.to_bytes())?)
    }

    fn read<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let device = crate::fork::cpu(py)?;
        let array = detached(py, || self.0.read(name.parse()?, device.threads()))?;
        Ok(with_array!(array, array => array.into_pyarray(py).into_any()))
    }

    fn merged(&self, py: Python<'_>, later: &Self) -> PyResult<Self> {
        let device = crate::fork::cpu(py)?;
        detached(py, || {
            let mut both = series::Projections::from_bytes(&device, &self.0.to_bytes()?)?;
            both.merge(&later.0).map(|()| Self(both))
        })
    }

    #[getter]
    fn has_moments(&self) -> bool {
        self.0.has_moments()
    }

    /// The least and the greatest value that counts, and the no-data value.
    #[getter]
    fn valid(&self) -> [Option<Scalar>; 3] {
        let valid = self.0.valid();
        [valid.min, valid.max, valid.no_data].map(|value| value.map(Scalar))
    }
}
