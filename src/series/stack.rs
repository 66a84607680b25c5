//! The statistics and the projections of a series.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use isokern_core::reduce::Number;
use isokern_core::series::{
    Accumulator, AccumulatorOptions, Cancel, Frame, FrameStats, Projection, Projections,
};
use isokern_core::valid::Valid;
use isokern_core::{AnyArray, AnySource, Device, Result};

use super::{FrameSource, Loader};

/// How long a cancellation may go unnoticed while a live source has nothing.
const PATIENCE: Duration = Duration::from_millis(50);

/// The options of a [`Stack`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct StackOptions {
    /// The lowest value that counts. By default, the first frame's file says: see [`Valid`].
    pub min_valid: Option<Number>,
    /// The highest value that counts, with the same default.
    pub max_valid: Option<Number>,
    /// Whether to check each file's MD5. The default is `true`.
    pub check_md5: bool,
    /// Whether to keep any projections. The default is `true`; statistics alone are faster.
    pub projections: bool,
    /// Whether to keep each pixel's count, minimum, mean and standard deviation too.
    pub moments: bool,
}

impl Default for StackOptions {
    fn default() -> Self {
        Self {
            min_valid: None,
            max_valid: None,
            check_md5: true,
            projections: true,
            moments: false,
        }
    }
}

impl StackOptions {
    /// Sets the lowest value that counts.
    pub fn min_valid(self, value: impl Into<Number>) -> Self {
        let min_valid = Some(value.into());
        Self { min_valid, ..self }
    }

    /// Sets the highest value that counts.
    pub fn max_valid(self, value: impl Into<Number>) -> Self {
        let max_valid = Some(value.into());
        Self { max_valid, ..self }
    }

    /// Sets whether to check each file's MD5.
    pub fn check_md5(self, check_md5: bool) -> Self {
        Self { check_md5, ..self }
    }

    /// Sets whether to keep any projections.
    pub fn projections(self, projections: bool) -> Self {
        Self {
            projections,
            ..self
        }
    }

    /// Sets whether to keep each pixel's count, minimum, mean and standard deviation too.
    pub fn moments(self, moments: bool) -> Self {
        Self { moments, ..self }
    }
}

/// Each pixel's sum, maximum and moments over the frames added so far.
///
/// The first good frame sets the shape, the element type and the default valid range. A frame that
/// is bad or differs from it is left out whole. Results do not depend on the device or its threads.
///
/// ```no_run
/// use std::ops::ControlFlow;
/// use isokern::series::{Stack, StackOptions};
///
/// let paths: Vec<_> = (1..=3600).map(|number| format!("scan_{number:04}.cbf")).collect();
/// let mut stack = Stack::new(&isokern::cpu(), &StackOptions::default())?;
/// let frames = stack.add_files(&paths, |_index, _frame| ControlFlow::Continue(()));
/// for (path, frame) in paths.iter().zip(frames) {
///     match frame {
///         Ok(stats) => println!("{path}: {} counts", stats.sum),
///         Err(error) => eprintln!("{path} is left out: {error}"),
///     }
/// }
/// let (sum, max) = (stack.sum()?, stack.max()?);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Debug)]
pub struct Stack {
    accumulator: Accumulator,
    check_md5: bool,
    /// The sum and the maximum, from when they are asked for until the next frame.
    kept: [OnceLock<AnyArray>; 2],
}

impl Stack {
    /// Starts with no frames. A valid range that holds no number is an error.
    pub fn new(device: &Device, options: &StackOptions) -> Result<Self> {
        let mut kept = AccumulatorOptions::default();
        (kept.min_valid, kept.max_valid) = (options.min_valid, options.max_valid);
        (kept.projections, kept.moments) = (options.projections, options.moments);
        Ok(Self {
            accumulator: Accumulator::new(device, kept)?,
            check_md5: options.check_md5,
            kept: Default::default(),
        })
    }

    /// Counts only the pixels where `mask`, of the frames' shape and any type, is not zero. It must
    /// come before the first frame.
    pub fn include<'a>(&mut self, mask: impl Into<AnySource<'a>>) -> Result<()> {
        self.accumulator.include(mask.into())
    }

    /// An error if the first frame did not have the mask's shape, which ends the series.
    pub fn check_mask(&self) -> Result<()> {
        self.accumulator.check_mask()
    }

    /// Adds CBF files of one array each. Returns, in their order, the statistics of each or the
    /// reason why it was left out.
    ///
    /// `progress` gets the same with the file's index, on the calling thread. If it breaks, the call
    /// ends with the batch in hand, and returns the results of just the files that it has dealt with.
    /// A mask of the wrong shape ends it too, and its error is then the last result.
    pub fn add_files<P: AsRef<Path>>(
        &mut self,
        paths: &[P],
        mut progress: impl FnMut(usize, &Result<FrameStats>) -> ControlFlow<()>,
    ) -> Vec<Result<FrameStats>> {
        let sources: Vec<_> = paths
            .iter()
            .map(|path| FrameSource::file(path.as_ref()))
            .collect();
        let (mut results, mut flow) = (Vec::with_capacity(paths.len()), ControlFlow::Continue(()));
        self.add_sources(sources, |index, result| {
            if flow.is_continue() {
                flow = progress(index, &result);
            }
            results.push(result);
            flow
        });
        results.extend(self.check_mask().err().map(Err));
        results
    }

    /// Adds frames as `sources` gives them, which it may do slowly or for ever. It runs on another
    /// thread, a bounded way ahead.
    ///
    /// `on_frame` gets each frame's index and its statistics or its error, in order and on the calling
    /// thread, without waiting for later frames. If it breaks, it still gets the rest of the batch,
    /// which has been added, and then the call ends.
    ///
    /// A mask of the wrong shape ends it at once, with no result: [`check_mask`](Self::check_mask) and
    /// every projection then give that error.
    pub fn add_sources<S>(
        &mut self,
        sources: S,
        mut on_frame: impl FnMut(usize, Result<FrameStats>) -> ControlFlow<()>,
    ) where
        S: IntoIterator<Item: Into<FrameSource> + 'static, IntoIter: Send + 'static>,
    {
        let mut loader = Loader::new(
            &self.device(),
            sources.into_iter().map(Into::into),
            self.check_md5,
        )
        .until(self.cancel_flag());
        let (mut indices, mut has_broken) = (0.., false);
        while !has_broken
            && let Some(results) = loader.step(PATIENCE, |frames| self.add_frames(frames))
        {
            if self.check_mask().is_err() {
                return;
            }
            for (result, index) in results.into_iter().zip(&mut indices) {
                has_broken |= on_frame(index, result).is_break();
            }
        }
    }

    /// The flag with which another thread ends the series within about a frame's time. Unlike a
    /// callback's `Break`, that may leave no projections.
    pub fn cancel_flag(&self) -> Cancel {
        self.accumulator.cancel_flag()
    }

    /// The device that computes: of a paired one, the side that was chosen.
    pub fn device(&self) -> Device {
        self.accumulator.device()
    }

    /// Adds frames that are in memory, or resident, with no copy. They are fastest 16 or more at a time.
    pub fn add_frames(&mut self, frames: &[Frame<'_>]) -> Vec<Result<FrameStats>> {
        self.kept = Default::default();
        self.accumulator.add(frames)
    }

    /// Adds one array. It names no detector, so it sets no default range.
    ///
    /// ```
    /// use isokern::ndarray::array;
    /// use isokern::series::{Stack, StackOptions};
    ///
    /// let mut stack = Stack::new(&isokern::cpu(), &StackOptions::default().min_valid(0))?;
    /// stack.add_array(&array![5, -1, 2].into())?;
    /// stack.add_array(&array![1, -1, 9].into())?;
    /// assert_eq!(stack.sum()?, &array![6i64, 0, 11].into());
    /// assert_eq!(stack.max()?, &array![5, -1, 9].into());
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn add_array(&mut self, frame: &AnyArray) -> Result<FrameStats> {
        self.add_frames(&[Frame::pixels(frame)]).remove(0)
    }

    /// Adds the frames of a `later` stack of the same type, shape and options. For integers, the
    /// result is exactly that of one stack of all the frames.
    pub fn merge(&mut self, later: &Self) -> Result<()> {
        self.kept = Default::default();
        self.accumulator.merge(later.accumulator.projections()?)
    }

    /// The values that count: those of the options, over the first frame's default.
    pub fn valid(&self) -> Valid {
        self.accumulator.valid()
    }

    /// The lowest value that counts.
    pub fn min_valid(&self) -> Option<Number> {
        self.valid().min
    }

    /// The sum of each pixel's valid values, as `i64`, `u64` or `f64`. It is 0 where there are none.
    ///
    /// It is an error if no frame was added, or if a sum of 64-bit integers does not fit.
    pub fn sum(&self) -> Result<&AnyArray> {
        self.keep(0, Projection::Sum)
    }

    /// Each pixel's largest value that is not above the valid range, so a gap keeps its marker.
    /// Where there is none, it is NaN, or the type's highest value if that is above the valid
    /// range, or else its lowest.
    ///
    /// It is an error if no frame was added.
    pub fn max(&self) -> Result<&AnyArray> {
        self.keep(1, Projection::Max)
    }

    /// Works out any projection. All but the sum and the maximum need [`StackOptions::moments`].
    pub fn read(&self, which: Projection) -> Result<AnyArray> {
        self.accumulator.read(which)
    }

    /// Ends the series, and gives its totals, which can be saved, sent elsewhere and merged.
    pub fn into_projections(self) -> Result<Projections> {
        self.accumulator.into_projections()
    }

    fn keep(&self, place: usize, which: Projection) -> Result<&AnyArray> {
        if let Some(array) = self.kept[place].get() {
            return Ok(array);
        }
        let array = self.read(which)?;
        Ok(self.kept[place].get_or_init(|| array))
    }
}
