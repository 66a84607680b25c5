//! The conformance report.

use isokern_conformance::{Options, Scale, run};
use pyo3::prelude::*;

use crate::Device;
use crate::convert::{Count, detached, plain};

#[pymethods]
impl Device {
    /// Runs the conformance suite, or its cases of one operation, and returns the report.
    ///
    /// The report is the one that `isokern check --json` prints: `report["passed"]` is the verdict.
    /// The quick run takes seconds, and a `full` one minutes.
    #[pyo3(signature = (op = None, *, seed = None, full = false))]
    fn check<'py>(
        &self,
        py: Python<'py>,
        op: Option<String>,
        seed: Option<Count>,
        full: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, mut options) = (self.get(py)?, Options::default());
        options.filters.extend(op);
        options.seed = seed.map_or(options.seed, |seed| seed.0 as u64);
        options.scale = if full { Scale::Full } else { Scale::Quick };
        plain(py, &detached(py, || run(&device, &options))?)
    }
}
