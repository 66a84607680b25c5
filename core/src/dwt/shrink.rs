//! Thresholds that the inverse applies to each band as it reads it.

use super::bands::Subband;
use super::layout::Parity;
use crate::error::ensure;
use crate::{ElementType, Result};

/// A soft or a hard threshold for each detail band. The lowest resolution is never shrunk.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::dwt::{DwtOptions, Shrink, Wavelet};
///
/// // The means 10 and 20, and then the differences 1 and 8, of which the first is dropped.
/// let (coefficients, options) = ([10, 20, 1, 8], DwtOptions::default());
/// let row = device.idwt_shrunk(&coefficients, &Wavelet::HAAR, &options, &Shrink::hard(2.0))?;
/// assert_eq!(row.to_vec()?, [10, 10, 16, 24]);
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Shrink {
    rule: Rule,
    usual: f64,
    /// A level, perhaps one band's key, and their threshold. A later entry overrides an earlier.
    others: Vec<(usize, Option<String>, f64)>,
}

impl Shrink {
    /// Moves every detail towards zero by `threshold`, and no further than zero.
    pub fn soft(threshold: f64) -> Self {
        Self {
            rule: Rule::Soft,
            usual: threshold,
            others: Vec::new(),
        }
    }

    /// Zeroes every detail whose magnitude is below `threshold`, and keeps the others.
    pub fn hard(threshold: f64) -> Self {
        Self {
            rule: Rule::Hard,
            ..Self::soft(threshold)
        }
    }

    /// Gives the details of one level another threshold. Level 1 is the finest.
    pub fn level(mut self, level: usize, threshold: f64) -> Self {
        self.others.push((level, None, threshold));
        self
    }

    /// Gives one band another threshold, by its [`key`](Subband::key).
    pub fn band(mut self, level: usize, key: &str, threshold: f64) -> Self {
        self.others.push((level, Some(key.into()), threshold));
        self
    }

    /// The thresholds of a job on `bands` that leaves out the `skipped` finest levels.
    pub(super) fn thresholds(
        &self,
        bands: &[Subband],
        skipped: usize,
        element: ElementType,
    ) -> Result<Thresholds> {
        let mut thresholds = Thresholds::zeros(self.rule, bands[0].level - skipped, 1);
        let mut set = |level: Option<usize>, key: Option<&str>, threshold: f64| {
            ensure!(
                threshold >= 0.0,
                "a threshold is 0 or more, not {threshold}"
            );
            let details = bands.iter().filter(|band| band.is_detail());
            let chosen: Vec<_> = details
                .filter(|band| level.is_none_or(|level| level == band.level))
                .filter(|band| key.is_none_or(|key| key == band.key))
                .collect();
            if let Some(level) = level {
                ensure!(
                    !chosen.is_empty(),
                    "there is no detail band {}at level {level} of a transform of {} levels along {} axes",
                    key.map_or(String::new(), |key| format!("{key:?} ")),
                    bands[0].level,
                    bands[0].key.len()
                );
            }
            for band in chosen.into_iter().filter(|band| band.level > skipped) {
                thresholds.set(band.level - skipped, band.parities, [threshold], element);
            }
            Ok(())
        };
        set(None, None, self.usual)?;
        for (level, key, threshold) in &self.others {
            set(Some(*level), key.as_deref(), *threshold)?;
        }
        Ok(thresholds)
    }
}

/// What becomes of a coefficient `x` that is read with a threshold `t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// `x − min(max(x, −t), t)`
    Soft,
    /// 0 if `−t < x < t`, and otherwise `x`.
    Hard,
    /// `−x` if `x < 0`, and otherwise `x`. This serves to measure a band of floats.
    Magnitude,
}

/// How a job changes the coefficients that it reads.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Thresholds {
    /// What they do.
    pub rule: Rule,
    /// How many each band has: one for each frame in row-major order, or one for all.
    pub frames: usize,
    /// Those of every band, each exact in the coefficients' type. See [`start`](Self::start).
    pub values: Vec<f64>,
}

impl Thresholds {
    /// The most bands of a level: those of a volume.
    const BANDS: usize = 8;

    pub(super) fn zeros(rule: Rule, levels: usize, frames: usize) -> Self {
        let values = vec![0.0; levels.max(1) * Self::BANDS * frames];
        Self {
            rule,
            frames,
            values,
        }
    }

    /// Where a band's [`values`](Self::values) start, given its level in the job, from 1, and which
    /// half it is along `[z, y, x]`.
    pub fn start(&self, level: usize, parities: [Parity; 3]) -> usize {
        let number = parities
            .iter()
            .fold(0, |number, &half| 2 * number + half as usize);
        ((level - 1) * Self::BANDS + number) * self.frames
    }

    /// Those of one frame alone.
    pub(super) fn of_frame(&self, frame: usize) -> Self {
        let values = self
            .values
            .chunks(self.frames)
            .map(|band| band[frame % self.frames]);
        Self {
            rule: self.rule,
            frames: 1,
            values: values.collect(),
        }
    }

    /// Sets a band's thresholds, rounded for coefficients of type `element`.
    pub(super) fn set(
        &mut self,
        level: usize,
        parities: [Parity; 3],
        thresholds: impl IntoIterator<Item = f64>,
        element: ElementType,
    ) {
        let start = self.start(level, parities);
        for (value, threshold) in self.values[start..][..self.frames]
            .iter_mut()
            .zip(thresholds)
        {
            *value = match element {
                ElementType::I16 => threshold.ceil().min(i16::MAX.into()),
                ElementType::I32 => threshold.ceil().min(i32::MAX.into()),
                ElementType::F32 => (threshold as f32).min(f32::MAX).into(),
                _ => threshold.min(f64::MAX),
            };
        }
    }
}
