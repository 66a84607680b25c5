//! Turns a checked call into the jobs that its backend can take.

use std::ops::Range;

use super::frames::Frames;
use super::job::DwtJob;
use super::lifting::{Direction, Lifting};
use super::options::DwtOptions;
use super::overflow::{Headroom, cannot_overflow, doubles_a_sample, drift, first_overflow};
use super::schedule::Outline;
use super::shrink::Thresholds;
use super::wavelet::Wavelet;
use crate::ElementType::{self, F16, I16, U8, U16};
use crate::error::ensure;
use crate::{
    AnyBuffer, AnySource, AnyTarget, Conversion, Converted, Device, Error, Feature, Result,
};

/// A checked transform that only lacks its arrays.
#[derive(Clone)]
pub(super) struct Transform<'a> {
    wavelet: &'a Wavelet,
    direction: Direction,
    frames: Frames,
    levels: usize,
    is_checked: bool,
    corner: [usize; 3],
    thresholds: Option<&'a Thresholds>,
}

impl<'a> Transform<'a> {
    /// Checks a transform of an array of `shape` that leaves out the `skipped` finest levels.
    pub(super) fn new(
        shape: &[usize],
        wavelet: &'a Wavelet,
        options: &DwtOptions,
        direction: Direction,
        skipped: usize,
    ) -> Result<Self> {
        wavelet.check()?;
        ensure!(
            !wavelet.is_periodic() || options.origin == [0, 0],
            "the origin is {:?}, but a periodic wavelet has none",
            options.origin
        );
        Ok(Self {
            wavelet,
            direction,
            frames: options.frames(shape, skipped)?,
            levels: options.levels - skipped,
            is_checked: options.checked && direction == Direction::Forward,
            corner: [0; 3],
            thresholds: None,
        })
    }

    /// Has an inverse shrink its details, if it has any.
    pub(super) fn shrinking(self, thresholds: Option<&'a Thresholds>) -> Self {
        let thresholds = thresholds.filter(|_| self.levels > 0);
        Self { thresholds, ..self }
    }

    /// Has the transform only copy, between whole frames and some `ranges` of the larger of its input
    /// and its output. The output has `shape`. An inverse applies the rule of any `thresholds`.
    pub(super) fn copying(
        &self,
        ranges: &[Range<usize>],
        shape: &[usize],
        thresholds: Option<&'a Thresholds>,
    ) -> Self {
        let mut copy = Self {
            levels: 0,
            thresholds,
            ..self.clone()
        };
        for &axis in &self.frames.axes {
            let role = self.frames.role(axis);
            (copy.corner[role], copy.frames.extents[role].len) = (ranges[axis].start, shape[axis]);
        }
        copy
    }

    /// Has a copy that pads or crops do the transform too, which needs [`Feature::FusedPadding`].
    pub(super) fn fused(self, levels: usize) -> Self {
        Self { levels, ..self }
    }

    /// Runs the transform, into `out` or else a new buffer of `element`.
    pub(super) fn produce(
        &self,
        device: &Device,
        input: AnySource<'_>,
        element: ElementType,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        device.produce(out, element, &self.frames.level_shape(), |target| {
            if target.is_empty() {
                device.locate(input)?;
                return device.locate_target(target).map(drop);
            }
            let takes_batches = self.check_support(device)?;
            let input = widenable(device, input, element, takes_batches)?;
            if takes_batches || self.frames.axes.len() == self.frames.shape.len() {
                self.run(device, input.source(), target)
            } else {
                self.run_each_frame(device, input.source(), target)
            }
        })
    }

    /// Refuses what the backend cannot do, and tells whether it takes batches.
    fn check_support(&self, device: &Device) -> Result<bool> {
        let supports = |feature| device.backend().supports(feature);
        for (is_needed, feature, what) in [
            (
                self.wavelet.is_periodic(),
                Feature::WaveletFamilies,
                "periodic wavelets",
            ),
            (
                self.frames.axes.len() == 3,
                Feature::WaveletAxes,
                "wavelets along three axes",
            ),
            (
                self.thresholds.is_some() || self.corner != [0; 3],
                Feature::Shrinking,
                "shrinking",
            ),
        ] {
            if is_needed && !supports(feature) {
                return Err(Error::unsupported(device.info(), what));
            }
        }
        Ok(supports(Feature::WaveletAxes))
    }

    fn run(&self, device: &Device, input: AnySource<'_>, mut target: AnyTarget<'_>) -> Result<()> {
        let outline = Outline {
            input: self.frames.merged(input.shape()),
            output: self.frames.merged(target.shape()),
            extents: self.frames.extents,
            corner: self.corner,
            levels: self.levels,
            direction: self.direction,
            periodic: self.wavelet.is_periodic(),
            thresholds: self.thresholds,
        };
        let may_have_gaps = input.shape().len() <= 2;
        let staged = match may_have_gaps {
            true => device.stage(input.clone())?,
            false => device.stage_packed(input.clone())?,
        };
        let headroom = self.headroom(input.element(), target.element());
        let run = |output: crate::Output<'_>| {
            device.backend().dwt(DwtJob {
                input: staged.input(),
                output,
                wavelet: self.wavelet,
                outline,
                headroom: headroom.as_ref(),
            })
        };
        match may_have_gaps {
            true => device.fill(target.reborrow(), run)?,
            false => device.fill_packed(target.reborrow(), run)?,
        }
        if headroom.is_none_or(|headroom| headroom.is_kept()) {
            return Ok(());
        }
        // An inverse takes the steps of its result's forward transform, backwards.
        let image = match self.direction {
            Direction::Forward => input,
            Direction::Inverse => target.source(),
        };
        self.check_overflow(device, image, target.element())
    }

    /// What a backend should watch for, if an overflow is possible and would be an error.
    fn headroom(&self, input: ElementType, element: ElementType) -> Option<Headroom> {
        if !((self.is_checked || self.thresholds.is_some()) && self.wavelet.is_integer()) {
            return None;
        }
        let (Lifting::Integer { steps }, _) = self.wavelet.directed(self.direction) else {
            return None;
        };
        let times = self.levels * self.frames.axes.len().max(2);
        let is_safe = cannot_overflow(&steps, times, 1 << (8 * input.size()), element);
        (!is_safe).then(|| Headroom::new(&steps, element))
    }

    fn check_overflow(
        &self,
        device: &Device,
        image: AnySource<'_>,
        element: ElementType,
    ) -> Result<()> {
        let Wavelet::Integer { steps } = self.wavelet else {
            return Ok(());
        };
        let doubles = doubles_a_sample(&self.frames, self.levels);
        let (margin, other) = match (self.direction, doubles) {
            (Direction::Forward, false) => (0, ", or let it wrap, which still inverts exactly"),
            // Halving has dropped a bit, so the forward steps only come near to the inverse's.
            (Direction::Inverse, true) => (drift(steps, element), ""),
            _ => (0, ""),
        };
        let first = first_overflow(
            device,
            image,
            &self.frames,
            self.levels,
            steps,
            element,
            margin,
        )?;
        let wider = if element == I16 {
            "i32"
        } else {
            "a float wavelet"
        };
        first.map_or(Ok(()), |level| {
            Err(Error::Invalid(format!(
                "the wavelet overflows {element} at level {level}: use {wider}{other}"
            )))
        })
    }

    /// Gives a backend that takes no batches one frame at a time, from the host.
    fn run_each_frame(
        &self,
        device: &Device,
        input: AnySource<'_>,
        target: AnyTarget<'_>,
    ) -> Result<()> {
        let Frames { shape, axes, .. } = &self.frames;
        let mut frames_last: Vec<_> = (0..shape.len()).collect();
        frames_last.sort_by_key(|axis| axes.contains(axis));
        let mut single = self.clone();
        single.frames.axes = (0..axes.len()).collect();
        let mut frame = 0;
        let mut run = |input: AnySource<'_>, target: AnyTarget<'_>| {
            let thresholds = self.thresholds.map(|thresholds| thresholds.of_frame(frame));
            frame += 1;
            let thresholds = thresholds.as_ref();
            Transform {
                thresholds,
                ..single.clone()
            }
            .run(device, input, target)
        };
        device.read_on_host(input, |input| {
            device.fill_on_host(target, |output| {
                let (input, output) = (
                    input.permuted_axes(&frames_last),
                    output.permuted_axes(&frames_last),
                );
                device.map_frames(input.into(), axes.len(), output.into(), &mut run)
            })
        })
    }
}

/// The input if a backend can turn it into `element` as it reads, and otherwise a converted copy.
fn widenable<'a>(
    device: &Device,
    input: AnySource<'a>,
    element: ElementType,
    takes_any_pixels: bool,
) -> Result<Converted<'a>> {
    let pixels = input.element();
    let always_fits = pixels.size() < element.size() || element.is_float() && !pixels.is_float();
    match pixels {
        U8 | U16 => Ok(Converted::Borrowed(input)),
        _ if takes_any_pixels && always_fits && pixels != F16 => Ok(Converted::Borrowed(input)),
        _ if element.is_float() => device.convert(input, element, Conversion::Nearest),
        _ => device.convert(input, element, Conversion::Exact),
    }
}
