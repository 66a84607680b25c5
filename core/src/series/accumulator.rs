//! A series from its options to its projections. The first good frame settles the rest.

use std::fmt::Display;

use super::adder::Adder;
use super::{Cancel, Frame, Layout, Limits, Projection, Projections};
use crate::error::ensure;
use crate::reduce::Number;
use crate::shape::check_shape;
use crate::valid::Valid;
use crate::{AnyArray, AnySource, Conversion, Device, ElementType, Error, Result};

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
    /// The mask's shape, and 1 for each pixel that it includes.
    include: Option<(Vec<usize>, Vec<u8>)>,
    /// The shape of the frame that was to start the series.
    first_shape: Option<Vec<usize>>,
    /// `None` until the first good frame.
    adder: Option<Adder>,
    cancel: Cancel,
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
            adder: None,
            cancel: Cancel::default(),
        })
    }

    /// Counts only the pixels where `mask`, of the frames' shape and any type, is not zero.
    pub fn include(&mut self, mask: AnySource<'_>) -> Result<()> {
        ensure!(
            self.adder.is_none(),
            "a mask must come before the first frame"
        );
        let shape = mask.shape().to_vec();
        let bytes = self
            .device
            .convert(mask, ElementType::U8, Conversion::NonZero)?;
        let mut flags = self.device.packed_on_host(bytes.source())?.into_owned();
        flags.iter_mut().for_each(|flag| *flag = (*flag).min(1));
        self.include = Some((shape, flags));
        Ok(())
    }

    /// The flag with which another thread can end the series.
    pub fn cancel_flag(&self) -> Cancel {
        self.cancel.clone()
    }

    /// An error if the first frame did not have the mask's shape. That is no fault of a frame, and
    /// no frame is added after it, so a caller should end the series.
    pub fn check_mask(&self) -> Result<()> {
        match (&self.include, &self.first_shape) {
            (Some((mask, _)), Some(shape)) => check_shape("include mask", mask, shape),
            _ => Ok(()),
        }
    }

    /// The device that computes. Of a paired one, it is the side that the first frame chose: the
    /// accelerator only if that frame was in its memory.
    pub fn device(&self) -> Device {
        match &self.adder {
            Some(adder) => adder.device.clone(),
            None => self.device.call(&[]).run(Device::clone),
        }
    }

    /// The values that count: those of the options, over the first good frame's default.
    pub fn valid(&self) -> Valid {
        let given = || Valid::default().with_range(self.options.min_valid, self.options.max_valid);
        self.adder.as_ref().map_or_else(given, |adder| adder.valid)
    }

    /// Adds frames. Returns, in their order, the statistics of each or why it was left out.
    ///
    /// Frames that are given together share a pass over the totals, so 16 or more are fastest.
    pub fn add(&mut self, mut frames: &[Frame<'_>]) -> Vec<Result<FrameStats>> {
        let mut results = Vec::with_capacity(frames.len());
        // The first frame is seldom bad, so all are added together with it. If it is bad, that work
        // is dropped, and the others are tried one at a time until one can start the series.
        let mut at_once = frames.len();
        while self.adder.is_none() && !frames.is_empty() {
            let added = (self.start(&frames[..at_once])).unwrap_or_else(|error| vec![Err(error)]);
            (frames, at_once) = (&frames[added.len()..], 1);
            results.extend(added);
        }
        if let Some(adder) = &mut self.adder {
            results.extend(adder.add(frames));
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
        let adder = self.adder.as_ref().ok_or_else(no_frame)?;
        adder.projections.as_ref().map_err(no_projections)
    }

    /// Like [`projections`](Self::projections), and ends the series.
    pub fn into_projections(self) -> Result<Projections> {
        self.check_mask()?;
        let adder = self.adder.ok_or_else(no_frame)?;
        adder.projections.map_err(no_projections)
    }

    /// Adds the frames of a `later` series: see [`Projections::merge`].
    pub fn merge(&mut self, later: &Projections) -> Result<()> {
        let adder = self.adder.as_mut().ok_or_else(no_frame)?;
        adder
            .projections
            .as_mut()
            .map_err(no_projections)?
            .merge(later)
    }

    /// Adds frames if the first is good, and lets that one start the series.
    fn start(&mut self, frames: &[Frame<'_>]) -> Result<Vec<Result<FrameStats>>> {
        let frame = &frames[0];
        self.cancel.check()?;
        self.check_mask()?;
        frame.check_size()?;
        let follows_a_bad_one = self.first_shape.replace(frame.shape.clone()).is_some();
        self.check_mask()?;
        let valid = frame
            .valid
            .with_range(self.options.min_valid, self.options.max_valid);
        let layout = Layout {
            element: frame.element,
            moments: self.options.moments,
        };
        let mask = self.include.as_ref().map(|(_, flags)| &flags[..]);
        let mut adder = self.device.call(&[frame]).run(|device| {
            if follows_a_bad_one {
                // Decoding it first is cheaper than allocating totals for another bad frame.
                frame.decode(device)?;
            }
            Adder::new(
                device,
                layout,
                &frame.shape,
                valid,
                mask,
                self.options.projections,
            )
        })?;
        adder.cancel = self.cancel_flag();
        let mut results = adder.add(frames).into_iter();
        let first = results.next().expect("each frame has a result")?;
        self.adder = Some(adder);
        Ok([Ok(first)].into_iter().chain(results).collect())
    }
}

fn no_projections(why: impl Display) -> Error {
    Error::Invalid(format!("the stack has no projections: {why}"))
}

fn no_frame() -> Error {
    no_projections("it has no good frame")
}
