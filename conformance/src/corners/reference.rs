//! `corners` in plain scalar code, one whole plane after another.

use std::ops::{Add, Mul, Sub};

use isokern_core::corners::{
    Channels, CornersJob, Frames, Gradient, PeaksJob, ResponseJob, ResponseOptions, Score,
};
use isokern_core::{Element, ElementType, Error, Input, Result, with_element};
use ndarray::{Array2, ArrayView2, Zip, s};

use crate::csr::reference::Test;

type At = (usize, usize);

pub(crate) fn corner_response(mut job: ResponseJob<'_>) -> Result<()> {
    let (frames, options) = (job.frames(), job.options());
    let degree = if options.harris.is_some() { 4 } else { 2 };
    for index in 0..frames.count {
        let mut image = Image::of(job.image(), frames, index, None)?;
        let mut factor = 1.0;
        if let (Image::F32(pixels), Some(_)) = (&mut image, job.filter().scaling) {
            let counted = pixels.iter().filter(|pixel| pixel.abs() < 2f32.powi(64));
            factor = factor_for(counted, response_target(options), 126);
            *pixels *= factor;
        }
        let mut response = response(&image, options)?;
        (0..degree).for_each(|_| response *= 1.0 / factor);
        let rows = index * frames.height..(index + 1) * frames.height;
        job.output()
            .host::<f32>()?
            .slice_mut(s![rows, ..])
            .assign(&response);
    }
    Ok(())
}

pub(crate) fn find_peaks(job: PeaksJob<'_>) -> Result<()> {
    with_element!(job.map().element(), T => find_peaks_as::<T>(job))
}

fn find_peaks_as<T: Score>(mut job: PeaksJob<'_>) -> Result<()> {
    let (frames, test) = (job.frames(), Test::<T>::new(job.test())?);
    for index in 0..frames.count {
        let (map, mask) = (
            frame::<T>(job.map(), frames, index)?,
            Mask::of(job.mask(), frames, index)?,
        );
        let passes = |at @ (y, x): At| {
            mask.keeps(at) && test.passes(map[at], (index * frames.height + y, x))
        };
        let mut peaks = peaks(map, &passes, &|value| test.is_valid(value));
        job.selections()[index].offer_all::<T>(&mut peaks)?;
    }
    Ok(())
}

pub(crate) fn corners(mut job: CornersJob<'_>) -> Result<()> {
    let (frames, quality, (rows, columns)) = (job.frames(), job.quality(), job.cells().shape());
    let part =
        |at: usize, parts: usize, len: usize| (at as u64 * parts as u64 / len as u64) as usize;
    let cell = |(y, x): At| (part(y, rows, frames.height), part(x, columns, frames.width));
    for index in 0..frames.count {
        let mut image = Image::of(job.image(), frames, index, job.filter().channels)?;
        let mask = Mask::of(job.mask(), frames, index)?;
        if let (Image::F32(pixels), Some(_)) = (&mut image, job.filter().scaling) {
            let counted =
                (pixels.indexed_iter()).filter(|&(at, pixel)| mask.keeps(at) && pixel.is_finite());
            let factor = factor_for(counted.map(|(_, pixel)| pixel), 1, 127);
            *pixels *= factor;
            job.selections()[index].set_scale(factor);
        }
        let response = response(&image, job.options())?;
        let mut largest = Array2::<f32>::zeros((rows, columns));
        for (at, &value) in response.indexed_iter() {
            if mask.keeps(at) && value > largest[cell(at)] {
                largest[cell(at)] = value;
            }
        }
        let in_image = largest.fold(0.0, |most, value| value.max(most));
        let threshold = |at| quality * largest[cell(at)].max(quality * in_image);
        let passes = |at| mask.keeps(at) && response[at] > threshold(at);
        let mut peaks = peaks(response.view(), &passes, &|_| true);
        job.selections()[index].offer_all::<f32>(&mut peaks)?;
    }
    Ok(())
}

/// One frame of an operand, which may have only one for the whole batch.
fn frame<T: Element>(
    operand: Input<'_>,
    frames: Frames,
    index: usize,
) -> Result<ArrayView2<'_, T>> {
    let top = if operand.shape().0 == frames.height {
        0
    } else {
        index * frames.height
    };
    Ok(operand.host()?.slice_move(s![top..top + frames.height, ..]))
}

struct Mask<'a>(Option<ArrayView2<'a, u8>>);

impl<'a> Mask<'a> {
    fn of(mask: Option<Input<'a>>, frames: Frames, index: usize) -> Result<Self> {
        mask.map(|mask| frame(mask, frames, index))
            .transpose()
            .map(Self)
    }

    fn keeps(&self, at: At) -> bool {
        self.0.is_none_or(|mask| mask[at] != 0)
    }
}

fn peaks<T: Score>(
    map: ArrayView2<'_, T>,
    passes: &dyn Fn(At) -> bool,
    is_valid: &dyn Fn(T) -> bool,
) -> Vec<T::Candidate> {
    let (height, width) = map.dim();
    let mut peaks = Vec::new();
    for y in 1..height - 1 {
        for x in 1..width - 1 {
            let value = map[[y, x]];
            let tops = |y, x| map[[y, x]] > value && is_valid(map[[y, x]]);
            if passes((y, x)) && !(y - 1..y + 2).any(|y| (x - 1..x + 2).any(|x| tops(y, x))) {
                peaks.push(value.candidate(y * width + x));
            }
        }
    }
    peaks
}

/// One grey frame.
enum Image {
    U8(Array2<i64>),
    U16(Array2<i64>),
    F32(Array2<f32>),
}

impl Image {
    fn of(
        image: Input<'_>,
        frames: Frames,
        index: usize,
        channels: Option<Channels>,
    ) -> Result<Self> {
        let grey = |samples: Array2<i64>| match channels {
            None => samples,
            Some(Channels { count, weights, .. }) => {
                Array2::from_shape_fn(frames.shape(), |(y, x)| {
                    let terms =
                        (0..3).map(|at| samples[[y, x * count + at]] * i64::from(weights[at]));
                    (terms.sum::<i64>() + 16384) / 32768
                })
            }
        };
        Ok(match image.element() {
            ElementType::U8 => Self::U8(grey(frame::<u8>(image, frames, index)?.mapv(i64::from))),
            ElementType::U16 => {
                Self::U16(grey(frame::<u16>(image, frames, index)?.mapv(i64::from)))
            }
            _ => Self::F32(frame(image, frames, index)?.to_owned()),
        })
    }
}

/// The power of two, from 2⁻¹²⁶ to 2 to the `most`, that brings the largest magnitude into the octave
/// from 2 to the `target`.
fn factor_for<'a>(pixels: impl Iterator<Item = &'a f32>, target: i32, most: i32) -> f32 {
    let largest = f64::from(pixels.fold(0.0, |most, pixel| pixel.abs().max(most)));
    if largest == 0.0 {
        return 1.0;
    }
    let reaches = |exponent: &i32| largest * 2f64.powi(*exponent) >= 2f64.powi(target);
    2f64.powi((-126..most).find(reaches).unwrap_or(most)) as f32
}

fn response_target(options: ResponseOptions) -> i32 {
    let positive_weights: usize = match options.gradient {
        Gradient::Sobel1 => 1,
        Gradient::Sobel3 => 4,
        Gradient::Sobel5 => 48,
        Gradient::Sobel7 => 640,
        _ => 16,
    };
    // No cast to `u128`: the compiler would also run it on the unset bits of a `None` and discard the
    // result, which valgrind reports.
    let k = (options.harris.unwrap_or(0.0) as f32).abs();
    let powers_of_16 = (1..32).filter(|&power| k >= 16f32.powi(power)).count();
    28 - (positive_weights * options.block)
        .next_power_of_two()
        .ilog2() as i32
        - powers_of_16 as i32
}

fn response(image: &Image, options: ResponseOptions) -> Result<Array2<f32>> {
    let (smoothing, derivative, gain): (&[i16], &[i16], f64) = match options.gradient {
        Gradient::Sobel1 => (&[1, 0], &[1], 1.0),
        Gradient::Sobel3 => (&[2, 1], &[1], 4.0),
        Gradient::Sobel5 => (&[6, 4, 1], &[2, 1], 16.0),
        Gradient::Sobel7 => (&[20, 15, 6, 1], &[5, 4, 1], 64.0),
        Gradient::Scharr => (&[10, 3], &[1], 8.0),
        other => return Err(Error::Unsupported(format!("the gradient {other:?}"))),
    };
    let steps = Steps {
        smoothing,
        derivative,
        block: options.block as isize,
    };
    let ([a, b, c], white) = match image {
        Image::U8(pixels) => (
            steps.sums(pixels).map(|sums| sums.mapv(|sum| sum as f32)),
            255.0,
        ),
        Image::U16(pixels) => (
            steps.sums(&pixels.mapv(|pixel| pixel as f32 / 256.0)),
            65535.0 / 256.0,
        ),
        Image::F32(pixels) => (steps.sums(pixels), 1.0),
    };
    let s = 1.0 / (gain * options.block as f64 * white);
    let s2 = s * s;
    Ok(Zip::from(&a)
        .and(&b)
        .and(&c)
        .map_collect(|&a, &b, &c| match options.harris {
            Some(k) => (a * c - b * b - k as f32 * ((a + c) * (a + c))) * (s2 * s2) as f32,
            None => {
                let half = (a - c) * 0.5;
                ((a + c) * 0.5 - (half * half + b * b).sqrt()) * s2 as f32
            }
        }))
}

trait Number: Copy + From<i16> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {}

impl Number for i64 {}
impl Number for f32 {}

/// Steps 1 and 2.
struct Steps {
    smoothing: &'static [i16],
    derivative: &'static [i16],
    block: isize,
}

#[derive(Clone, Copy)]
enum Along {
    Columns,
    Rows,
}

impl Steps {
    fn sums<N: Number>(&self, image: &Array2<N>) -> [Array2<N>; 3] {
        let dx = self.derive(&self.smooth(image, Along::Columns), Along::Rows);
        let dy = self.smooth(&self.derive(image, Along::Columns), Along::Rows);
        [&dx * &dx, &dx * &dy, &dy * &dy]
            .map(|products| self.add_block(&self.add_block(&products, Along::Columns), Along::Rows))
    }

    fn smooth<N: Number>(&self, plane: &Array2<N>, along: Along) -> Array2<N> {
        filter(plane, along, |v| {
            let weights = (0..).zip(self.smoothing);
            add(weights
                .map(|(i, &s)| N::from(s) * if i == 0 { v.at(0) } else { v.at(i) + v.at(-i) }))
        })
    }

    fn derive<N: Number>(&self, plane: &Array2<N>, along: Along) -> Array2<N> {
        filter(plane, along, |v| {
            add((1..)
                .zip(self.derivative)
                .map(|(i, &d)| N::from(d) * (v.at(i) - v.at(-i))))
        })
    }

    fn add_block<N: Number>(&self, plane: &Array2<N>, along: Along) -> Array2<N> {
        filter(plane, along, |v| {
            add((0..self.block).map(|i| v.at(i - self.block / 2)))
        })
    }
}

fn add<N: Number>(terms: impl Iterator<Item = N>) -> N {
    terms.reduce(N::add).expect("a filter has a term")
}

/// Replaces each sample with a function of its column or row.
fn filter<N: Number>(
    plane: &Array2<N>,
    along: Along,
    function: impl Fn(Line<'_, N>) -> N,
) -> Array2<N> {
    Array2::from_shape_fn(plane.dim(), |centre| {
        function(Line {
            plane,
            along,
            centre,
        })
    })
}

/// A column or a row, seen from one of its samples and mirrored at its ends.
struct Line<'a, N> {
    plane: &'a Array2<N>,
    along: Along,
    centre: (usize, usize),
}

impl<N: Number> Line<'_, N> {
    fn at(&self, offset: isize) -> N {
        let ((y, x), (height, width)) = (self.centre, self.plane.dim());
        match self.along {
            Along::Columns => self.plane[[mirror(y as isize + offset, height), x]],
            Along::Rows => self.plane[[y, mirror(x as isize + offset, width)]],
        }
    }
}

fn mirror(mut at: isize, len: usize) -> usize {
    let last = len as isize - 1;
    if last == 0 {
        return 0;
    }
    while at < 0 || at > last {
        at = if at < 0 { -at } else { 2 * last - at };
    }
    at as usize
}
