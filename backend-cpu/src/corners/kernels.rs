//! The arithmetic of the response, one row at a time. A kernel fills the whole of its first
//! output, and as many columns of the others.

use std::array::from_fn;

use isokern_core::corners::Filter;
use isokern_host::multiversioned;

use super::number::{Pixel, Sum};

/// Rows of scratch are rounded up to this many columns, so that no loop ends in scalar code.
pub(super) const LANES: usize = 32;

/// Evaluates `$body` with the filter's number of taps as the constant `$N`.
macro_rules! with_taps {
    ($filter:expr, $N:ident => $body:expr) => {
        with_taps!($filter, $N => $body, 1 2 3)
    };
    ($filter:expr, $N:ident => $body:expr, $($radius:literal)*) => {
        match $filter.radius {
            $($radius => {
                const $N: usize = 2 * $radius + 1;
                $body
            })*
            _ => unreachable!("no gradient reaches further"),
        }
    };
}

/// Converts pixels to the type of the sums.
#[multiversioned]
pub(super) fn widen<P: Pixel<S>, S: Sum>(pixels: &[P], scale: f32, to: &mut [S]) {
    for (to, pixel) in to.iter_mut().zip(pixels) {
        *to = pixel.widen(scale);
    }
}

/// Smooths and derives down the columns of the rows that begin at `starts` in `ring`.
#[multiversioned]
pub(super) fn filter_columns<S: Sum>(
    filter: &Filter,
    ring: &[S],
    starts: &[usize],
    smoothed: &mut [S],
    derived: &mut [S],
) {
    let len = smoothed.len();
    let derived = &mut derived[..len];
    with_taps!(filter, N => {
        let rows = Terms::<S, N>::new(ring, starts, len);
        for x in 0..len {
            smoothed[x] = rows.smooth(filter, x);
            derived[x] = rows.derive(filter, x);
        }
    });
}

/// Finishes the gradients along the rows that [`filter_columns`] made, and multiplies them.
#[multiversioned]
pub(super) fn multiply_gradients<S: Sum>(
    filter: &Filter,
    smoothed: &[S],
    derived: &[S],
    xx: &mut [S],
    xy: &mut [S],
    yy: &mut [S],
) {
    let len = xx.len();
    let (xy, yy) = (&mut xy[..len], &mut yy[..len]);
    with_taps!(filter, N => {
        let shifts: [_; N] = from_fn(|shift| shift);
        let smoothed = Terms::<S, N>::new(smoothed, &shifts, len);
        let derived = Terms::<S, N>::new(derived, &shifts, len);
        for x in 0..len {
            let (dx, dy) = (smoothed.derive(filter, x), derived.smooth(filter, x));
            (xx[x], xy[x], yy[x]) = (dx.times(dx), dx.times(dy), dy.times(dy));
        }
    });
}

/// Adds, in order, the rows that begin at `starts` in `from`. Given one row at successive shifts, it
/// adds along that row.
///
/// A running sum would cost less for a large box, but its rounding would depend on where it began.
#[multiversioned]
pub(super) fn add_rows<S: Sum>(from: &[S], starts: &[usize], to: &mut [S]) {
    // The terms of a pass stay in registers, so the more it has, the fewer stores.
    let (first, later) = starts.as_rchunks::<4>();
    match first.len() {
        0 => to.fill(S::NOTHING),
        1 => Terms::<S, 1>::new(from, first, to.len()).write(to),
        2 => Terms::<S, 2>::new(from, first, to.len()).write(to),
        _ => Terms::<S, 3>::new(from, first, to.len()).write(to),
    }
    for starts in later {
        Terms::<S, 4>::new(from, starts, to.len()).add_to(to);
    }
}

/// Adds the first `N` shifts of each product's row, and turns those box sums into responses. The
/// loads then overlap the slow square root.
#[multiversioned]
pub(super) fn respond<S: Sum, const N: usize>(
    filter: &Filter,
    [a, b, c]: [&[S]; 3],
    to: &mut [f32],
) {
    let (len, shifts) = (to.len(), from_fn::<_, N, _>(|shift| shift));
    let (a, b, c) = (
        Terms::<S, N>::new(a, &shifts, len),
        Terms::<S, N>::new(b, &shifts, len),
        Terms::<S, N>::new(c, &shifts, len),
    );
    if let Some(k) = filter.harris {
        for (x, to) in (0..len).zip(to) {
            let (a, b, c) = (a.sum(x).to_f32(), b.sum(x).to_f32(), c.sum(x).to_f32());
            *to = (a * c - b * b - k * ((a + c) * (a + c))) * filter.scale;
        }
    } else {
        for (x, to) in (0..len).zip(to) {
            let (a, b, c) = (a.sum(x).to_f32(), b.sum(x).to_f32(), c.sum(x).to_f32());
            let half = (a - c) * 0.5;
            *to = ((a + c) * 0.5 - (half * half + b * b).sqrt()) * filter.scale;
        }
    }
}

/// The `N` samples under a filter, for each column of a row.
struct Terms<'a, S, const N: usize>([&'a [S]; N]);

impl<'a, S: Sum, const N: usize> Terms<'a, S, N> {
    #[inline(always)]
    fn new(from: &'a [S], starts: &[usize], len: usize) -> Self {
        let mut terms = [from; N];
        for term in 0..N {
            terms[term] = &from[starts[term]..][..len];
        }
        Self(terms)
    }

    #[inline(always)]
    fn smooth(&self, filter: &Filter, x: usize) -> S {
        let mut sum = S::from_i16(filter.smoothing[0]).times(self.0[N / 2][x]);
        for distance in 1..N / 2 + 1 {
            let pair = self.0[N / 2 + distance][x] + self.0[N / 2 - distance][x];
            sum = sum + S::from_i16(filter.smoothing[distance]).times(pair);
        }
        sum
    }

    #[inline(always)]
    fn derive(&self, filter: &Filter, x: usize) -> S {
        let mut sum = S::NOTHING;
        for distance in 1..N / 2 + 1 {
            let pair = self.0[N / 2 + distance][x] - self.0[N / 2 - distance][x];
            sum = sum + S::from_i16(filter.derivative[distance]).times(pair);
        }
        sum
    }

    #[inline(always)]
    fn sum(&self, x: usize) -> S {
        self.0.iter().fold(S::NOTHING, |sum, term| sum + term[x])
    }

    #[inline(always)]
    fn write(&self, to: &mut [S]) {
        for (x, to) in (0..to.len()).zip(to) {
            *to = self.sum(x);
        }
    }

    #[inline(always)]
    fn add_to(&self, to: &mut [S]) {
        for (x, to) in (0..to.len()).zip(to) {
            *to = self.0.iter().fold(*to, |sum, term| sum + term[x]);
        }
    }
}
