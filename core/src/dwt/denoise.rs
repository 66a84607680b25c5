//! BayesShrink, composed of the transform, two reductions and an inverse that shrinks.
//!
//! Only a few numbers for each band of each frame come back to the host.

use std::ops::Range;

use ndarray::IxDyn;

use super::bands::Subband;
use super::filters::Filters;
use super::frames::Frames;
use super::layout::Parity;
use super::lifting::Direction;
use super::options::DwtOptions;
use super::shrink::{Rule, Thresholds};
use super::transform::Transform;
use super::wavelet::Wavelet;
use crate::ElementType::{self, F32, F64};
use crate::error::ensure;
use crate::reduce::{Axes, StatsOptions};
use crate::{
    AnyBuffer, AnySource, AnyTarget, AsInput, AsOutput, Buffer, Conversion, Device, Element, Error,
    Result,
};

/// The median magnitude of normal noise, in standard deviations.
const MEDIAN_OF_NOISE: f64 = 0.674_489_750_196_081_7;

/// How many of the coarsest possible levels are left out by default. They hold little noise.
const SPARED_LEVELS: u32 = 3;

/// How to denoise.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct DenoiseOptions {
    /// How many levels are shrunk. By default, as in scikit-image, three fewer than the wavelet fits
    /// into the shortest axis, and at least one.
    pub levels: Option<usize>,
    /// The noise's standard deviation, in the pixels' units. By default each frame's is estimated.
    pub sigma: Option<f64>,
    transform: DwtOptions,
}

impl DenoiseOptions {
    /// The wavelet to denoise with if a user names none: `sym4`.
    pub fn usual_wavelet() -> Wavelet {
        "sym4".parse().expect("it is built in")
    }

    /// Sets the number of levels.
    pub fn levels(self, levels: usize) -> Self {
        let levels = Some(levels);
        Self { levels, ..self }
    }

    /// Sets the noise's standard deviation.
    pub fn sigma(self, sigma: f64) -> Self {
        let sigma = Some(sigma);
        Self { sigma, ..self }
    }

    /// Names the axes to transform, as [`DwtOptions::axes`] does. Each frame and each channel is
    /// denoised by itself.
    pub fn axes(self, axes: impl IntoIterator<Item = isize>) -> Self {
        let transform = self.transform.axes(axes);
        Self { transform, ..self }
    }
}

impl Device {
    /// Removes white noise from an array, with a float wavelet. [`dwt`](crate::dwt) defines how.
    ///
    /// The result has the pixels' scale. If `T` is an integer type, it is rounded and clipped.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::dwt::DenoiseOptions;
    ///
    /// let noisy = [11u8, 9, 9, 11, 51, 49, 49, 51];
    /// let clean = device.denoise::<u8, _>(&noisy, &"db1".parse()?, &DenoiseOptions::default())?;
    /// assert_eq!(clean.to_vec()?, [10, 10, 10, 10, 50, 50, 50, 50]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn denoise<T: Element, A: AsInput<Item: Element> + ?Sized>(
        &self,
        image: &A,
        wavelet: &Wavelet,
        options: &DenoiseOptions,
    ) -> Result<Buffer<T, A::Dim>> {
        Buffer::made(self.denoise_any(
            image.source().into(),
            wavelet,
            options,
            Some(T::TYPE),
            None,
        )?)
    }

    /// Like [`denoise`](Self::denoise), into an array of the image's shape.
    pub fn denoise_into<A: AsInput<Item: Element> + ?Sized, O: AsOutput<Item: Element> + ?Sized>(
        &self,
        image: &A,
        wavelet: &Wavelet,
        options: &DenoiseOptions,
        output: &mut O,
    ) -> Result<()> {
        let out = Some(output.target().into());
        self.denoise_any(image.source().into(), wavelet, options, None, out)
            .map(drop)
    }

    /// [`denoise`](Self::denoise) with types that are known at run time. The result has the type
    /// `element`, or else that of `out`, or else that of the [coefficients](Wavelet::coefficient_type).
    pub fn denoise_any(
        &self,
        image: AnySource<'_>,
        wavelet: &Wavelet,
        options: &DenoiseOptions,
        element: Option<ElementType>,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        self.call(&[&image, &out]).run(|device| {
            let denoiser = Denoiser::new(device, image.shape(), wavelet, options)?;
            let usual = wavelet.coefficient_type(image.element())?;
            let element = element
                .or(out.as_ref().map(AnyTarget::element))
                .unwrap_or(usual);
            device.produce(out, element, image.shape(), |target| {
                let floats = if matches!(element, F32 | F64) {
                    element
                } else {
                    usual
                };
                denoiser.run(image.clone(), floats, target)
            })
        })
    }
}

const MADE: &str = "a call without an output makes one";

/// A checked call that only lacks its arrays.
struct Denoiser<'a> {
    device: &'a Device,
    forward: Transform<'a>,
    inverse: Transform<'a>,
    /// Those of the padded array.
    frames: Frames,
    /// Where the image lies in it.
    inside: Vec<Range<usize>>,
    levels: usize,
    sigma: Option<f64>,
    /// The part to measure of each detail band that is not empty, with the finest diagonal one last.
    bands: Vec<Subband>,
    /// See [`Filters::noise`].
    variances: Vec<[f64; 2]>,
}

impl<'a> Denoiser<'a> {
    fn new(
        device: &'a Device,
        shape: &[usize],
        wavelet: &'a Wavelet,
        options: &DenoiseOptions,
    ) -> Result<Self> {
        let DenoiseOptions {
            levels,
            sigma,
            transform,
        } = *options;
        wavelet.check()?;
        let filters = Filters::of(wavelet).ok_or_else(|| {
            Error::Invalid(format!(
                "denoising takes a float wavelet{}",
                wavelet.advice()
            ))
        })?;
        if let Some(sigma) = sigma {
            ensure!(
                sigma.is_finite() && sigma >= 0.0,
                "sigma is finite and 0 or more, not {sigma}"
            );
        }
        let frames = transform.frames(shape, 0)?;
        let levels = levels.unwrap_or_else(|| {
            let lens = frames.axes.iter().map(|&axis| shape[axis]);
            let shortest = lens.filter(|&len| len > 1).min().unwrap_or(0);
            let possible = (shortest / (filters.len() - 1))
                .checked_ilog2()
                .unwrap_or(0);
            possible.saturating_sub(SPARED_LEVELS).max(1) as usize
        });
        let transform = transform.levels(levels);
        let (mut padded, mut inside) = (
            shape.to_vec(),
            shape.iter().map(|&len| 0..len).collect::<Vec<_>>(),
        );
        if wavelet.is_periodic() {
            for &axis in &frames.axes {
                (inside[axis], padded[axis]) = padding(shape[axis], filters.len(), levels);
            }
        }
        let (shape, frames) = (&padded[..], transform.frames(&padded, 0)?);
        let mut bands = transform.subbands(shape)?;
        bands.retain(|band| band.is_detail() && band.ranges.iter().all(|range| !range.is_empty()));
        // Where the padded edges meet there are large details, which say nothing about the image.
        for band in &mut bands {
            for (range, inside) in band.ranges.iter_mut().zip(&inside) {
                let margin =
                    (inside.start as u64 >> band.level).max(filters.len() as u64 / 2 - 1) as usize;
                if inside.start > 0 && range.len() > 2 * margin {
                    *range = range.start + margin..range.end - margin;
                }
            }
        }
        Ok(Self {
            device,
            forward: Transform::new(shape, wavelet, &transform, Direction::Forward, 0)?,
            inverse: Transform::new(shape, wavelet, &transform, Direction::Inverse, 0)?,
            frames,
            inside,
            levels,
            sigma,
            bands,
            variances: filters.noise(levels),
        })
    }

    /// Denoises in floats of type `element`.
    fn run(&self, image: AnySource<'_>, element: ElementType, out: AnyTarget<'_>) -> Result<()> {
        let (device, shape) = (self.device, lens(&self.inside));
        let (is_padded, is_rounded) = (shape != self.frames.shape, out.element() != element);
        let transformed = |image: AnySource<'_>| {
            Ok(self
                .forward
                .produce(device, image, element, None)?
                .expect(MADE))
        };
        let clean = if is_padded {
            let pad = self.forward.copying(&self.inside, &self.frames.shape, None);
            let mut padded = pad.produce(device, image, element, None)?.expect(MADE);
            self.invert(
                transformed((&padded).into())?,
                element,
                Some((&mut padded).into()),
            )?;
            padded
        } else if is_rounded {
            self.invert(transformed(image)?, element, None)?
                .expect(MADE)
        } else {
            return self
                .invert(transformed(image)?, element, Some(out))
                .map(drop);
        };
        let crop = self.inverse.copying(&self.inside, &shape, None);
        match clean.view() {
            _ if !is_rounded => crop
                .produce(device, (&clean).into(), element, Some(out))
                .map(drop),
            // On the host, the padding is skipped as the samples are rounded.
            Some(mut view) => {
                for (axis, range) in self.inside.iter().enumerate() {
                    view = view.slice_axis(axis, range.clone());
                }
                device.convert_into(view.into(), Conversion::Nearest, out)
            }
            None if is_padded => {
                let cropped = crop
                    .produce(device, (&clean).into(), element, None)?
                    .expect(MADE);
                device.convert_into((&cropped).into(), Conversion::Nearest, out)
            }
            None => device.convert_into((&clean).into(), Conversion::Nearest, out),
        }
    }

    /// Inverts the coefficients with the thresholds that suit them.
    fn invert(
        &self,
        coefficients: AnyBuffer,
        element: ElementType,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        let thresholds = self.thresholds(&coefficients)?;
        let inverse = self.inverse.clone().shrinking(thresholds.as_ref());
        inverse.produce(self.device, (&coefficients).into(), element, out)
    }

    fn thresholds(&self, coefficients: &AnyBuffer) -> Result<Option<Thresholds>> {
        let (device, element) = (self.device, coefficients.element());
        let axes: Vec<_> = self.frames.axes.iter().map(|&axis| axis as isize).collect();
        let axes = Axes::from(&axes[..]);
        let (least, greatest) = match element {
            F32 => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (f64::MIN_POSITIVE, f64::MAX),
        };
        let finite = StatsOptions::default().max_valid(greatest);
        let to_host = |numbers: AnyBuffer| numbers.into_typed::<f64, IxDyn>()?.to_vec();
        let magnitude = Thresholds::zeros(Rule::Magnitude, 0, 1);

        let (mut sigmas, mut thresholds) = (Vec::new(), None);
        for band in self.bands.iter().rev() {
            let copy = self
                .inverse
                .copying(&band.ranges, &lens(&band.ranges), Some(&magnitude));
            let magnitudes = copy
                .produce(device, coefficients.into(), element, None)?
                .expect(MADE);
            let (magnitudes, gain) = (AnySource::from(&magnitudes), self.noise_gain(band));
            let stats = device.stats_axes_any(magnitudes.clone(), &axes, &finite)?;
            let (means, deviations) = (to_host(stats.mean)?, to_host(stats.std)?);
            if sigmas.is_empty() {
                sigmas = match self.sigma {
                    Some(sigma) => vec![sigma; means.len()],
                    None => {
                        // Where an image is clipped or masked, it has no noise to measure.
                        let noisy = finite.clone().min_valid(least);
                        let medians = device.quantiles_axes_any(
                            magnitudes,
                            &[0.5],
                            &[],
                            &axes,
                            &noisy,
                            None,
                        )?;
                        let medians = to_host(medians.expect(MADE))?;
                        medians
                            .iter()
                            .map(|median| median / MEDIAN_OF_NOISE / gain)
                            .collect()
                    }
                };
            }
            let of_frames = (0..sigmas.len()).map(|frame| {
                bayes_threshold(sigmas[frame] * gain, means[frame], deviations[frame])
            });
            thresholds
                .get_or_insert_with(|| Thresholds::zeros(Rule::Soft, self.levels, sigmas.len()))
                .set(band.level, band.parities, of_frames, element);
        }
        Ok(thresholds)
    }

    /// The standard deviation in a band of white noise that has 1 in the image.
    fn noise_gain(&self, band: &Subband) -> f64 {
        let along = self
            .frames
            .extents
            .iter()
            .zip(band.parities)
            .map(|(extent, parity)| match parity {
                Parity::Odd => self.variances[band.level][1],
                // A line of one sample is no longer filtered.
                Parity::Even => {
                    self.variances[band
                        .level
                        .min(extent.len.next_power_of_two().ilog2() as usize)][0]
                }
            });
        along.product::<f64>().sqrt()
    }
}

fn lens(ranges: &[Range<usize>]) -> Vec<usize> {
    ranges.iter().map(Range::len).collect()
}

/// Where a line lies once it is mirrored past its ends, and its length then.
///
/// A periodic wavelet would mix opposite edges, which costs a smooth image several dB. The padding
/// keeps them apart, and halves the samples as PyWavelets' `symmetric` mode does.
fn padding(len: usize, taps: usize, levels: usize) -> (Range<usize>, usize) {
    /// Keeps the padding of a very deep transform to a part of the line.
    const LEAST_BLOCKS: usize = 8;
    /// The end is spared this fraction more, since rounding up to whole blocks gives some back.
    const ALSO_SPARED_AFTER: usize = 4;

    let reach = taps / 2 - 1;
    if reach == 0 || len <= 1 {
        return (0..len, len);
    }
    let block = 1 << levels.min((len / LEAST_BLOCKS).max(1).ilog2() as usize);
    // Over several levels, the outer third of a long wavelet has too little energy to need padding.
    let spared = if block > 2 { reach / 3 * block } else { 0 };
    let before = (reach * (block - 1) + block - spared).min(len);
    let after = before.saturating_sub(spared / ALSO_SPARED_AFTER);
    (
        before..before + len,
        (before + len + after)
            .next_multiple_of(block)
            .min(before + 2 * len),
    )
}

/// `σ² / √max(mean square − σ², ε)`, in units of σ so that no square overflows.
fn bayes_threshold(sigma: f64, mean: f64, deviation: f64) -> f64 {
    if sigma.is_nan() || sigma == 0.0 {
        return 0.0;
    }
    let [mean, deviation] = [mean / sigma, deviation / sigma];
    sigma
        / (mean * mean + deviation * deviation - 1.0)
            .max(f64::EPSILON)
            .sqrt()
}
