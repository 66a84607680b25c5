//! The arithmetic of the response, one row at a time.
//!
//! Each kernel works on whole [`LANES`], so rows need that much room past their end. The rows of one
//! stage, such as the three products, are equal parts of one slice.

use isokern_core::corners::Filter;
use isokern_core::multiversioned;
use macro_rules_attribute::apply;

use super::lanes::{LANES, Lanes, Pixel, Sum};

/// Compiles `$body` twice: for any `$value`, and for the `$usual` one, whose loops then unroll.
macro_rules! unrolled {
    ($value:expr, $usual:literal, $name:ident => $body:block) => {
        if $value == $usual {
            let $name = $usual;
            $body
        } else {
            let $name = $value;
            $body
        }
    };
}

/// Converts pixels to the type of the sums.
#[apply(multiversioned!)]
pub(super) fn widen<P: Pixel<S>, S: Sum>(pixels: &[P], scale: f32, to: &mut [S]) {
    for (to, pixel) in to.iter_mut().zip(pixels) {
        *to = pixel.widen(scale);
    }
}

/// Smooths and derives down `len` columns. `rows` are where the rows under the filter start in `ring`.
#[apply(multiversioned!)]
pub(super) fn filter_columns<S: Sum>(
    filter: &Filter,
    ring: &[S],
    rows: &[usize],
    len: usize,
    to: &mut [S],
) {
    let [smoothed, derived] = parts_mut(to);
    unrolled!(filter.radius, 1, radius => {
        let (taps, rows) = (Taps::new(filter, radius), &rows[..=2 * radius]);
        for x in (0..len).step_by(LANES) {
            let sample = |tap: usize| Lanes::load(ring, rows[tap] + x);
            let (smooth, derive) = (taps.smooth(sample), taps.derive(sample));
            smooth.store(smoothed, x);
            derive.store(derived, x);
        }
    });
}

/// Finishes `len` gradients along the row that [`filter_columns`] made, and multiplies them.
#[apply(multiversioned!)]
pub(super) fn multiply_gradients<S: Sum>(filter: &Filter, columns: &[S], len: usize, to: &mut [S]) {
    let [smoothed, derived] = parts(columns);
    let [xx, xy, yy] = parts_mut(to);
    unrolled!(filter.radius, 1, radius => {
        let taps = Taps::new(filter, radius);
        for x in (0..len).step_by(LANES) {
            let dx = taps.derive(|tap| Lanes::load(smoothed, x + tap));
            let dy = taps.smooth(|tap| Lanes::load(derived, x + tap));
            (dx * dx).store(xx, x);
            (dx * dy).store(xy, x);
            (dy * dy).store(yy, x);
        }
    });
}

/// Adds the products down `len` columns of the box, into `to` from column `first`. `rows` are where
/// the box's rows start in `ring`, and each holds its three products `pitch` apart.
#[apply(multiversioned!)]
pub(super) fn sum_columns<S: Sum>(
    ring: &[S],
    rows: &[usize],
    pitch: usize,
    len: usize,
    to: &mut [S],
    first: usize,
) {
    let [a, b, c] = parts_mut(to);
    unrolled!(rows.len(), 3, block => {
        let rows = &rows[..block];
        for x in (0..len).step_by(LANES) {
            let sums = sum_products(block, |row, product| Lanes::load(ring, rows[row] + product * pitch + x));
            sums[0].store(a, first + x);
            sums[1].store(b, first + x);
            sums[2].store(c, first + x);
        }
    });
}

/// Finishes the box sums along the row that [`sum_columns`] made, and turns them into responses.
#[apply(multiversioned!)]
pub(super) fn respond<S: Sum>(filter: &Filter, columns: &[S], to: &mut [[f32; LANES]]) {
    let columns: [_; 3] = parts(columns);
    let Filter { harris, scale, .. } = *filter;
    unrolled!(filter.block, 3, block => {
        for (x, to) in (0..).step_by(LANES).zip(to) {
            let [a, b, c] = sum_products(block, |column, product| Lanes::load(columns[product], x + column));
            let (a, b, c) = (a.to_f32(), b.to_f32(), c.to_f32());
            let response = match harris {
                Some(k) => a * c - b * b - Lanes::splat(k) * ((a + c) * (a + c)),
                None => {
                    let half = (a - c) * Lanes::splat(0.5);
                    (a + c) * Lanes::splat(0.5) - (half * half + b * b).sqrt()
                }
            };
            *to = (response * Lanes::splat(scale)).0;
        }
    });
}

/// Adds `count` terms of each of the three products, in order.
#[inline(always)]
fn sum_products<S: Sum>(count: usize, term: impl Fn(usize, usize) -> Lanes<S>) -> [Lanes<S>; 3] {
    let mut sums = [term(0, 0), term(0, 1), term(0, 2)];
    for index in 1..count {
        sums = [
            sums[0] + term(index, 0),
            sums[1] + term(index, 1),
            sums[2] + term(index, 2),
        ];
    }
    sums
}

/// The gradient's two filters. Their samples are numbered from 0 to twice the radius.
struct Taps<S> {
    radius: usize,
    smoothing: [S; 4],
    derivative: [S; 4],
}

impl<S: Sum> Taps<S> {
    #[inline(always)]
    fn new(filter: &Filter, radius: usize) -> Self {
        Self {
            radius,
            smoothing: filter.smoothing.map(S::from_i16),
            derivative: filter.derivative.map(S::from_i16),
        }
    }

    #[inline(always)]
    fn smooth(&self, sample: impl Fn(usize) -> Lanes<S>) -> Lanes<S> {
        let mut sum = Lanes::splat(self.smoothing[0]) * sample(self.radius);
        for distance in 1..self.radius + 1 {
            let pair = sample(self.radius + distance) + sample(self.radius - distance);
            sum = sum + Lanes::splat(self.smoothing[distance]) * pair;
        }
        sum
    }

    #[inline(always)]
    fn derive(&self, sample: impl Fn(usize) -> Lanes<S>) -> Lanes<S> {
        let mut sum =
            Lanes::splat(self.derivative[1]) * (sample(self.radius + 1) - sample(self.radius - 1));
        for distance in 2..self.radius + 1 {
            let pair = sample(self.radius + distance) - sample(self.radius - distance);
            sum = sum + Lanes::splat(self.derivative[distance]) * pair;
        }
        sum
    }
}

/// Splits a slice into `N` equal rows.
#[inline(always)]
fn parts<S, const N: usize>(rows: &[S]) -> [&[S]; N] {
    let pitch = rows.len() / N;
    std::array::from_fn(|row| &rows[row * pitch..][..pitch])
}

#[inline(always)]
fn parts_mut<S, const N: usize>(rows: &mut [S]) -> [&mut [S]; N] {
    let mut rows = rows.chunks_exact_mut(rows.len() / N);
    std::array::from_fn(|_| rows.next().expect("N rows fit"))
}
