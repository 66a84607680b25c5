//! A float wavelet's two filters, and what they make of white noise.

use std::array::from_fn;

use super::lifting::{Direction, Lifting, MAX_REACH};
use super::wavelet::Wavelet;

/// The samples that a pair of coefficients can depend on.
const TAPS: usize = 2 * MAX_REACH + 2;

/// The weight of each sample, from [`MAX_REACH`] before the pair.
type Filter = [f64; TAPS];

/// A signal's autocorrelation, at each lag from 0. Filtering and halving never make it longer.
type Correlation = [f64; TAPS];

/// The low and the high filter of the forward transform.
pub(super) struct Filters([Filter; 2]);

impl Filters {
    /// Runs the steps on the filters that pick the even and the odd sample. `None` for integers.
    pub(super) fn of(wavelet: &Wavelet) -> Option<Self> {
        let (Lifting::Float { steps, gains }, stencil) = wavelet.directed(Direction::Forward)
        else {
            return None;
        };
        let mut filters: [Filter; 2] =
            from_fn(|half| from_fn(|tap| f64::from(tap == MAX_REACH + half)));
        for (step, reads) in steps.iter().zip(&stencil.steps) {
            let source = filters[!step.target as usize];
            for (weight, offset) in step.update.weights().into_iter().zip(reads.offsets) {
                for (tap, total) in filters[step.target as usize].iter_mut().enumerate() {
                    *total += weight
                        * source
                            .get(tap.wrapping_add_signed(-2 * offset))
                            .unwrap_or(&0.0);
                }
            }
        }
        Some(Self(from_fn(|half| {
            filters[half].map(|weight| weight * gains[half])
        })))
    }

    /// The taps of the longer filter, made even as in PyWavelets.
    pub(super) fn len(&self) -> usize {
        /// Taps that should cancel leave about this much.
        const NEGLIGIBLE: f64 = 1e-9;

        let lens = self.0.iter().map(|filter| {
            let mut taps = (0..TAPS).filter(|&tap| filter[tap].abs() > NEGLIGIBLE);
            taps.next()
                .map_or(0, |first| taps.next_back().unwrap_or(first) - first + 1)
        });
        lens.fold(2, usize::max).next_multiple_of(2)
    }

    /// The variance of white noise of variance 1 in the `[low, high]` band, after each of 0 to
    /// `levels` levels of a line.
    pub(super) fn noise(&self, levels: usize) -> Vec<[f64; 2]> {
        let [low, high]: [Correlation; 2] = self.0.map(|filter| {
            from_fn(|lag| filter.iter().zip(&filter[lag..]).map(|(a, b)| a * b).sum())
        });
        let filtered = |signal: &Correlation, filter: &Correlation, lag: usize| -> f64 {
            let at = |shift: isize| signal.get(shift.abs_diff(lag as isize)).unwrap_or(&0.0);
            let shifts = 1 - TAPS as isize..TAPS as isize;
            shifts
                .map(|shift| filter[shift.unsigned_abs()] * at(shift))
                .sum()
        };
        let mut signal: Correlation = from_fn(|lag| f64::from(lag == 0));
        let mut variances = vec![[1.0; 2]];
        for _ in 0..levels {
            let detail = filtered(&signal, &high, 0);
            signal = from_fn(|lag| filtered(&signal, &low, 2 * lag));
            variances.push([signal[0], detail]);
        }
        variances
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filters(name: &str) -> Filters {
        Filters::of(&name.parse().unwrap()).unwrap()
    }

    #[test]
    fn the_lengths_are_those_of_pywavelets() {
        let lens =
            ["db1", "db8", "sym5", "coif2", "bior2.2", "cdf97"].map(|name| filters(name).len());
        assert_eq!(lens, [2, 16, 10, 12, 6, 10]);
    }

    #[test]
    fn an_orthogonal_wavelet_keeps_the_variance_of_noise() {
        let variances = filters("db8").noise(5);
        assert!(
            variances
                .as_flattened()
                .iter()
                .all(|variance| (variance - 1.0).abs() < 1e-9)
        );
    }

    /// The high filter of `bior2.2` is (−1, 2, −1) / √8, and the low one (−1, 2, 6, 2, −1) / √32.
    #[test]
    fn another_wavelet_scales_it_by_the_energy_of_its_filters() {
        let [low, high] = filters("bior2.2").noise(1)[1];
        assert!((low - 46.0 / 32.0).abs() < 1e-12 && (high - 6.0 / 8.0).abs() < 1e-12);
    }
}
