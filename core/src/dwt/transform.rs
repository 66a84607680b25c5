//! Turns a checked call into the jobs that its backend can take.

use std::ops::Range;

use super::frames::Frames;
use super::job::DwtJob;
use super::lifting::Direction;
use super::options::DwtOptions;
use super::schedule::Outline;
use super::shrink::Thresholds;
use super::wavelet::Wavelet;
use crate::ElementType::{self, F16, U8, U16};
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

    fn run(&self, device: &Device, input: AnySource<'_>, target: AnyTarget<'_>) -> Result<()> {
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
            true => device.stage(input)?,
            false => device.stage_packed(input)?,
        };
        let (input, wavelet) = (staged.input(), self.wavelet);
        let run = |output: crate::Output<'_>| {
            device.backend().dwt(DwtJob {
                input,
                output,
                wavelet,
                outline,
            })
        };
        match may_have_gaps {
            true => device.fill(target, run),
            false => device.fill_packed(target, run),
        }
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
