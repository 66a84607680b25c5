//! The `Device` class.

use isokern::ndarray::Dimension;
use isokern::{ElementType, Info};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};

use crate::array::Array;
use crate::buffer::{Buffer, Placed};
use crate::convert::{Shape, detached, record};
use crate::drivers;
use crate::dtype::Dtype;
use crate::fork::{ProcessLocal, claim_drivers};

/// A processor that runs isokern's operations: "cpu", "cuda", "opencl", "cuda:N", "opencl:N" or "auto".
///
/// Every device returns the same bits. A method takes host arrays or this device's buffers, and
/// returns a buffer if its input is one. A pickled device is opened again by name.
///
/// `None` is the device of the module's functions: it computes where an argument lies, and on the
/// CPU if all are on the host.
#[pyclass(frozen, module = "isokern")]
pub struct Device {
    asked: Option<String>,
    /// `None` for the CPU, whose device each process makes for itself.
    opened: Option<ProcessLocal<isokern::Device>>,
}

impl Device {
    pub fn get(&self, py: Python<'_>) -> PyResult<isokern::Device> {
        match &self.opened {
            Some(device) => device.get().cloned(),
            None => crate::fork::cpu(py),
        }
    }

    /// The device for a call with these arrays, masks and outputs. A named one never switches.
    pub fn on(&self, py: Python<'_>, arguments: &[&dyn Placed]) -> PyResult<isokern::Device> {
        let mut buffers = arguments.iter().filter_map(|argument| argument.buffer());
        match (self.asked.as_deref(), buffers.next()) {
            (None | Some("auto"), Some(buffer)) => buffer.device(),
            _ => self.get(py),
        }
    }
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (name = Some("cpu")), text_signature = "(name='cpu')")]
    fn new(py: Python<'_>, name: Option<&str>) -> PyResult<Self> {
        let opened = match name {
            None | Some("cpu") => None,
            Some("auto") if claim_drivers().is_err() => None,
            Some(name) => {
                drivers::prepare(py)?;
                match (name, name.strip_prefix("cuda:").map(str::parse)) {
                    ("auto", _) => Some(drivers::auto_device(py)?),
                    ("cuda", _) => Some(drivers::cuda_device(py, None)?),
                    (_, Some(Ok(ordinal))) => Some(drivers::cuda_device(py, Some(ordinal))?),
                    _ => Some(detached(py, || isokern::open(name))?),
                }
            }
        };
        let opened = opened
            .filter(|device| *device != isokern::cpu())
            .map(ProcessLocal::new);
        Ok(Self {
            asked: name.map(String::from),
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

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Option<&str>,)) {
        (py.get_type::<Self>(), (self.asked.as_deref(),))
    }

    fn __repr__(&self) -> String {
        match &self.asked {
            Some(name) => format!("isokern.Device({name:?})"),
            None => "isokern.Device(None)".into(),
        }
    }
}

/// Describes each device of this machine, by the name that opens it.
#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    drivers::prepare(py)?;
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
