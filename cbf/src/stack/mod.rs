//! The sum, the maximum and the statistics of a series of frames.
//!
//! Files pass through in batches, so memory does not grow with their number:
//!
//! 1. [`load`] reads a batch and checks its MD5s together, while the batch before is added.
//! 2. [`series`] decodes and measures a group of its frames, one to a thread. Nothing has been
//!    added yet, so a bad frame leaves no trace.
//! 3. [`projections`] adds the whole group in one pass over the sum and the maximum.

mod frame;
mod load;
mod options;
mod projections;
mod series;

use std::mem;
use std::ops::ControlFlow;
use std::path::Path;

use isokern_core::reduce::Number;
use isokern_core::{AnyArray, Device, ElementType, Error, Result, with_array};

use crate::Cbf;
use crate::md5::LANES;
pub use options::StackOptions;
use projections::Projections;
pub use series::FrameStats;
use series::Series;

/// The per-pixel sum and maximum of the frames added so far.
///
/// The first good frame sets the shape, the element type and the default valid range. A frame that
/// is bad or differs from it is left out whole. Results do not depend on the number of threads.
///
/// ```no_run
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use std::ops::ControlFlow;
/// use isokern_cbf::{Stack, StackOptions};
///
/// let paths: Vec<_> = (1..=3600).map(|number| format!("scan_{number:04}.cbf")).collect();
/// let mut stack = Stack::new(&device, &StackOptions::default())?;
/// let frames = stack.add_files(&paths, |_index, _frame| ControlFlow::Continue(()));
/// for (path, frame) in paths.iter().zip(frames) {
///     match frame {
///         Ok(stats) => println!("{path}: {} counts", stats.sum),
///         Err(error) => eprintln!("{path} is left out: {error}"),
///     }
/// }
/// let (sum, max) = (stack.sum()?, stack.max()?);
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Stack {
    device: Device,
    options: StackOptions,
    /// What the first good frame settled.
    series: Option<Series>,
}

impl Stack {
    /// Starts with no frames. A valid range that holds no number is an error.
    pub fn new(device: &Device, options: &StackOptions) -> Result<Self> {
        options.range(None).valid_range::<f64>()?;
        Ok(Self {
            device: device.clone(),
            options: *options,
            series: None,
        })
    }

    /// Adds CBF files of one array each. Returns, in their order, the statistics of each or the
    /// reason why it was left out.
    ///
    /// `progress` gets the same with the file's index, on the calling thread. If it breaks, the call
    /// ends within a few frames, and returns the results of just the files that it has dealt with.
    pub fn add_files<P: AsRef<Path>>(
        &mut self,
        paths: &[P],
        mut progress: impl FnMut(usize, &Result<FrameStats>) -> ControlFlow<()>,
    ) -> Vec<Result<FrameStats>> {
        let paths: Vec<_> = paths.iter().map(P::as_ref).collect();
        self.add_paths(&paths, &mut progress)
    }

    /// Adds a frame that is already in memory. It names no detector, so it sets no default range.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_cbf::{Stack, StackOptions};
    /// use isokern_core::ndarray::array;
    ///
    /// let mut stack = Stack::new(&device, &StackOptions::default().min_valid(0))?;
    /// stack.add_array(&array![5, -1, 2].into())?;
    /// stack.add_array(&array![1, -1, 9].into())?;
    /// assert_eq!(stack.sum()?, &array![6i64, 0, 11].into());
    /// assert_eq!(stack.max()?, &array![5, -1, 9].into());
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn add_array(&mut self, frame: &AnyArray) -> Result<FrameStats> {
        self.add_one(
            frame.element(),
            frame.shape(),
            None,
            |series| with_array!(frame, pixels => series.add_array(pixels)),
        )
    }

    /// The lowest value that counts: the one in the options, or else the first frame's default.
    pub fn min_valid(&self) -> Option<Number> {
        (self.series.as_ref()).map_or(self.options.min_valid, |series| series.range.min_valid)
    }

    /// The sum of each pixel's valid values, as `i64`, `u64` or `f64`. It is 0 where there are none.
    ///
    /// It is an error if no frame was added, or if a sum of 64-bit integers overflowed.
    pub fn sum(&self) -> Result<&AnyArray> {
        self.projections()?.sum()
    }

    /// Each pixel's largest value that is not above the valid range, so a gap keeps its marker.
    /// Where there is none, it is the type's lowest value, or NaN.
    ///
    /// It is an error if no frame was added.
    pub fn max(&self) -> Result<&AnyArray> {
        Ok(self.projections()?.max())
    }

    fn projections(&self) -> Result<&Projections> {
        let why = match &self.series {
            Some(Series {
                projections: Some(projections),
                ..
            }) => return Ok(projections),
            Some(_) => "its options turn them off",
            None => "it has no good frame",
        };
        Err(Error::Invalid(format!(
            "the stack has no projections: {why}"
        )))
    }

    fn add_paths(
        &mut self,
        paths: &[&Path],
        progress: &mut dyn FnMut(usize, &Result<FrameStats>) -> ControlFlow<()>,
    ) -> Vec<Result<FrameStats>> {
        let check_md5 = self.options.check_md5;
        let mut batches = paths.chunks(LANES);
        let mut load_next =
            |memory| load::batch(batches.next().unwrap_or_default(), memory, check_md5);
        let (mut batch, mut spare) = (load_next(Vec::new()), Vec::new());
        let mut results = Vec::with_capacity(paths.len());
        while !batch.is_empty() {
            let (next, added) = rayon::join(
                || load_next(mem::take(&mut spare)),
                || self.add_batch(batch.iter().flatten()),
            );
            let (first, mut added) = (results.len(), added.into_iter());
            for file in mem::replace(&mut batch, next) {
                results.push(file.and_then(|file| {
                    spare.push(file.bytes.into_owned());
                    added.next().expect("each loaded file has a result")
                }));
            }
            if (first..results.len()).any(|index| progress(index, &results[index]).is_break()) {
                break;
            }
        }
        results
    }

    fn add_batch<'a>(
        &mut self,
        mut files: impl Iterator<Item = &'a Cbf<'a>>,
    ) -> Vec<Result<FrameStats>> {
        let mut results = Vec::new();
        while self.series.is_none()
            && let Some(file) = files.next()
        {
            results.push(self.add_first(file));
        }
        if let Some(series) = &mut self.series {
            results.extend(series.add_files(&files.collect::<Vec<_>>()));
        }
        results
    }

    fn add_first(&mut self, file: &Cbf<'_>) -> Result<FrameStats> {
        let array = file.array(0)?;
        self.add_one(
            array.element(),
            array.shape(),
            file.header().min_valid(),
            |series| series.add_files(&[file]).remove(0),
        )
    }

    /// Adds a frame, and lets it start the series if it is the first that is good.
    fn add_one(
        &mut self,
        element: ElementType,
        shape: &[usize],
        default_min: Option<i64>,
        add: impl FnOnce(&mut Series) -> Result<FrameStats>,
    ) -> Result<FrameStats> {
        if let Some(series) = &mut self.series {
            return add(series);
        }
        let mut series = Series::new(&self.device, element, shape, &self.options, default_min)?;
        let stats = add(&mut series)?;
        self.series = Some(series);
        Ok(stats)
    }
}
