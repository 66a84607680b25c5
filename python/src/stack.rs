//! Series of CBF files.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc;

use isokern::cbf::{Stack, StackOptions};
use isokern::with_array;
use numpy::ToPyArray;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::Device;
use crate::convert::{Scalar, exception, record};
use crate::fork::Host;
use crate::reduce::{fields, stats};

/// Any iterable of paths, such as `Path.glob` gives.
struct Paths(Vec<PathBuf>);

impl FromPyObject<'_, '_> for Paths {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(path) = object.extract::<PathBuf>() {
            return Err(PyTypeError::new_err(format!(
                "stack takes several paths, such as `sorted(glob.glob(pattern))` gives, not just {path:?}"
            )));
        }
        let paths = object.try_iter()?.map(|path| path?.extract());
        paths.collect::<PyResult<_>>().map(Self)
    }
}

#[pymethods]
impl Device {
    /// The per-pixel sum and maximum of a series of CBF files, and each frame's statistics.
    ///
    /// `min_valid` defaults to 0 for a Pilatus or an Eiger. `progress(done, total)` is called as
    /// frames finish. A frame that is bad or differently shaped raises its error, with its path in
    /// a note. With `skip_bad` it is left out whole instead, and `frames` holds that error.
    #[pyo3(signature = (paths, *, min_valid = None, max_valid = None, check_md5 = true, skip_bad = false, progress = None))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn stack<'py>(
        &self,
        py: Python<'py>,
        paths: Paths,
        min_valid: Option<Scalar>,
        max_valid: Option<Scalar>,
        check_md5: bool,
        skip_bad: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Paths(paths) = paths;
        let mut options = StackOptions::default().check_md5(check_md5);
        (options.min_valid, options.max_valid) =
            (min_valid.map(|end| end.0), max_valid.map(|end| end.0));
        let (mut stack, pool) = (
            Stack::new(&self.get(py)?, &options).map_err(exception)?,
            Host::get(py)?.pool,
        );

        // The pool does the work, since only the calling thread can notice Ctrl-C. When that
        // thread stops listening, the series stops.
        let mut results = Vec::new();
        py.detach(|| {
            pool.in_place_scope(|scope| {
                let (sender, finished) = mpsc::channel();
                let (stack, results, paths) = (&mut stack, &mut results, &paths);
                scope.spawn(move |_| {
                    *results = stack.add_files(paths, |index, frame| {
                        match (skip_bad || frame.is_ok()) && sender.send(index + 1).is_ok() {
                            true => ControlFlow::Continue(()),
                            false => ControlFlow::Break(()),
                        }
                    });
                });
                finished.into_iter().try_for_each(|done| {
                    Python::attach(|py| {
                        py.check_signals()?;
                        progress.iter().try_for_each(|progress| {
                            progress.call1(py, (done, paths.len())).map(drop)
                        })
                    })
                })
            })
        })?;

        let mut frames = Vec::new();
        for (path, result) in paths.iter().zip(results) {
            frames.push(match result {
                Ok(frame) => stats(
                    py,
                    (frame.count, frame.sum, frame.mean, frame.std),
                    frame.extrema.map(fields),
                )?,
                Err(error) => {
                    let error = exception(error);
                    error.add_note(py, format!("in {}", path.display()))?;
                    if !skip_bad {
                        return Err(error);
                    }
                    error.into_value(py).into_bound(py).into_any()
                }
            });
        }
        let [sum, max] = [stack.sum(), stack.max()].map(|array| {
            array
                .map(|array| with_array!(array, array => array.to_pyarray(py).into_any()))
                .map_err(exception)
        });
        record!(
            py,
            "Stack",
            (sum?, max?, frames, stack.min_valid().map(Scalar))
        )
    }
}
