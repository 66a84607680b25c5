//! Takes frames through the backend: fused if it can, and otherwise one step at a time.

use ndarray::ArrayD;

use super::frame::Data;
use super::{AccumulateJob, Frame, FusedFrame, FusedJob, Layout, Limits, Projection, Projections};
use crate::error::ensure;
use crate::reduce::{Number, Numeric, StatsOptions, Summary};
use crate::shape::check_shape;
use crate::valid::Valid;
use crate::{
    AnyArray, AnyBuffer, AnySource, Conversion, Converted, Device, ElementType, Error, Feature,
    Input, Result, Threads, with_element, zeroed,
};

/// The most bytes of decoded frames that are held at once, unless one frame has more. More of them
/// share one pass over the totals, but they must fit the memory that a [`Device`] keeps for reuse.
const GROUP_BYTES: usize = 200 << 20;

/// The [`stats`](Device::stats) of a frame's values that count.
pub type FrameStats = crate::reduce::AnyStats;

/// What an [`Accumulator`] counts and keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct AccumulatorOptions {
    /// The lowest value that counts, in place of the first frame's default.
    pub min_valid: Option<Number>,
    /// The highest value that counts, in place of the first frame's default.
    pub max_valid: Option<Number>,
    /// Whether to keep any projections. The default is `true`; statistics alone are faster.
    pub projections: bool,
    /// Whether to keep the count, the minimum, the mean and the standard deviation too.
    pub moments: bool,
}

impl Default for AccumulatorOptions {
    fn default() -> Self {
        Self {
            min_valid: None,
            max_valid: None,
            projections: true,
            moments: false,
        }
    }
}

/// Measures frames and adds them to their [`Projections`]. See the [module](super).
#[derive(Debug)]
pub struct Accumulator {
    device: Device,
    options: AccumulatorOptions,
    /// 1 where a pixel is included, in host memory.
    include: Option<ArrayD<u8>>,
    /// The shape of the frame that was to start the series.
    first_shape: Option<Vec<usize>>,
    series: Option<Series>,
}

impl Accumulator {
    /// Starts with no frames. A valid range that holds no number is an error.
    pub fn new(device: &Device, options: AccumulatorOptions) -> Result<Self> {
        let valid = Valid::default().with_range(options.min_valid, options.max_valid);
        device
            .call(&[])
            .run(|_| Limits::new(&valid, ElementType::F64))?;
        Ok(Self {
            device: device.clone(),
            options,
            include: None,
            first_shape: None,
            series: None,
        })
    }

    /// Counts only the pixels where `mask`, of the frames' shape and any type, is not zero.
    pub fn include(&mut self, mask: AnySource<'_>) -> Result<()> {
        ensure!(
            self.series.is_none(),
            "a mask must come before the first frame"
        );
        let (shape, bytes) = (
            mask.shape().to_vec(),
            self.device
                .convert(mask, ElementType::U8, Conversion::NonZero)?,
        );
        let mut flags = zeroed(bytes.source().len())?;
        for (flag, &byte) in flags
            .iter_mut()
            .zip(&*self.device.packed_on_host(bytes.source())?)
        {
            *flag = u8::from(byte != 0);
        }
        self.include = Some(ArrayD::from_shape_vec(shape, flags).expect(SIZED));
        Ok(())
    }

    /// An error if the first frame did not have the mask's shape. That is no fault of a frame, and
    /// no frame is added after it, so a caller should end the series.
    pub fn check_mask(&self) -> Result<()> {
        match (&self.include, &self.first_shape) {
            (Some(mask), Some(shape)) => check_shape("include mask", mask.shape(), shape),
            _ => Ok(()),
        }
    }

    /// The device that computes. Of a paired one, it is the side that the first frame chose: the
    /// accelerator only if that frame was in its memory.
    pub fn device(&self) -> Device {
        match &self.series {
            Some(series) => series.device.clone(),
            None => self.device.call(&[]).run(Device::clone),
        }
    }

    /// The values that count: those of the options, over the first good frame's default.
    pub fn valid(&self) -> Valid {
        let given = || Valid::default().with_range(self.options.min_valid, self.options.max_valid);
        self.series
            .as_ref()
            .map_or_else(given, |series| series.valid)
    }

    /// Adds frames. Returns, in their order, the statistics of each or why it was left out.
    ///
    /// Frames that are given together share a pass over the totals, so 16 or more are fastest.
    pub fn add(&mut self, mut frames: &[Frame<'_>]) -> Vec<Result<FrameStats>> {
        let mut results = Vec::with_capacity(frames.len());
        while self.series.is_none()
            && let Some(frame) = frames.split_off_first()
        {
            results.push(self.add_first(frame));
        }
        if let Some(series) = &mut self.series {
            results.extend(series.add(frames));
        }
        results
    }

    /// Works out a projection. It is an error if there is no good frame, or no such projection.
    pub fn read(&self, which: Projection) -> Result<AnyArray> {
        self.projections()?.read(which, self.device.threads())
    }

    /// The totals so far.
    pub fn projections(&self) -> Result<&Projections> {
        self.check_mask()?;
        let series = self
            .series
            .as_ref()
            .ok_or_else(|| no_projections("it has no good frame"))?;
        series
            .projections
            .as_ref()
            .map_err(|why| no_projections(why))
    }

    /// Like [`projections`](Self::projections), and ends the series.
    pub fn into_projections(self) -> Result<Projections> {
        self.check_mask()?;
        let series = self
            .series
            .ok_or_else(|| no_projections("it has no good frame"))?;
        series.projections.map_err(|why| no_projections(&why))
    }

    /// Adds the frames of a `later` series: see [`Projections::merge`].
    pub fn merge(&mut self, later: &Projections) -> Result<()> {
        let series = self
            .series
            .as_mut()
            .ok_or_else(|| no_projections("it has no good frame"))?;
        series
            .projections
            .as_mut()
            .map_err(|why| no_projections(why))?
            .merge(later)
    }

    /// Adds a frame, and lets it start the series if it is good.
    fn add_first(&mut self, frame: &Frame<'_>) -> Result<FrameStats> {
        self.check_mask()?;
        frame.check_size()?;
        self.first_shape = Some(frame.shape.clone());
        self.check_mask()?;
        let mut series = (self.device.call(&[frame]))
            .run(|device| Series::new(device, frame, self.options, self.include.as_ref()))?;
        let stats = series.add(std::slice::from_ref(frame)).remove(0)?;
        self.series = Some(series);
        Ok(stats)
    }
}

const SIZED: &str = "there is a value for each index";

fn no_projections(why: &str) -> Error {
    Error::Invalid(format!("the stack has no projections: {why}"))
}

/// What the first good frame settled.
#[derive(Debug)]
struct Series {
    device: Device,
    layout: Layout,
    shape: Vec<usize>,
    valid: Valid,
    limits: Limits,
    /// The mask, in the backend's kind of memory.
    include: Option<AnyBuffer>,
    /// Or else why there are none.
    projections: Result<Projections, String>,
    /// Whether the backend holds the totals, and whether it has yet to decline a fused job.
    accumulates: bool,
    may_fuse: bool,
}

impl Series {
    fn new(
        device: &Device,
        first: &Frame<'_>,
        options: AccumulatorOptions,
        include: Option<&ArrayD<u8>>,
    ) -> Result<Self> {
        let (element, shape, pixels) = (first.element, first.shape.clone(), first.len()?);
        let valid = first.valid.with_range(options.min_valid, options.max_valid);
        let limits = Limits::new(&valid, element)?;
        let layout = Layout {
            element,
            moments: options.moments,
        };
        let accumulates = device.backend().supports(Feature::Accumulate)
            && (device.info().supports_f64 || !element.is_float());
        let mut projections = Err("its options turn them off".into());
        if options.projections {
            let rows = [layout.rows(), pixels];
            let totals = if accumulates || device.is_host() {
                device.zeros_any(ElementType::U64, &rows)?
            } else {
                let mut totals =
                    AnyBuffer::on_host(device, (ElementType::U64, size_of::<u64>()), &rows)?;
                totals.clear()?;
                totals
            };
            projections = Ok(Projections {
                layout,
                shape: shape.clone(),
                valid,
                include: include.map(|mask| mask.as_slice().expect(SIZED).to_vec()),
                frames: 0,
                totals,
            });
        }
        let is_narrow = !element.is_float() && element.size() <= 4;
        Ok(Self {
            device: device.clone(),
            include: include
                .map(|mask| device.upload_any(AnySource::Host(mask.view().into())))
                .transpose()?,
            may_fuse: accumulates && is_narrow && limits.no_data.is_none() && pixels > 0,
            layout,
            shape,
            valid,
            limits,
            projections,
            accumulates,
        })
    }

    fn add(&mut self, mut frames: &[Frame<'_>]) -> Vec<Result<FrameStats>> {
        let (threads, mut results) = (self.device.threads().clone(), Vec::new());
        let frame_bytes = self.shape.iter().product::<usize>() * self.layout.element.size();
        let most_decoded = (GROUP_BYTES / frame_bytes.max(1)).max(1);
        while !frames.is_empty() {
            let decoded = frames
                .iter()
                .enumerate()
                .filter(|(_, frame)| !self.takes_as_it_is(frame));
            let len = decoded
                .map(|(index, _)| index)
                .nth(most_decoded)
                .unwrap_or(frames.len());
            let group = &frames[..len];
            let added = threads.install(|| match self.may_fuse {
                true => self.add_fused(group),
                false => Some(self.add_in_steps(group)),
            });
            if let Some(added) = added {
                results.extend(added);
                frames = &frames[len..];
            }
        }
        results
    }

    /// Whether a frame reaches the backend with no decoded copy.
    fn takes_as_it_is(&self, frame: &Frame<'_>) -> bool {
        match &frame.data {
            Data::ByteOffset(_) => self.may_fuse,
            Data::Pixels(AnySource::Host(view)) => self.device.is_host() && view.is_packed(),
            _ => false,
        }
    }

    /// The threads that share out frames. With an accelerator, more than one would only wait for it.
    fn frame_threads(&self) -> &Threads {
        if self.device.is_host() {
            self.device.threads()
        } else {
            Threads::CALLER
        }
    }

    fn check(&self, frame: &Frame<'_>, group: usize) -> Result<()> {
        frame.check_like(self.layout.element, &self.shape)?;
        (self.projections.as_ref())
            .map_or(Ok(()), |projections| projections.check_room(group as u64))
    }

    /// `None` if the backend declines, which it is then not asked again.
    fn add_fused(&mut self, frames: &[Frame<'_>]) -> Option<Vec<Result<FrameStats>>> {
        let decoded = self.frame_threads().map(frames.iter(), |frame| {
            self.check(frame, frames.len())?;
            match frame.data {
                Data::ByteOffset(_) => Ok(None),
                _ => frame.decode(&self.device).map(Some),
            }
        });
        let good: Vec<_> = (frames.iter().zip(&decoded))
            .filter_map(|(frame, decoded)| match (&frame.data, decoded) {
                (_, Ok(Some(pixels))) => Some(FusedFrame::Pixels(input(pixels))),
                (Data::ByteOffset(stream), Ok(None)) => Some(FusedFrame::ByteOffset(stream)),
                _ => None,
            })
            .collect();
        let mut summaries: Vec<Option<Summary>> = vec![None; good.len()];
        let outcome = if good.is_empty() {
            Ok(())
        } else {
            self.device.backend().accumulate_fused(FusedJob {
                frames: &good,
                pixels: self.shape.iter().product(),
                include: self.include.as_ref().map(AnyBuffer::input),
                totals: self
                    .projections
                    .as_mut()
                    .ok()
                    .map(|projections| projections.totals.output()),
                layout: self.layout,
                limits: self.limits,
                summaries: &mut summaries,
            })
        };
        if let Err(Error::Unsupported(_)) = outcome {
            self.may_fuse = false;
            return None;
        }
        self.record(&outcome, summaries.iter().flatten().count());
        let mut summaries = summaries.into_iter();
        let results = frames.iter().zip(decoded).map(|(frame, decoded)| {
            decoded?;
            match (&outcome, summaries.next().flatten()) {
                (Err(error), _) => Err(copy_of(error)),
                (_, Some(summary)) => Ok(FrameStats::from_summary(summary, &self.shape)),
                (_, None) => self.add_in_steps(std::slice::from_ref(frame)).remove(0),
            }
        });
        Some(results.collect())
    }

    /// Nothing is added until every frame is decoded and measured, so a bad one leaves no trace.
    fn add_in_steps(&mut self, frames: &[Frame<'_>]) -> Vec<Result<FrameStats>> {
        let measured = self.frame_threads().map(frames.iter(), |frame| {
            self.check(frame, frames.len())?;
            let mut pixels = frame.decode(&self.device)?;
            let stats = self.measure(pixels.source())?;
            if !self.accumulates
                && self.projections.is_ok()
                && let AnySource::Resident(buffer) = self.device.locate(pixels.source())?
            {
                pixels = Converted::Owned(buffer.download()?);
            }
            Ok((pixels, stats))
        });
        let good: Vec<_> = measured
            .iter()
            .flatten()
            .map(|(pixels, _)| input(pixels))
            .collect();
        let outcome = match &mut self.projections {
            Ok(projections) if !good.is_empty() && projections.pixels() > 0 => {
                let job = AccumulateJob {
                    frames: &good,
                    totals: projections.totals.output(),
                    layout: self.layout,
                    limits: self.limits,
                };
                match self.accumulates {
                    true => self.device.backend().accumulate(job),
                    false => job.run_on_host(self.device.threads()),
                }
            }
            _ => Ok(()),
        };
        self.record(&outcome, good.len());
        let finish = |frame: Result<(_, FrameStats)>| {
            frame.and_then(|(_, stats)| outcome.as_ref().map(|()| stats).map_err(copy_of))
        };
        measured.into_iter().map(finish).collect()
    }

    fn measure(&self, pixels: AnySource<'_>) -> Result<FrameStats> {
        let without_no_data = (self.limits.no_data)
            .map(|value| self.mask_without(value, pixels.clone()))
            .transpose()?;
        let mut options = StatsOptions::default();
        (options.min_valid, options.max_valid) = (self.valid.min, self.valid.max);
        options.include = (without_no_data.as_ref().map(AnySource::from))
            .or(self.include.as_ref().map(AnySource::from));
        self.device.stats_any(pixels, &options)
    }

    /// The mask, less the pixels that hold a value.
    fn mask_without(&self, value: Number, pixels: AnySource<'_>) -> Result<AnyArray> {
        let mut mask = zeroed::<u8>(pixels.len())?;
        match &self.include {
            Some(include) => include.read_bytes(0, &mut mask)?,
            None => mask.fill(1),
        }
        let bytes = self.device.packed_on_host(pixels)?;
        with_element!(self.layout.element, T => {
            let value = T::from_number(value);
            for (flag, pixel) in mask.iter_mut().zip(bytes.chunks_exact(size_of::<T>())) {
                *flag &= u8::from(bytemuck::pod_read_unaligned::<T>(pixel) != value);
            }
        });
        Ok(ArrayD::from_shape_vec(&self.shape[..], mask)
            .expect(SIZED)
            .into())
    }

    /// Counts the frames of a job. One that failed may have added some, which spoils the totals.
    fn record(&mut self, outcome: &Result<()>, frames: usize) {
        match (outcome, &mut self.projections) {
            (Ok(()), Ok(projections)) => projections.frames += frames as u64,
            (Err(error), Ok(_)) => {
                self.projections = Err(format!("adding to them failed: {error}"))
            }
            (_, Err(_)) => {}
        }
    }
}

/// What [`Frame::decode`] gave, as a job's input.
fn input<'a>(pixels: &'a Converted<'_>) -> Input<'a> {
    match pixels.source() {
        AnySource::Host(view) => view.input().expect("a decoded frame is packed"),
        AnySource::Resident(buffer) => buffer.input(),
    }
}

/// One failure of a job, for each of its frames.
fn copy_of(error: &Error) -> Error {
    match error {
        Error::OutOfMemory(why) => Error::OutOfMemory(why.clone()),
        Error::Unsupported(why) => Error::Unsupported(why.clone()),
        other => Error::Driver(other.to_string()),
    }
}
