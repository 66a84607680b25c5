//! The conformance report.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use isokern_conformance::{Options, Scale, run_with_progress};
use pyo3::prelude::*;

use crate::Device;
use crate::convert::{Count, exception, plain};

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
        let options = options.jobs_for(&device);
        // The suite cannot be told to stop, so Ctrl-C unwinds out of it between two cases.
        let run = || {
            run_with_progress(&device, &options, &mut |_| {
                if let Err(interrupt) = Python::attach(|py| py.check_signals()) {
                    resume_unwind(Box::new(interrupt));
                }
            })
        };
        match py.detach(|| catch_unwind(AssertUnwindSafe(run))) {
            Ok(report) => plain(py, &report.map_err(exception)?),
            Err(payload) => Err(*payload
                .downcast()
                .unwrap_or_else(|panic| resume_unwind(panic))),
        }
    }
}
