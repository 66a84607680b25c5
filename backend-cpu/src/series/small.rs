//! Measures and adds a run whose values are all small, in 16 bits.
//!
//! Most runs of a photon counter hold only background and gaps. In half the width they take half
//! the vectors, and their bounds leave most of the tests of [`run`](super::run) nothing to do.
//! A small number stands for the pixel with the same low bits, so −1 is an unsigned type's highest.

use bytemuck::cast;
use isokern_core::series::Limits;
use isokern_host::multiversioned;

use super::run::{Aligned, MOST_FRAMES, Measures, Partials, Pixel, RUN, position, wide};

/// The greatest magnitude of which 16 bits hold [`MOST_FRAMES`]. A run's squares then fit 32.
const LARGEST: i16 = i16::MAX / MOST_FRAMES as i16;

/// The numbers in the widest vector.
pub(super) const LANES: usize = 32;

/// One run's totals of small values since the last flush.
pub(super) struct SmallPartials {
    sum: Aligned<i16>,
    max: Aligned<i16>,
    /// All ones where a pixel may count, and otherwise zero.
    include: Aligned<i16>,
    /// The numbers that are small. One from 0 to `most` never passes the top of the valid range. A
    /// negative one that stands for an unsigned pixel always does: for `u16` with a `max_valid` of
    /// 65534, `least` is −1, which is the marker of a gap.
    least: i16,
    most: i16,
    /// The least number that counts.
    low: i16,
}

impl SmallPartials {
    pub(super) fn new<T: Pixel>(limits: Limits) -> Self {
        let [low, high, cap] = [limits.low, limits.high, limits.cap].map(T::from_number);
        let least = match T::LIMITS.map(wide) {
            [0, highest] => wide(cap) - highest,
            [lowest, _] => lowest,
        };
        let largest = i64::from(LARGEST);
        Self {
            sum: Aligned([0; RUN]),
            max: Aligned([i16::MIN; RUN]),
            include: Aligned([-1; RUN]),
            least: least.max(-largest) as i16,
            most: wide(high.min(cap)).clamp(-largest - 1, largest) as i16,
            low: wide(low).clamp(-largest, largest + 1) as i16,
        }
    }

    /// Sets the mask of the next run.
    pub(super) fn include(&mut self, mask: &[u8]) {
        for (include, &flag) in self.include.0.iter_mut().zip(mask) {
            *include = -i16::from(flag != 0);
        }
    }

    /// The small number for a pixel, if there is one.
    pub(super) fn number<T: Pixel>(&self, pixel: T) -> Option<i16> {
        Some(saturated(pixel)).filter(|number| (self.least..=self.most).contains(number))
    }
}

/// Moves the sums and the maxima to wider ones.
#[multiversioned]
pub(super) fn flush<T: Pixel>(small: &mut SmallPartials, wider: &mut Partials<T>) {
    let (sums, maxima, offset) = wider.sums_and_maxima();
    let least = if T::TYPE.is_signed() { -LARGEST } else { 0 };
    for i in 0..RUN {
        sums[i] = sums[i].wrapping_add(small.sum.0[i].into());
        let raised = T::cut(i64::from(small.max.0[i]) + i64::from(offset));
        maxima[i] = maxima[i].max(if small.max.0[i] >= least {
            raised
        } else {
            T::LIMITS[0]
        });
    }
    small.sum.0.fill(0);
    small.max.0.fill(i16::MIN);
}

/// A pixel's bits as a signed number, or the nearest that fits.
#[inline(always)]
fn saturated<T: Pixel>(pixel: T) -> i16 {
    let spare = 32 - 8 * size_of::<T>();
    ((wide(pixel) as i32) << spare >> spare).clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// Turns pixels into numbers for [`add`].
#[multiversioned]
pub(super) fn narrow<T: Pixel>(pixels: &[T], numbers: &mut [i16]) {
    for (number, &pixel) in numbers.iter_mut().zip(pixels) {
        *number = saturated(pixel);
    }
}

/// Adds a frame's run of whole [`LANES`], which starts at pixel `start`, unless a number is not small.
#[inline(always)]
pub(super) fn add<T: Pixel>(
    partials: &mut SmallPartials,
    numbers: &[i16],
    start: usize,
    measures: &mut Measures<T>,
) -> bool {
    let Some(Sums {
        count,
        sum,
        squares,
        bounds,
    }) = accumulate(partials, numbers)
    else {
        return false;
    };
    measures.add_moments(count.into(), sum.into(), squares.into());
    let pixel = |number: i16| T::cut(number.into());
    if count > 0 && measures.may_be_passed_by(bounds.map(pixel)) {
        let first = |value| start + find(partials, numbers, wide(value) as i16);
        measures.add_extrema(extrema(partials, numbers).map(pixel), first);
    }
    true
}

/// Of the numbers that count.
struct Sums {
    count: u32,
    sum: i32,
    squares: u32,
    /// No number that counts is outside these.
    bounds: [i16; 2],
}

#[multiversioned]
fn accumulate(partials: &mut SmallPartials, numbers: &[i16]) -> Option<Sums> {
    let (mut min, mut max) = (i16::MAX, i16::MIN);
    for &number in numbers {
        (min, max) = (min.min(number), max.max(number));
    }
    if min < partials.least || max > partials.most {
        return None;
    }

    // Plain Rust does not compile to `dot`, which multiplies and adds pairs into 32 bits.
    macro_rules! add_vectors {
        ($lanes:literal) => {{
            let vector = |numbers: &[i16], at: usize| cast(numbers.as_chunks::<$lanes>().0[at]);
            let (zeros, below) = ([0_i16; $lanes], cast([partials.low - 1; $lanes]));
            let (mut count, mut sum, mut squares) = (cast(zeros), cast(zeros), cast(zeros));
            for at in 0..numbers.len().min(RUN) / $lanes {
                let number = vector(numbers, at);
                let counts = and(
                    shift::<15>(sub(below, number)),
                    vector(&partials.include.0, at),
                );
                let value = and(number, counts);
                count = sub(count, counts);
                sum = add_wide(sum, dot(value, cast([1_i16; $lanes])));
                squares = add_wide(squares, dot(value, value));
                let (sums, maxima) = (&mut partials.sum.0, &mut partials.max.0);
                sums.as_chunks_mut::<$lanes>().0[at] = cast(add(vector(sums, at), value));
                maxima.as_chunks_mut::<$lanes>().0[at] = cast(greater(vector(maxima, at), number));
            }
            let count = dot(count, cast([1_i16; $lanes]));
            [count, sum, squares].map(|lanes| cast::<_, [i32; $lanes / 2]>(lanes).iter().sum())
        }};
    }
    let [count, sum, squares]: [i32; 3] = per_instruction_set! {
        avx512 => {
            use std::arch::x86_64::{
                _mm512_add_epi16 as add, _mm512_add_epi32 as add_wide, _mm512_and_si512 as and,
                _mm512_madd_epi16 as dot, _mm512_max_epi16 as greater, _mm512_srai_epi16 as shift,
                _mm512_sub_epi16 as sub,
            };
            add_vectors!(32)
        },
        avx2 => {
            use std::arch::x86_64::{
                _mm256_add_epi16 as add, _mm256_add_epi32 as add_wide, _mm256_and_si256 as and,
                _mm256_madd_epi16 as dot, _mm256_max_epi16 as greater, _mm256_srai_epi16 as shift,
                _mm256_sub_epi16 as sub,
            };
            add_vectors!(16)
        },
        baseline => {
            use wide::{i16x8, i32x4};
            fn shift<const BY: i32>(numbers: i16x8) -> i16x8 { numbers >> BY }
            fn add(a: i16x8, b: i16x8) -> i16x8 { a + b }
            fn add_wide(a: i32x4, b: i32x4) -> i32x4 { a + b }
            fn and(a: i16x8, b: i16x8) -> i16x8 { a & b }
            fn dot(a: i16x8, b: i16x8) -> i32x4 { a.dot(b) }
            fn greater(a: i16x8, b: i16x8) -> i16x8 { a.max(b) }
            fn sub(a: i16x8, b: i16x8) -> i16x8 { a - b }
            add_vectors!(8)
        },
    };
    Some(Sums {
        count: count as u32,
        sum,
        squares: squares as u32,
        bounds: [min.max(partials.low), max],
    })
}

/// The least and the greatest of the numbers that count.
#[multiversioned]
fn extrema(partials: &SmallPartials, numbers: &[i16]) -> [i16; 2] {
    let (mut min, mut max, low) = (i16::MAX, i16::MIN, partials.low);
    for (&number, &include) in numbers.iter().zip(&partials.include.0) {
        let counts = -i16::from(number >= low) & include;
        min = min.min(number & counts | i16::MAX & !counts);
        max = max.max(number & counts | i16::MIN & !counts);
    }
    [min, max]
}

#[multiversioned]
fn find(partials: &SmallPartials, numbers: &[i16], number: i16) -> usize {
    position(numbers, &partials.include.0[..numbers.len()], number)
}
