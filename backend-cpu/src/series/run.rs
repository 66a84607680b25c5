//! Measures one run of a frame, and adds it to partial totals that stay in L1.
//!
//! Detector counts are small, so the main loop does all its arithmetic in 32 bits, with wrapping.
//! It also finds the run's extrema, which show afterwards whether anything can have wrapped. Only
//! then is that part done again in 64 bits.

use isokern_core::reduce::{ExactMoments, Extrema, Moments, Numeric, Summary};
use isokern_core::series::{Layout, Limits};
use isokern_host::multiversioned;

use crate::byte_offset::Integer;

/// The pixels of a run. Its decoded copy and its partial totals together fit L1.
pub(super) const RUN: usize = 2048;

/// The most frames between two flushes.
pub(super) const MOST_FRAMES: usize = 64;

/// The greatest magnitude of which a run's squares add up in 32 bits.
const SMALL: u64 = (u32::MAX as u64 / RUN as u64).isqrt();

/// The greatest magnitude of which the partial totals hold [`MOST_FRAMES`].
const MEDIUM: u64 = i32::MAX as u64 / MOST_FRAMES as u64;

/// An integer of up to 32 bits.
pub(super) trait Pixel: Integer + Numeric + Ord + Into<i64> {}

impl<T: Integer + Numeric + Ord + Into<i64>> Pixel for T {}

/// Starts on a cache line, so that no vector is split between two.
#[repr(align(64))]
pub(super) struct Aligned<T>(pub(super) [T; RUN]);

/// The statistics of the values that count in a part of a frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Measures<T> {
    moments: ExactMoments,
    extrema: Option<Extrema<T>>,
}

impl<T: Pixel> Measures<T> {
    #[inline(always)]
    pub(super) fn add_moments(&mut self, count: u64, sum: i64, squares: u128) {
        self.moments.count += count;
        self.moments.sum += i128::from(sum);
        self.moments.squares[0] += squares;
    }

    /// Whether a value from `min` to `max` could be a new extremum.
    #[inline(always)]
    pub(super) fn may_be_passed_by(&self, [min, max]: [T; 2]) -> bool {
        (self.extrema).is_none_or(|extrema| min < extrema.min || max > extrema.max)
    }

    /// Takes the extrema of a later run. `first` finds where a value is.
    #[inline(always)]
    pub(super) fn add_extrema(&mut self, [min, max]: [T; 2], first: impl Fn(T) -> usize) {
        let extrema = self.extrema.get_or_insert_with(|| Extrema {
            min,
            max,
            argmin: first(min),
            argmax: first(max),
        });
        if min < extrema.min {
            (extrema.min, extrema.argmin) = (min, first(min));
        }
        if max > extrema.max {
            (extrema.max, extrema.argmax) = (max, first(max));
        }
    }

    pub(super) fn summary(&self) -> Summary {
        Summary {
            moments: Moments::Integer(self.moments),
            extrema: self.extrema.map(|extrema| Extrema {
                min: extrema.min.into(),
                max: extrema.max.into(),
                argmin: extrema.argmin,
                argmax: extrema.argmax,
            }),
        }
    }
}

/// One run's totals since the last flush.
pub(super) struct Partials<T> {
    sum: Aligned<i32>,
    max: Aligned<T>,
    rule: Rule<T>,
    /// All ones where a pixel may count, and otherwise zero.
    include: Aligned<i8>,
    count: Aligned<u32>,
    min: Aligned<T>,
    squares: Aligned<u64>,
    layout: Layout,
    has_moments: bool,
}

/// The job's [`Limits`], in the pixels' type.
#[derive(Clone, Copy)]
struct Rule<T> {
    low: T,
    high: T,
    cap: T,
    max_offset: u32,
}

impl<T: Pixel> Rule<T> {
    #[inline(always)]
    fn counts(self, pixel: T, include: i8) -> bool {
        (self.low <= pixel) & (pixel <= self.high) & (include != 0)
    }
}

impl<T: Pixel> Partials<T> {
    pub(super) fn new(layout: Layout, limits: Limits, has_moments: bool) -> Self {
        let [low, high, cap] = [limits.low, limits.high, limits.cap].map(T::from_number);
        Self {
            sum: Aligned([0; RUN]),
            max: Aligned([T::LIMITS[0]; RUN]),
            rule: Rule {
                low,
                high,
                cap,
                max_offset: limits.max_offset,
            },
            include: Aligned([-i8::from(low <= high); RUN]),
            count: Aligned([0; RUN]),
            min: Aligned([T::LIMITS[1]; RUN]),
            squares: Aligned([0; RUN]),
            layout,
            has_moments,
        }
    }

    /// The sums and the maxima, and the offset by which each maximum is raised.
    pub(super) fn sums_and_maxima(&mut self) -> (&mut [i32; RUN], &mut [T; RUN], u32) {
        (&mut self.sum.0, &mut self.max.0, self.rule.max_offset)
    }

    /// Sets the mask of the next run.
    pub(super) fn include(&mut self, mask: &[u8]) {
        let any_counts = self.rule.low <= self.rule.high;
        for (include, &flag) in self.include.0.iter_mut().zip(mask) {
            *include = -i8::from(any_counts & (flag != 0));
        }
    }
}

#[inline(always)]
pub(super) fn wide<T: Pixel>(pixel: T) -> i64 {
    pixel.into()
}

/// A magnitude fits 32 bits, which lets a vector square it in one step.
#[inline(always)]
fn square<T: Pixel>(pixel: T) -> u64 {
    u64::from(wide(pixel).unsigned_abs() as u32).pow(2)
}

/// Adds a frame's run, which starts at pixel `start`. `totals` has the run's rows, or none.
#[multiversioned]
pub(super) fn add<T: Pixel>(
    partials: &mut Partials<T>,
    pixels: &[T],
    start: usize,
    measures: &mut Measures<T>,
    totals: &mut [&mut [u64]],
) {
    let ([lowest, highest], rule, zero) = (T::LIMITS, partials.rule, T::default());
    let pixels = &pixels[..pixels.len().min(RUN)];
    let include = &partials.include.0[..pixels.len()];
    let (low, high) = (wide(rule.low) as u32, wide(rule.high) as u32);
    let (mut count, mut sum, mut squares) = (0_u32, 0_i32, 0_i32);
    let (mut above_low, mut below_high) = (u32::MAX, u32::MAX);
    for (i, &pixel) in pixels.iter().enumerate() {
        // A value outside the range wraps to a greater distance from either end than any inside.
        let (bits, included) = (wide(pixel) as u32, include[i] as u32);
        above_low = above_low.min(bits.wrapping_sub(low) | !included);
        below_high = below_high.min(high.wrapping_sub(bits) | !included);
        let counts = if bits.wrapping_sub(low) <= high.wrapping_sub(low) {
            included
        } else {
            0
        };
        let value = (bits & counts) as i32;
        count = count.wrapping_sub(counts);
        sum = sum.wrapping_add(value);
        squares = squares.wrapping_add(value.wrapping_mul(value));
        partials.sum.0[i] = partials.sum.0[i].wrapping_add(value);
        let raised = T::cut(bits.wrapping_add(rule.max_offset).into());
        partials.max.0[i] = partials.max.0[i].max(if pixel <= rule.cap { raised } else { lowest });
    }
    if count == 0 {
        return;
    }

    let min = T::cut(low.wrapping_add(above_low).into());
    let max = T::cut(high.wrapping_sub(below_high).into());
    let counted = |i: usize| {
        if rule.counts(pixels[i], include[i]) {
            pixels[i]
        } else {
            zero
        }
    };
    let magnitude = wide(min).unsigned_abs().max(wide(max).unsigned_abs());
    let (mut sum, mut low_squares, mut high_squares) =
        (i64::from(sum), u64::from(squares as u32), 0);
    if magnitude > SMALL {
        (sum, low_squares) = (0, 0);
        for value in (0..pixels.len()).map(counted) {
            sum += wide(value);
            low_squares += square(value) & 0xffff_ffff;
            high_squares += square(value) >> 32;
        }
    }
    let squares = u128::from(low_squares) + (u128::from(high_squares) << 32);
    measures.add_moments(count.into(), sum, squares);
    measures.add_extrema([min, max], |value| start + position(pixels, include, value));

    // Values that the partial totals cannot hold go straight to the totals.
    let (layout, is_large) = (partials.layout, magnitude > MEDIUM && !totals.is_empty());
    if is_large {
        for (i, total) in totals[layout.sums().start][..pixels.len()]
            .iter_mut()
            .enumerate()
        {
            partials.sum.0[i] = partials.sum.0[i].wrapping_sub(wide(counted(i)) as i32);
            *total = total.wrapping_add(wide(counted(i)) as u64);
        }
    }
    if partials.has_moments {
        for (i, &pixel) in pixels.iter().enumerate() {
            let counts = rule.counts(pixel, include[i]);
            partials.count.0[i] += u32::from(counts);
            partials.min.0[i] = partials.min.0[i].min(if counts { pixel } else { highest });
            partials.squares.0[i] += square(if counts & !is_large { pixel } else { zero });
        }
        if is_large {
            add_squares(&mut totals[layout.spread()], |i| square(counted(i)));
        }
    }
}

/// Where a value that counts first is. Whole groups are passed over without a branch.
#[inline(always)]
pub(super) fn position<T: Pixel, M: Pixel>(pixels: &[T], include: &[M], value: T) -> usize {
    const GROUP: usize = 64;

    let is_it = |(&pixel, &include): (&T, &M)| (pixel == value) & (include != M::default());
    let groups = pixels
        .as_chunks::<GROUP>()
        .0
        .iter()
        .zip(include.as_chunks::<GROUP>().0);
    let lacks_it = |(pixels, include): &(&[T; GROUP], &[M; GROUP])| {
        !pixels
            .iter()
            .zip(*include)
            .fold(false, |found, pair| found | is_it(pair))
    };
    let passed = groups.take_while(lacks_it).count() * GROUP;
    let offset = pixels[passed..]
        .iter()
        .zip(&include[passed..])
        .position(is_it);
    passed + offset.expect("an extremum is among the pixels")
}

/// Adds the partial totals to the run's rows, and clears them.
#[multiversioned]
pub(super) fn flush<T: Pixel>(partials: &mut Partials<T>, totals: &mut [&mut [u64]]) {
    let ([lowest, highest], layout) = (T::LIMITS, partials.layout);
    for (total, max) in totals[Layout::MAX].iter_mut().zip(&mut partials.max.0) {
        // The key fits 32 bits, in which every instruction set has a maximum.
        *total = (*total as u32)
            .max((wide(*max) - wide(lowest)) as u32)
            .into();
        *max = lowest;
    }
    for (total, sum) in totals[layout.sums().start]
        .iter_mut()
        .zip(&mut partials.sum.0)
    {
        (*total, *sum) = (total.wrapping_add(i64::from(*sum) as u64), 0);
    }
    if !layout.moments {
        return;
    }
    for (total, count) in totals[layout.count()].iter_mut().zip(&mut partials.count.0) {
        (*total, *count) = (total.wrapping_add((*count).into()), 0);
    }
    for (total, min) in totals[layout.min()].iter_mut().zip(&mut partials.min.0) {
        *total = (*total as u32)
            .max((wide(highest) - wide(*min)) as u32)
            .into();
        *min = highest;
    }
    add_squares(&mut totals[layout.spread()], |i| partials.squares.0[i]);
    partials.squares.0.fill(0);
}

#[inline(always)]
fn add_squares(rows: &mut [&mut [u64]], squares: impl Fn(usize) -> u64) {
    let (lower, upper) = rows.split_first_mut().expect("the spread has a row");
    let kept = if upper.is_empty() {
        u64::MAX
    } else {
        0xffff_ffff
    };
    for (i, total) in lower.iter_mut().enumerate().take(RUN) {
        *total = total.wrapping_add(squares(i) & kept);
    }
    if let [upper] = upper {
        for (i, total) in upper.iter_mut().enumerate().take(RUN) {
            *total = total.wrapping_add(squares(i) >> 32);
        }
    }
}
