//! How the samples along one axis of a sweep are paired and lifted.
//!
//! Pair `k` is the samples at coordinates `2k` and `2k + 1`, counted from the even coordinate at or
//! before the first sample. Its even sample is in half 0, and its odd one in half 1. Along an axis
//! that is not lifted, every sample is a pair by itself, in half 0.

use std::ops::Range;

use isokern_core::dwt::{self, Direction, Stencil};

use super::sample::Sample;

/// Some pairs. Those of a periodic line may lie before it or after it.
pub(super) type Pairs = Range<isize>;

/// The pairs that are in both ranges.
#[inline(always)]
pub(super) fn overlap(a: &Pairs, b: &Pairs) -> Pairs {
    a.start.max(b.start)..a.end.min(b.end)
}

/// A lifting step.
#[derive(Clone, Copy)]
pub(super) struct Step<T: Sample> {
    pub(super) update: T::Update,
    /// The half that it changes.
    pub(super) target: usize,
    /// How many pairs further on it reads the other half.
    pub(super) offsets: [isize; 2],
    /// How many pairs before and after a tile it must also change.
    pub(super) margin: [usize; 2],
    /// How many pairs it runs behind those that have been loaded.
    pub(super) lag: isize,
}

/// One direction of a wavelet.
pub(super) struct Wavelet<T: Sample> {
    steps: Vec<Step<T>>,
    gains: [f64; 2],
    direction: Direction,
    periodic: bool,
    margin: [usize; 2],
    /// How many pairs behind the loaded ones each half is neither changed nor read again.
    lags: [isize; 2],
}

impl<T: Sample> Wavelet<T> {
    /// Gives each step the least lag with which it reads only what the earlier steps have finished,
    /// and changes only what they no longer read.
    pub(super) fn new(
        updates: impl Iterator<Item = T::Update>,
        gains: [f64; 2],
        stencil: Stencil,
        direction: Direction,
    ) -> Self {
        let (mut finished, mut free) = ([0; 2], [0; 2]);
        let steps = updates.zip(stencil.steps).map(|(update, reads)| {
            let (target, source) = (reads.target as usize, !reads.target as usize);
            let lag = free[target].max(finished[source] + reads.offsets[1]);
            (finished[target], free[target]) = (lag, lag);
            free[source] = free[source].max(lag - reads.offsets[0]);
            Step {
                update,
                target,
                offsets: reads.offsets,
                margin: reads.margin,
                lag,
            }
        });
        Self {
            steps: steps.collect(),
            gains,
            direction,
            periodic: stencil.periodic,
            margin: stencil.margin,
            lags: match direction {
                Direction::Forward => free,
                // The rows of an image leave in order.
                Direction::Inverse => [free[0].max(free[1]); 2],
            },
        }
    }
}

/// One axis of a sweep.
pub(super) struct Line<'a, T: Sample> {
    pub(super) steps: &'a [Step<T>],
    pub(super) gains: [f64; 2],
    pub(super) periodic: bool,
    pub(super) margin: [usize; 2],
    pub(super) lags: [isize; 2],
    /// How many halves it has: 2 if it is lifted, and otherwise 1.
    pub(super) halves: usize,
    /// The half of the first sample.
    first: isize,
    len: isize,
    /// The coordinates of the image's samples. The rest of the line is padding.
    image: Range<isize>,
    /// The pairs whose results are written: all of them, unless an inverse drops the padding.
    pub(super) written: Pairs,
}

impl<'a, T: Sample> Line<'a, T> {
    /// The image has `len` of the line's samples, from `corner` on.
    pub(super) fn new(line: dwt::Line, corner: usize, len: usize, wavelet: &'a Wavelet<T>) -> Self {
        let len = len as isize;
        match line {
            dwt::Line::Lifted(extent) => {
                let first = extent.parity(0) as isize;
                let image = first + corner as isize..first + corner as isize + len;
                let written = match wavelet.direction {
                    Direction::Forward => first..first + extent.len as isize,
                    Direction::Inverse => image.clone(),
                };
                Self {
                    steps: &wavelet.steps,
                    gains: wavelet.gains,
                    periodic: wavelet.periodic,
                    margin: wavelet.margin,
                    lags: wavelet.lags,
                    halves: 2,
                    first,
                    len: extent.len as isize,
                    image,
                    written: written.start / 2..(written.end + 1) / 2,
                }
            }
            dwt::Line::Scaled(gain) => Self {
                steps: &[],
                gains: [gain; 2],
                periodic: false,
                margin: [0; 2],
                lags: [0; 2],
                halves: 1,
                first: 0,
                len,
                image: 0..len,
                written: 0..len,
            },
        }
    }

    /// How many pairs it has.
    #[inline(always)]
    pub(super) fn pairs(&self) -> isize {
        self.half(0).end
    }

    /// The pairs that have a sample in a half.
    #[inline(always)]
    pub(super) fn half(&self, half: usize) -> Pairs {
        match (self.halves, half) {
            (1, 0) => 0..self.len,
            (1, _) => 0..0,
            (_, 0) => self.first..(self.first + self.len + 1) >> 1,
            _ => 0..(self.first + self.len) >> 1,
        }
    }

    /// Some pairs and a margin around them, which stops at a mirrored edge.
    #[inline(always)]
    pub(super) fn widened(&self, pairs: &Pairs, [before, after]: [usize; 2]) -> Pairs {
        let wide = pairs.start - before as isize..pairs.end + after as isize;
        if self.periodic {
            wide
        } else {
            overlap(&wide, &(0..self.pairs()))
        }
    }

    /// Those of some pairs for which a half has a sample.
    #[inline(always)]
    pub(super) fn present(&self, pairs: &Pairs, half: usize) -> Pairs {
        if self.periodic {
            pairs.clone()
        } else {
            overlap(pairs, &self.half(half))
        }
    }

    /// The pair inside the line that stands for one outside a periodic line.
    #[inline(always)]
    pub(super) fn wrapped(&self, pair: isize) -> isize {
        if (0..self.pairs()).contains(&pair) {
            pair
        } else {
            pair.rem_euclid(self.pairs())
        }
    }

    /// Cuts a window into runs that lie inside the line, each with its distance from the window's
    /// start. Only a periodic line has more than one.
    pub(super) fn runs(&self, window: &Pairs) -> impl Iterator<Item = (usize, Pairs)> {
        let mut next = window.start;
        std::iter::from_fn(move || {
            let (distance, start) = ((next - window.start) as usize, self.wrapped(next));
            let len = (window.end - next).min(self.pairs() - start);
            next += len;
            (len > 0).then_some((distance, start..start + len))
        })
    }

    /// The coordinate of one half of a pair.
    #[inline(always)]
    fn coordinate(&self, pair: isize, half: usize) -> isize {
        pair * self.halves as isize + half as isize
    }

    /// Whether one half of a pair is a sample of the image.
    #[inline(always)]
    pub(super) fn is_in_image(&self, pair: isize, half: usize) -> bool {
        self.image.contains(&self.coordinate(pair, half))
    }

    /// The index in the image of one half of a pair, or of the sample that it mirrors.
    #[inline(always)]
    pub(super) fn sample(&self, pair: isize, half: usize) -> usize {
        let index = self.coordinate(pair, half) - self.image.start;
        index
            .max(-1 - index)
            .min(2 * self.image.len() as isize - 1 - index) as usize
    }

    /// The indices in the image of some pairs inside the line, without the padding.
    #[inline(always)]
    pub(super) fn samples(&self, pairs: &Pairs) -> Range<usize> {
        let Range { start, end } = self.image;
        let index = |pair| (self.coordinate(pair, 0).max(start).min(end) - start) as usize;
        index(pairs.start)..index(pairs.end)
    }

    /// The runs of the image that make up some pairs inside the line, and whether each is mirrored.
    pub(super) fn padded(
        &self,
        pairs: &Pairs,
    ) -> impl Iterator<Item = (Range<usize>, bool)> + use<T> {
        let line = self.first..self.first + self.len;
        let [start, end] = [pairs.start, pairs.end]
            .map(|pair| self.coordinate(pair, 0).clamp(line.start, line.end) - self.image.start);
        let len = self.image.len() as isize;
        [
            (-end.min(0)..-start, true),
            (start.max(0)..end.min(len), false),
            (2 * len - end..2 * len - start.max(len), true),
        ]
        .into_iter()
        .filter(|(run, _)| !run.is_empty())
        .map(|(run, is_mirrored)| (run.start as usize..run.end as usize, is_mirrored))
    }

    /// The indices in a half's band of some pairs inside the line.
    #[inline(always)]
    pub(super) fn in_band(&self, pairs: &Pairs, half: usize) -> Range<usize> {
        let all = self.half(half);
        let start = |pair: isize| (pair.max(all.start).min(all.end) - all.start) as usize;
        start(pairs.start)..start(pairs.end)
    }

    /// Whether some pairs start with a lone odd sample.
    #[inline(always)]
    pub(super) fn starts_odd(&self, pairs: &Pairs) -> bool {
        pairs.start < self.first
    }
}
