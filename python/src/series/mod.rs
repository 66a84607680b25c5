//! Series of frames. `isokern._sources` finds a source's frames, and takes their results.

mod feeder;
mod projections;

use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use isokern::series::{Cancel, Collector, Frame, Loader, Stack, StackOptions};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::Device;
use crate::array::Array;
use crate::buffer::Placed;
use crate::convert::{Scalar, call, detached, exception};
use crate::output::Destination;
use crate::reduce::stats_record;
pub use feeder::Feeder;
pub use projections::Projections;

/// How long Ctrl-C may go unnoticed.
const PATIENCE: Duration = Duration::from_millis(5);

/// The most frames, and the most pixels, that are taken from memory between two reports.
const BATCH_FRAMES: usize = 128;
const BATCH_PIXELS: usize = 1 << 27;

#[pymethods]
impl Device {
    /// Each pixel's sum and maximum over a series of frames, and each frame's statistics.
    ///
    /// `source` is an HDF5 file or dataset, an array of frames, or any iterable of CBF paths, arrays
    /// or `Chunk`s. That is consumed lazily, on another thread, from frame `start` to before `stop`.
    /// `moments` adds each pixel's count, minimum, mean and standard deviation. Only pixels where
    /// `include` is not zero count. The valid range leaves out the gaps of a Pilatus or an Eiger.
    ///
    /// `on_frame(index, stats)` and `progress(done, total)` are called as each frame finishes. A frame
    /// that is bad or differently shaped raises its error, with its name in a note. With `skip_bad`
    /// it is left out whole instead, and that error stands for its statistics. `total` is `None` for a
    /// source with no length, but without `on_frame` a generator of paths is listed first.
    #[pyo3(signature = (
        source, *, include = None, moments = false, on_frame = None, min_valid = None, max_valid = None,
        start = 0, stop = None, check_md5 = true, skip_bad = false, progress = None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn stack<'py>(
        &self,
        source: Bound<'py, PyAny>,
        include: Option<Array<'py>>,
        moments: bool,
        on_frame: Option<Bound<'py, PyAny>>,
        min_valid: Option<Scalar>,
        max_valid: Option<Scalar>,
        start: isize,
        stop: Option<isize>,
        check_md5: bool,
        skip_bad: bool,
        progress: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = source.py();
        let mut options = StackOptions::default().moments(moments);
        (options.min_valid, options.max_valid) =
            (min_valid.map(|end| end.0), max_valid.map(|end| end.0));
        let callbacks = call!(
            py,
            "isokern._sources",
            "Callbacks",
            (skip_bad, on_frame, progress)
        )?;
        let run = Run::new(call!(
            py,
            "isokern._sources",
            "Run",
            (source, start, stop, callbacks, false)
        )?)?;

        let device = self.on(py, &[&run, &include])?;
        let mut stack = Stack::new(&device, &options).map_err(exception)?;
        if let Some(mask) = include.as_ref().map(Array::any).transpose()? {
            detached(py, || stack.include(mask))?;
        }
        let (detached_run, device) = (run.detach(check_md5)?, stack.device());
        let cancel = stack.cancel_flag();
        let add = |frames: &[Frame<'_>]| (stack.add_frames(frames), stack.check_mask());
        py.detach(|| detached_run.drive(&device, &cancel, add, stats_record))?;

        let projections = Projections(detached(py, || stack.into_projections()?.into_host())?);
        let class = py.import("isokern._stack")?.getattr("Stack")?;
        class.call_method1("_of", (projections, run.object.getattr("results")?))
    }

    /// Loads the frames of any source that `stack` takes into one array, in parallel.
    ///
    /// It reads from frame `start` to before `stop`. With `resident`, the result is a `Buffer`.
    #[pyo3(signature = (source, start = 0, stop = None, *, check_md5 = true, resident = false, out = None))]
    fn read_frames<'py>(
        &self,
        source: Bound<'py, PyAny>,
        start: isize,
        stop: Option<isize>,
        check_md5: bool,
        resident: bool,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = source.py();
        let callbacks = call!(py, "isokern._sources", "Callbacks", ())?;
        let run = Run::new(call!(
            py,
            "isokern._sources",
            "Run",
            (source, start, stop, callbacks, true)
        )?)?;
        let out = match out {
            None if resident => Destination::New { py, resident },
            _ => Destination::new(py, out, &run.arrays.iter().collect::<Vec<_>>())?,
        };
        let (device, total) = (
            self.on(py, &[&run, &out])?,
            run.object.getattr("total")?.extract()?,
        );
        let (detached_run, mut raised) = (run.detach(check_md5)?, None);
        let frames = out.run(|out| {
            let mut collector = Collector::new(&device, total, out);
            let (device, cancel) = (collector.device().clone(), collector.cancel_flag());
            raised = detached_run
                .drive(
                    &device,
                    &cancel,
                    |frames| (collector.add(frames), Ok(())),
                    |py, ()| py.None().into_bound_py_any(py),
                )
                .err();
            match raised {
                Some(_) => Err(isokern::Error::Invalid("the series was interrupted".into())),
                None => collector.finish(),
            }
        });
        raised.map_or(frames, Err)
    }
}

/// An `isokern._sources.Run`, with its frames if they are all in memory.
struct Run<'py> {
    object: Bound<'py, PyAny>,
    arrays: Vec<Array<'py>>,
    /// Whether the one array holds frames along its first axis.
    is_batch: bool,
}

impl<'py> Run<'py> {
    fn new(object: Bound<'py, PyAny>) -> PyResult<Self> {
        let batch: Option<Array<'_>> = object.getattr("batch")?.extract()?;
        let arrays: Option<Vec<_>> = object.getattr("arrays")?.extract()?;
        Ok(Self {
            is_batch: batch.is_some(),
            arrays: batch
                .into_iter()
                .chain(arrays.into_iter().flatten())
                .collect(),
            object,
        })
    }

    fn detach(&self, check_md5: bool) -> PyResult<DetachedRun<'_>> {
        let frames = match &self.arrays[..] {
            [batch] if self.is_batch => {
                let (batch, first): (_, usize) =
                    (batch.any()?, self.object.getattr("first")?.extract()?);
                let indices = first..first + self.object.getattr("total")?.extract::<usize>()?;
                indices
                    .map(|index| Frame::of_batch(batch.clone(), index).map_err(exception))
                    .collect()
            }
            arrays => arrays
                .iter()
                .map(|array| array.any().map(Frame::pixels))
                .collect::<PyResult<_>>(),
        }?;
        Ok(DetachedRun {
            run: self.object.clone().unbind(),
            frames,
            check_md5,
        })
    }
}

impl Placed for Run<'_> {
    fn buffer(&self) -> Option<&crate::buffer::Buffer> {
        self.arrays.iter().find_map(Placed::buffer)
    }
}

/// A [`Run`] as it is used with the GIL released.
struct DetachedRun<'a> {
    run: Py<PyAny>,
    frames: Vec<Frame<'a>>,
    check_md5: bool,
}

type Convert<R> = for<'py> fn(Python<'py>, R) -> PyResult<Bound<'py, PyAny>>;

impl DetachedRun<'_> {
    /// Gives each batch of frames to `work`, and its results to Python, which may raise. Beside
    /// them `work` may give an error of the whole series, which ends it.
    fn drive<R: Send>(
        self,
        device: &isokern::Device,
        cancel: &Cancel,
        mut work: impl FnMut(&[Frame<'_>]) -> (Vec<isokern::Result<R>>, isokern::Result<()>) + Send,
        convert: Convert<R>,
    ) -> PyResult<()> {
        if let Some(first) = self.frames.first() {
            let at_once = BATCH_PIXELS / first.shape().iter().product::<usize>().max(1);
            let batches = self
                .frames
                .chunks(at_once.clamp(1, BATCH_FRAMES))
                .flat_map(|frames| {
                    let (results, series) = work(frames);
                    // A callback may write to the caller's array. The empty batch is taken only once it
                    // has returned, and until then no frame is read.
                    [series.map(|()| results), Ok(Vec::new())]
                });
            return self.report(batches, cancel, convert);
        }
        let (feeder, sources) = Feeder::new();
        let mut loader =
            Loader::new(device, sources.into_iter(), self.check_md5).until(cancel.clone());
        let batches = std::iter::from_fn(move || {
            let mut series = Ok(());
            let results = loader.step(PATIENCE, |frames| {
                let results;
                (results, series) = work(frames);
                results
            })?;
            Some(series.map(|()| results))
        });
        let outcome = Python::attach(|py| self.run.call_method1(py, "feed", (feeder,)))
            .and_then(|_| self.report(batches, cancel, convert));
        let closed = Python::attach(|py| {
            let error = outcome.as_ref().err().map(|error| error.value(py));
            self.run.call_method1(py, "close", (error,)).map(drop)
        });
        outcome.and(closed)
    }

    /// Reports `batches` as another thread computes them, so that this one can answer Ctrl-C.
    fn report<R: Send>(
        &self,
        mut batches: impl Iterator<Item = isokern::Result<Vec<isokern::Result<R>>>> + Send,
        cancel: &Cancel,
        convert: Convert<R>,
    ) -> PyResult<()> {
        thread::scope(|scope| {
            let (sender, receiver) = sync_channel(0);
            thread::Builder::new()
                .name("isokern-series".into())
                .spawn_scoped(scope, move || {
                    _ = batches.try_for_each(|batch| sender.send(batch));
                })?;
            let mut batches = std::iter::from_fn(|| match receiver.recv_timeout(PATIENCE) {
                Ok(batch) => Some(batch),
                Err(RecvTimeoutError::Timeout) => Some(Ok(Vec::new())),
                Err(RecvTimeoutError::Disconnected) => None,
            });
            let outcome = batches.try_for_each(|results| {
                Python::attach(|py| {
                    py.check_signals()?;
                    let objects =
                        results
                            .map_err(exception)?
                            .into_iter()
                            .map(|result| match result {
                                Ok(result) => convert(py, result),
                                Err(error) => exception(error).into_bound_py_any(py),
                            });
                    self.run
                        .call_method1(py, "report", (objects.collect::<PyResult<Vec<_>>>()?,))
                        .map(drop)
                })
            });
            outcome.inspect_err(|_| cancel.set())
        })
    }
}
