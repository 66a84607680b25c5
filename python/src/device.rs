//! The `Device` class.

use isokern::ndarray::Dimension;
use isokern::{ElementType, Info};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};

use crate::array::{Array, Dtype};
use crate::buffer::Buffer;
use crate::convert::{Shape, detached, record};
use crate::fork::{Host, Local, claim_opencl};

/// A processor that runs isokern's operations: "cpu", "opencl", "opencl:N" or "auto".
///
/// Every device returns the same bits. A method takes NumPy arrays or this device's buffers, and
/// returns a buffer if its input is one. A pickled device is opened again by name.
#[pyclass(frozen, module = "isokern")]
pub struct Device {
    asked: String,
    /// `None` for the CPU, whose device each process makes for itself.
    opened: Option<Local<isokern::Device>>,
}

impl Device {
    pub fn get(&self, py: Python<'_>) -> PyResult<isokern::Device> {
        match &self.opened {
            Some(device) => device.get().cloned(),
            None => Ok(Host::get(py)?.device),
        }
    }
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (name = "cpu"))]
    fn new(py: Python<'_>, name: &str) -> PyResult<Self> {
        let opened = match name {
            "cpu" => None,
            "auto" if claim_opencl().is_err() => None,
            _ => {
                claim_opencl()?;
                Some(detached(py, || isokern::open(name))?)
            }
        };
        let opened = opened
            .filter(|device| *device != isokern::cpu())
            .map(Local::new);
        Ok(Self {
            asked: name.into(),
            opened,
        })
    }

    /// The device's name, driver and limits.
    #[getter]
    fn info<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        info(py, self.get(py)?.info())
    }

    /// Copies an array to the device, so that later calls need not.
    fn upload(&self, py: Python<'_>, a: Array<'_>) -> PyResult<Buffer> {
        let (device, a) = (self.get(py)?, a.any()?);
        detached(py, || device.upload_any(a)).map(Buffer::from)
    }

    /// Makes a buffer of zeros, to pass as `out`.
    #[pyo3(signature = (shape, dtype = None))]
    fn zeros(&self, py: Python<'_>, shape: Shape, dtype: Option<Dtype>) -> PyResult<Buffer> {
        let (device, element) = (
            self.get(py)?,
            dtype.map_or(ElementType::F64, |dtype| dtype.0),
        );
        detached(py, || device.zeros_any(element, shape.0.slice())).map(Buffer::from)
    }

    /// Frees the memory that the device keeps for later calls.
    fn release_scratch(&self, py: Python<'_>) -> PyResult<()> {
        self.get(py).map(|device| device.release_scratch())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (&str,)) {
        (py.get_type::<Self>(), (&self.asked,))
    }

    fn __repr__(&self) -> String {
        format!("isokern.Device({:?})", self.asked)
    }
}

/// Describes each device of this machine, by the name that opens it.
#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    claim_opencl()?;
    let found = PyDict::new(py);
    for (name, device) in py.detach(isokern::devices).available {
        found.set_item(name, info(py, &device)?)?;
    }
    Ok(found)
}

fn info<'py>(py: Python<'py>, info: &Info) -> PyResult<Bound<'py, PyAny>> {
    let kind = format!("{:?}", info.kind).to_lowercase();
    let Info {
        name,
        driver,
        compute_units,
        memory,
        max_allocation,
        ..
    } = info;
    record!(
        py,
        "Info",
        (
            name,
            driver,
            kind,
            compute_units,
            memory,
            max_allocation,
            info.supports_f64,
            info.flushes_subnormals
        )
    )
}
