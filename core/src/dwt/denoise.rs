//! BayesShrink, composed of the transform, two reductions and an inverse that shrinks.
//!
//! Only a few numbers for each band of each frame come back to the host. A backend may pad and crop
//! within the transforms, and for `f32` on the host [`squares`](super::squares) usually finds a
//! threshold without the band's statistics.

use std::ops::Range;

use ndarray::IxDyn;

use super::bands::Subband;
use super::filters::Filters;
use super::frames::Frames;
use super::layout::Parity;
use super::lifting::Direction;
use super::options::DwtOptions;
use super::shrink::{Rule, Thresholds};
use super::squares::mean_squares;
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
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::dwt::DenoiseOptions;
    ///
    /// // The output's type decides the result's, so the mean 300 is clipped.
    /// let (noisy, mut clean) = ([11u16, 9, 9, 11, 301, 299, 299, 301], [0u8; 8]);
    /// device.denoise_into(&noisy, &"db1".parse()?, &DenoiseOptions::default(), &mut clean)?;
    /// assert_eq!(clean, [10, 10, 10, 10, 255, 255, 255, 255]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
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
        let made = |transform: &Transform<'_>, from: AnySource<'_>| {
            Ok(transform.produce(device, from, element, None)?.expect(MADE))
        };
        let finish = |transform: &Transform<'_>, from: &AnyBuffer, out: AnyTarget<'_>| {
            if out.element() == element {
                return (transform.produce(device, from.into(), element, Some(out))).map(drop);
            }
            let clean = made(transform, from.into())?;
            device.convert_into((&clean).into(), Conversion::Nearest, out)
        };
        let invert = |inverse: Transform<'_>, coefficients: AnyBuffer, out: AnyTarget<'_>| {
            let thresholds = self.thresholds(&coefficients)?;
            finish(&inverse.shrinking(thresholds.as_ref()), &coefficients, out)
        };
        if shape == self.frames.shape {
            return invert(self.inverse.clone(), made(&self.forward, image)?, out);
        }
        let pad = self.forward.copying(&self.inside, &self.frames.shape, None);
        let crop = self.inverse.copying(&self.inside, &shape, None);
        if self.can_fuse_padding() {
            let coefficients = made(&pad.fused(self.levels), image)?;
            return invert(crop.fused(self.levels), coefficients, out);
        }
        let mut padded = made(&pad, image)?;
        let coefficients = made(&self.forward, (&padded).into())?;
        invert(self.inverse.clone(), coefficients, (&mut padded).into())?;
        finish(&crop, &padded, out)
    }

    /// Padding can be fused if each padded length is even, and at most twice the image's, so that the
    /// low bands fit in the output.
    fn can_fuse_padding(&self) -> bool {
        let suits = |(inside, &padded): (&Range<usize>, &usize)| {
            inside.len() == padded || (padded.is_multiple_of(2) && padded <= 2 * inside.len())
        };
        let all_suit = self.inside.iter().zip(&self.frames.shape).all(suits);
        all_suit && self.levels > 0 && self.device.backend().supports(crate::Feature::FusedPadding)
    }

    fn thresholds(&self, coefficients: &AnyBuffer) -> Result<Option<Thresholds>> {
        let Some(finest) = self.bands.last() else {
            return Ok(None);
        };
        let (device, element) = (self.device, coefficients.element());
        let axes: Vec<_> = self.frames.axes.iter().map(|&axis| axis as isize).collect();
        let axes = Axes::from(&axes[..]);
        let (least, greatest) = match element {
            F32 => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (f64::MIN_POSITIVE, f64::MAX),
        };
        let finite = StatsOptions::default().max_valid(greatest);
        let to_host = |numbers: AnyBuffer| numbers.into_typed::<f64, IxDyn>()?.to_vec();

        let mut finest_magnitudes = None;
        let sigmas = match self.sigma {
            Some(sigma) => vec![sigma; self.frames.count()],
            None => {
                let magnitudes = &*finest_magnitudes.insert(self.magnitudes(coefficients, finest)?);
                // Where an image is clipped or masked, it has no noise to measure.
                let noisy = finite.clone().min_valid(least);
                let medians = device.quantiles_axes_any(
                    magnitudes.into(),
                    &[0.5],
                    &[],
                    &axes,
                    &noisy,
                    None,
                )?;
                let (medians, gain) = (to_host(medians.expect(MADE))?, self.noise_gain(finest));
                let sigma = |median| median / MEDIAN_OF_NOISE / gain;
                medians.into_iter().map(sigma).collect()
            }
        };
        let mut thresholds = Thresholds::zeros(Rule::Soft, self.levels, sigmas.len());
        for band in self.bands.iter().rev() {
            let (finest_magnitudes, gain) = (finest_magnitudes.take(), self.noise_gain(band));
            let noises: Vec<_> = sigmas.iter().map(|sigma| sigma * gain).collect();
            if let Some(certain) = self.certain_thresholds(coefficients, band, &noises) {
                thresholds.set(band.level, band.parities, certain, element);
                continue;
            }
            let magnitudes =
                finest_magnitudes.map_or_else(|| self.magnitudes(coefficients, band), Ok)?;
            let stats = device.stats_axes_any((&magnitudes).into(), &axes, &finite)?;
            let (means, deviations) = (to_host(stats.mean)?, to_host(stats.std)?);
            let of_frames = (0..noises.len())
                .map(|frame| bayes_threshold(noises[frame], means[frame], deviations[frame]));
            thresholds.set(band.level, band.parities, of_frames, element);
        }
        Ok(Some(thresholds))
    }

    fn magnitudes(&self, coefficients: &AnyBuffer, band: &Subband) -> Result<AnyBuffer> {
        let magnitude = Thresholds::zeros(Rule::Magnitude, 0, 1);
        let copy = (self.inverse).copying(&band.ranges, &lens(&band.ranges), Some(&magnitude));
        let made = copy.produce(
            self.device,
            coefficients.into(),
            coefficients.element(),
            None,
        )?;
        Ok(made.expect(MADE))
    }

    /// A band's threshold in each frame, if the bounds of [`mean_squares`] settle them all.
    fn certain_thresholds(
        &self,
        coefficients: &AnyBuffer,
        band: &Subband,
        noises: &[f64],
    ) -> Option<Vec<f64>> {
        let samples = coefficients.view()?.typed::<f32>().ok()?.to_slice()?;
        let bounds = mean_squares(self.device.threads(), samples, &self.frames, &band.ranges)?;
        let certain = |(bounds, &noise): ([f64; 2], _)| {
            // A larger mean square gives a smaller threshold.
            let [high, low] = bounds.map(|mean| bayes_threshold(noise, mean.sqrt(), 0.0) as f32);
            (high == low).then_some(low.into())
        };
        bounds.into_iter().zip(noises).map(certain).collect()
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
