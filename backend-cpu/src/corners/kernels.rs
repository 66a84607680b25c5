//! The arithmetic of the response, one row at a time. A kernel fills the whole of its first
//! output, and as many columns of the others.
//!
//! Gradients are `f32` for every type of pixel, since those of a `u8` image are exact in it.

use std::array::from_fn;

use isokern_core::corners::Filter;
use isokern_host::multiversioned;

use super::sum::Sum;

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

/// Smooths and derives down the columns of the rows that begin at `starts` in `ring`.
#[multiversioned]
pub(super) fn filter_columns(
    filter: &Filter,
    ring: &[f32],
    starts: &[usize],
    smoothed: &mut [f32],
    derived: &mut [f32],
) {
    let len = smoothed.len();
    let derived = &mut derived[..len];
    with_taps!(filter, N => {
        let rows = Terms::<f32, N>::new(ring, starts, len);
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
    [smoothed, derived]: [&[f32]; 2],
    xx: &mut [S],
    xy: &mut [S],
    yy: &mut [S],
) {
    let len = xx.len();
    let (xy, yy) = (&mut xy[..len], &mut yy[..len]);
    with_taps!(filter, N => {
        let smoothed = Terms::<f32, N>::along(smoothed, len);
        let derived = Terms::<f32, N>::along(derived, len);
        for x in 0..len {
            let (dx, dy) = (smoothed.derive(filter, x), derived.smooth(filter, x));
            (xx[x], xy[x], yy[x]) = (S::product(dx, dx), S::product(dx, dy), S::product(dy, dy));
        }
    });
}

/// For a 3 × 3 gradient and box: finishes a row of gradients, and adds its products to those of the
/// two rows above. The new row replaces the upper of those, which is `top_dx` and `top_dy`.
#[multiversioned]
#[expect(
    clippy::too_many_arguments,
    reason = "only arguments are known not to alias"
)]
pub(super) fn sum_three_rows(
    filter: &Filter,
    [smoothed, derived]: [&[f32]; 2],
    [middle_dx, middle_dy]: [&[f32]; 2],
    top_dx: &mut [f32],
    top_dy: &mut [f32],
    xx: &mut [f32],
    xy: &mut [f32],
    yy: &mut [f32],
) {
    let len = xx.len();
    let (xy, yy) = (&mut xy[..len], &mut yy[..len]);
    let (top_dx, top_dy) = (&mut top_dx[..len], &mut top_dy[..len]);
    let (middle_dx, middle_dy) = (&middle_dx[..len], &middle_dy[..len]);
    let smoothed = Terms::<f32, 3>::along(smoothed, len);
    let derived = Terms::<f32, 3>::along(derived, len);
    for x in 0..len {
        let dx = [top_dx[x], middle_dx[x], smoothed.derive(filter, x)];
        let dy = [top_dy[x], middle_dy[x], derived.smooth(filter, x)];
        let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        (xx[x], xy[x], yy[x]) = (dot(dx, dx), dot(dx, dy), dot(dy, dy));
        (top_dx[x], top_dy[x]) = (dx[2], dy[2]);
    }
}

/// Adds, in order, the rows that begin at `starts` in `from`. Given one row at successive shifts, it
/// adds along that row.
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

/// Moves exact sums of columns down by one row.
#[multiversioned]
pub(super) fn slide_down<S: Sum>(leaving: &[S], entering: &[S], sums: &mut [S]) {
    for (sum, (&leaving, &entering)) in sums.iter_mut().zip(leaving.iter().zip(entering)) {
        *sum = *sum + entering - leaving;
    }
}

/// Adds each run of `block` exact sums of columns, by a running sum.
pub(super) fn slide_along<S: Sum>(columns: &[S], block: usize, boxes: &mut [S]) {
    let (first, later) = columns.split_at(block - 1);
    let mut sum = first.iter().fold(S::NOTHING, |sum, &column| sum + column);
    let mut left = S::NOTHING;
    for (to, (&leaving, &entering)) in boxes.iter_mut().zip(columns.iter().zip(later)) {
        sum = sum + (entering - left);
        (*to, left) = (sum, leaving);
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
    let len = to.len();
    let (a, b, c) = (
        Terms::<S, N>::along(a, len),
        Terms::<S, N>::along(b, len),
        Terms::<S, N>::along(c, len),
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

/// Copies responses, undoing the scale of their image.
#[multiversioned]
pub(super) fn unscale(filter: &Filter, scale: f32, from: &[f32], to: &mut [f32]) {
    for (to, &response) in to.iter_mut().zip(from) {
        *to = filter.unscale(response, scale);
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

    /// Neighbours in one row.
    #[inline(always)]
    fn along(row: &'a [S], len: usize) -> Self {
        Self::new(row, &from_fn::<_, N, _>(|shift| shift), len)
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

impl<const N: usize> Terms<'_, f32, N> {
    #[inline(always)]
    fn smooth(&self, filter: &Filter, x: usize) -> f32 {
        let mut sum = f32::from(filter.smoothing[0]) * self.0[N / 2][x];
        for distance in 1..N / 2 + 1 {
            let pair = self.0[N / 2 + distance][x] + self.0[N / 2 - distance][x];
            sum += f32::from(filter.smoothing[distance]) * pair;
        }
        sum
    }

    /// The outermost weight of every derivative is 1, and needs no multiply.
    #[inline(always)]
    fn derive(&self, filter: &Filter, x: usize) -> f32 {
        let mut sum = f32::NOTHING;
        for distance in 1..N / 2 {
            let pair = self.0[N / 2 + distance][x] - self.0[N / 2 - distance][x];
            sum += f32::from(filter.derivative[distance]) * pair;
        }
        sum + (self.0[N - 1][x] - self.0[0][x])
    }
}
