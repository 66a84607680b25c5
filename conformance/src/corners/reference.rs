//! `corners` in plain scalar code, one whole plane after another.

use std::ops::{Add, Mul, Sub};

use isokern_core::corners::{
    Candidate, CornersJob, Gradient, PeaksJob, ResponseJob, ResponseOptions, Score,
};
use isokern_core::{ElementType, Error, Input, Result};
use ndarray::{Array2, ArrayView2, Zip};

pub(crate) fn corner_response(mut job: ResponseJob<'_>) -> Result<()> {
    let response = response(job.image(), job.options())?;
    job.output().host::<f32>()?.assign(&response);
    Ok(())
}

pub(crate) fn find_peaks(mut job: PeaksJob<'_>) -> Result<()> {
    let mask = Mask::of(job.mask())?;
    let mut peaks = match job.map().element() {
        ElementType::I32 => peaks::<i32>(job.map().host()?, &mask, job.threshold()),
        _ => peaks::<f32>(job.map().host()?, &mask, job.threshold()),
    };
    job.selection().offer(&mut peaks)
}

pub(crate) fn corners(mut job: CornersJob<'_>) -> Result<()> {
    let (response, mask) = (response(job.image(), job.options())?, Mask::of(job.mask())?);
    let mut largest = 0.0;
    for (at, &value) in response.indexed_iter() {
        if mask.keeps(at) && value > largest {
            largest = value;
        }
    }
    let mut peaks = peaks(response.view(), &mask, job.quality() * largest);
    job.selection().offer(&mut peaks)
}

struct Mask<'a>(Option<ArrayView2<'a, u8>>);

impl<'a> Mask<'a> {
    fn of(mask: Option<Input<'a>>) -> Result<Self> {
        mask.map(|mask| mask.host()).transpose().map(Self)
    }

    fn keeps(&self, at: (usize, usize)) -> bool {
        self.0.is_none_or(|mask| mask[at] != 0)
    }
}

fn peaks<T: Score>(map: ArrayView2<'_, T>, mask: &Mask<'_>, threshold: T) -> Vec<Candidate> {
    let (height, width) = map.dim();
    let mut peaks = Vec::new();
    for y in 1..height - 1 {
        for x in 1..width - 1 {
            let value = map[[y, x]];
            let is_topped = || (y - 1..y + 2).any(|y| (x - 1..x + 2).any(|x| map[[y, x]] > value));
            if value > threshold && mask.keeps((y, x)) && !is_topped() {
                peaks.push(Candidate::new(value, y * width + x));
            }
        }
    }
    peaks
}

fn response(image: Input<'_>, options: ResponseOptions) -> Result<Array2<f32>> {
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
    let ([a, b, c], white) = match image.element() {
        ElementType::U8 => {
            let exact = steps.sums(&image.host::<u8>()?.mapv(i64::from));
            (exact.map(|sums| sums.mapv(|sum| sum as f32)), 255.0)
        }
        ElementType::U16 => {
            let image = image.host::<u16>()?.mapv(|pixel| f32::from(pixel) / 256.0);
            (steps.sums(&image), 65535.0 / 256.0)
        }
        _ => (steps.sums(&image.host::<f32>()?.to_owned()), 1.0),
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
