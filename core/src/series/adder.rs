//! Takes frames through the backend: fused if it can, and otherwise one step at a time.

use super::frame::Data;
use super::{AccumulateJob, Cancel, Frame, FusedFrame, FusedJob, Layout, Limits, Projections};
use crate::bitshuffle::Chunk;
use crate::element::size_in_bytes;
use crate::reduce::{AnyStats, StatsOptions};
use crate::valid::Valid;
use crate::{
    AnyBuffer, AnySource, AnyView, Converted, Device, ElementType, Error, Feature, Input, Result,
    Threads,
};

/// The most bytes of decoded frames that are held at once, unless one frame has more. More of them
/// share one pass over the totals, but they must fit the memory that a [`Device`] keeps for reuse.
const GROUP_BYTES: usize = 200 << 20;

/// The most frames of a fused job that needs no decoded copies. It bounds the backend's scratch.
const FUSED_FRAMES: usize = 256;

/// Measures and adds frames of one type and shape.
#[derive(Debug)]
pub(super) struct Adder {
    pub(super) device: Device,
    pub(super) valid: Valid,
    pub(super) cancel: Cancel,
    /// The totals so far, or why there are none.
    pub(super) projections: Result<Projections, String>,
    layout: Layout,
    shape: Vec<usize>,
    pixels: usize,
    limits: Limits,
    /// The mask, in the backend's kind of memory.
    include: Option<AnyBuffer>,
    /// Whether the backend adds to the totals. If not, core does on the host.
    accumulates: bool,
    /// Whether the frames suit a fused job, and the backend has not declined one.
    may_fuse: bool,
}

/// What a [`FusedFrame`] borrows.
enum Prepared<'a> {
    Pixels(Converted<'a>),
    ByteOffset(&'a [u8]),
    Bitshuffle(Chunk<'a>),
}

impl Adder {
    pub(super) fn new(
        device: &Device,
        layout: Layout,
        shape: &[usize],
        valid: Valid,
        mask: Option<&[u8]>,
        has_projections: bool,
    ) -> Result<Self> {
        let (element, pixels) = (layout.element, size_in_bytes(shape, 1)?);
        let limits = Limits::new(&valid, element)?;
        let accumulates = device.backend().supports(Feature::Accumulate)
            && (device.info().supports_f64 || !element.is_float());
        let mut projections = Err("its options turn them off".into());
        if has_projections {
            let rows = [layout.rows(), pixels];
            projections = Ok(Projections {
                layout,
                shape: shape.to_vec(),
                valid,
                include: mask.map(<[u8]>::to_vec),
                frames: 0,
                totals: match accumulates && !device.is_host() {
                    true => device.zeros_any(ElementType::U64, &rows)?,
                    false => zeros_on_host(device, &rows)?,
                },
            });
        }
        let upload =
            |mask| device.upload_any(AnyView::from_bytes(ElementType::U8, shape, mask)?.into());
        let is_narrow = !element.is_float() && element.size() <= 4;
        Ok(Self {
            device: device.clone(),
            valid,
            cancel: Cancel::default(),
            projections,
            layout,
            shape: shape.to_vec(),
            pixels,
            limits,
            include: mask.map(upload).transpose()?,
            accumulates,
            may_fuse: accumulates && is_narrow && limits.no_data.is_none() && pixels > 0,
        })
    }

    /// Returns, in the frames' order, the statistics of each or why it was left out.
    pub(super) fn add(&mut self, frames: &[Frame<'_>]) -> Vec<Result<AnyStats>> {
        let frame_bytes = self.pixels.saturating_mul(self.layout.element.size());
        let most_decoded = (GROUP_BYTES / frame_bytes.max(1)).max(1);
        let needs_copy = frames.iter().any(|frame| match &frame.data {
            Data::Pixels(AnySource::Host(view)) => !(self.device.is_host() && view.is_packed()),
            data => !matches!(data, Data::ByteOffset(_) | Data::Bitshuffle(_)),
        });
        let most_fused = if needs_copy {
            most_decoded
        } else {
            FUSED_FRAMES
        };

        self.device.threads().clone().install(|| {
            let fused = frames
                .chunks(most_fused)
                .flat_map(|group| self.add_fused(group));
            let fused: Vec<_> = fused.collect();
            let left = frames
                .iter()
                .zip(&fused)
                .filter(|(_, fused)| fused.is_none());
            let left: Vec<_> = left.map(|(frame, _)| frame).collect();
            let mut others = left
                .chunks(most_decoded)
                .flat_map(|group| self.add_in_steps(group));
            (fused
                .into_iter()
                .filter_map(|fused| fused.or_else(|| others.next())))
            .collect()
        })
    }

    /// The threads that share out frames. With an accelerator, more than one would only wait for it.
    fn frame_threads(&self) -> &Threads {
        match self.device.is_host() {
            true => self.device.threads(),
            false => Threads::CALLER,
        }
    }

    fn check(&self, frame: &Frame<'_>, group: usize) -> Result<()> {
        self.cancel.check()?;
        frame.check_like(self.layout.element, &self.shape)?;
        (self.projections.as_ref())
            .map_or(Ok(()), |projections| projections.check_room(group as u64))
    }

    /// Gives `None` for each frame that was not added, and may be bad.
    fn add_fused(&mut self, frames: &[Frame<'_>]) -> Vec<Option<Result<AnyStats>>> {
        let mut results: Vec<_> = frames.iter().map(|_| None).collect();
        if !self.may_fuse {
            return results;
        }
        let prepared = self.frame_threads().map(frames.iter(), |frame| {
            self.check(frame, frames.len())?;
            match frame.data {
                Data::ByteOffset(stream) => Ok(Prepared::ByteOffset(stream)),
                Data::Bitshuffle(chunk) => {
                    Chunk::parse(chunk, self.pixels, frame.element.size()).map(Prepared::Bitshuffle)
                }
                _ => frame.decode(&self.device).map(Prepared::Pixels),
            }
        });
        let good = (prepared.iter().zip(&mut results)).filter_map(|(frame, result)| {
            let frame = match frame.as_ref().ok()? {
                Prepared::Pixels(pixels) => FusedFrame::Pixels(input(pixels)),
                Prepared::ByteOffset(stream) => FusedFrame::ByteOffset(stream),
                Prepared::Bitshuffle(chunk) => FusedFrame::Bitshuffle(chunk),
            };
            Some((frame, result))
        });
        let (good, places): (Vec<_>, Vec<_>) = good.unzip();
        if good.is_empty() {
            return results;
        }
        let mut summaries = vec![None; good.len()];
        let totals = self.projections.as_mut().map(|kept| kept.totals.output());
        let outcome = self.device.backend().accumulate_fused(FusedJob {
            frames: &good,
            pixels: self.pixels,
            include: self.include.as_ref().map(AnyBuffer::input),
            totals: totals.ok(),
            layout: self.layout,
            limits: self.limits,
            cancel: &self.cancel,
            summaries: &mut summaries,
        });
        if let Err(Error::Unsupported(_)) = outcome {
            self.may_fuse = false;
            return results;
        }
        self.record(&outcome, summaries.iter().flatten().count());
        for (place, summary) in places.into_iter().zip(summaries) {
            *place = match &outcome {
                Ok(()) => summary.map(|summary| Ok(AnyStats::from_summary(summary, &self.shape))),
                Err(error) => Some(Err(copy_of(error))),
            };
        }
        results
    }

    /// Nothing is added until every frame is decoded and measured, so a bad one leaves no trace.
    fn add_in_steps(&mut self, frames: &[&Frame<'_>]) -> Vec<Result<AnyStats>> {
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
        let good: Vec<_> = (measured.iter().flatten().map(|(pixels, _)| input(pixels))).collect();
        let outcome = match &mut self.projections {
            Ok(projections) if !good.is_empty() && self.pixels > 0 => {
                let job = AccumulateJob {
                    frames: &good,
                    totals: projections.totals.output(),
                    layout: self.layout,
                    limits: self.limits,
                    cancel: &self.cancel,
                };
                match self.accumulates {
                    true => self.device.backend().accumulate(job),
                    false => job.run_on_host(self.device.threads()),
                }
            }
            _ => Ok(()),
        };
        self.record(&outcome, good.len());
        let finish = |frame: Result<(_, AnyStats)>| {
            frame.and_then(|(_, stats)| outcome.as_ref().map(|()| stats).map_err(copy_of))
        };
        measured.into_iter().map(finish).collect()
    }

    fn measure(&self, pixels: AnySource<'_>) -> Result<AnyStats> {
        let mut options = StatsOptions::from(self.valid);
        options.include = self.include.as_ref().map(AnySource::from);
        self.device.stats_any(pixels, &options)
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

/// Totals of no frames. Every thread writes some, since a new page that is first read faults twice.
fn zeros_on_host(device: &Device, shape: &[usize]) -> Result<AnyBuffer> {
    /// A huge page.
    const TASK_BYTES: usize = 2 << 20;

    let mut totals = AnyBuffer::on_host(device, (ElementType::U64, size_of::<u64>()), shape)?;
    let (bytes, threads) = (
        totals.host_bytes_mut().expect("it is on the host"),
        device.threads(),
    );
    threads.install(|| threads.for_each(bytes.chunks_mut(TASK_BYTES), |bytes| bytes.fill(0)));
    Ok(totals)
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
        Error::Invalid(why) => Error::Invalid(why.clone()),
        Error::OutOfMemory(why) => Error::OutOfMemory(why.clone()),
        Error::Unsupported(why) => Error::Unsupported(why.clone()),
        other => Error::Driver(other.to_string()),
    }
}
