//! Carries frames from the Python thread that iterates a source to the loader's threads.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use isokern::ndarray::Dimension;
use isokern::series::FrameSource;
use isokern::valid::{Detector, Valid};
use isokern::{AnySource, ElementType, Error};
use isokern_host::lock;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::array::Array;
use crate::convert::{Scalar, Shape, detached};
use crate::dtype::Dtype;

/// Each `put` waits for room, and returns false if the series has stopped.
#[pyclass(frozen, module = "isokern._native")]
pub struct Feeder(Mutex<Option<SyncSender<FrameSource>>>);

impl Feeder {
    pub fn new() -> (Self, Receiver<FrameSource>) {
        let (sender, receiver) = sync_channel(1);
        (Self(Mutex::new(Some(sender))), receiver)
    }

    fn put(&self, py: Python<'_>, source: FrameSource) -> bool {
        let sender = lock(&self.0).clone();
        py.detach(|| sender.is_some_and(|sender| sender.send(source).is_ok()))
    }
}

fn valid(detector: &str, no_data: Option<Scalar>, element: ElementType) -> Valid {
    Valid::of(
        Detector::named(detector),
        no_data.map(|value| value.0),
        element,
    )
}

#[pymethods]
impl Feeder {
    fn put_file(&self, py: Python<'_>, path: PathBuf) -> bool {
        self.put(py, path.into())
    }

    fn put_chunk(
        &self,
        py: Python<'_>,
        data: PyBackedBytes,
        shape: Shape,
        dtype: Dtype,
        detector: &str,
        no_data: Option<Scalar>,
    ) -> bool {
        let valid = valid(detector, no_data, dtype.0);
        self.put(
            py,
            FrameSource::bitshuffle(data, dtype.0, shape.0.slice(), valid),
        )
    }

    /// Copies the frame, since its source may use the memory again for the next.
    fn put_array(
        &self,
        py: Python<'_>,
        frame: Array<'_>,
        detector: &str,
        no_data: Option<Scalar>,
    ) -> PyResult<bool> {
        let (host, pixels) = (crate::fork::cpu(py)?, frame.any()?);
        let valid = valid(detector, no_data, pixels.element());
        let copy = detached(py, || match pixels {
            AnySource::Resident(buffer) => buffer.download()?.into_array(),
            view => host.upload_any(view)?.into_array(),
        })?;
        Ok(self.put(py, FrameSource::array(copy, valid)))
    }

    /// Keeps the place of a frame whose exception Python holds.
    fn put_error(&self, py: Python<'_>) -> bool {
        let raised = || Err(Error::Invalid("the source raised an exception".into()));
        self.put(py, FrameSource::later(raised))
    }

    /// Ends the series.
    fn close(&self) {
        lock(&self.0).take();
    }
}
