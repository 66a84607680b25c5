//! Tests pixels against a threshold and a valid range, for a bit each. `sparsify` and `find_peaks`
//! both start here.

use isokern_core::threshold::PixelTest;
use isokern_core::{Element, ElementType, Result, f16};
use isokern_host::{Cache, multiversioned};
use ndarray::ArrayView2;
use wide::i8x16;

/// The pixels that one word of marks covers.
pub(crate) const WORD: usize = u64::BITS as usize;

/// So many thresholds stay in L2 while the pixels of several frames pass by.
pub(crate) const CACHED_THRESHOLDS: usize = 32 << 10;

/// Pixels of this size come from memory, and are prefetched. That would slow those in the cache.
const UNCACHED_BYTES: usize = 32 << 20;

/// An element that can be compared with a float threshold.
pub(crate) trait Real: Element {
    /// Whether `f32` holds every value.
    const FITS_F32: bool = size_of::<Self>() < 4 || matches!(Self::TYPE, ElementType::F32);

    fn to_f32(self) -> f32;
    fn to_f64(self) -> f64;
}

macro_rules! reals {
    ($($($type:ty),+ => |$value:ident| $primitive:expr;)*) => {$($(
        impl Real for $type {
            #[inline(always)]
            fn to_f32(self) -> f32 {
                let $value = self;
                $primitive as f32
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                let $value = self;
                $primitive as f64
            }
        }
    )+)*};
}

reals! {
    u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 => |value| value;
    f16 => |value| value.to_f32_const();
}

/// A job's [`PixelTest`], with its types.
pub(crate) struct Marker<'a, T> {
    rule: Rule<'a, T>,
    valid: Option<[T; 2]>,
    no_data: Option<T>,
    reads_ahead: bool,
}

#[derive(Clone, Copy)]
enum Rule<'a, T> {
    NonZero,
    Above(T),
    AboveEach(ArrayView2<'a, T>),
    AboveEachF32(ArrayView2<'a, f32>),
    AboveEachF64(ArrayView2<'a, f64>),
}

impl<'a, T: Real> Marker<'a, T> {
    /// For a job of `len` pixels.
    pub(crate) fn new(test: PixelTest<'a>, len: usize) -> Result<Self> {
        let rule = match test.thresholds().map(|each| (each.element(), each)) {
            None => test.threshold().map_or(Rule::NonZero, Rule::Above),
            Some((ElementType::F32, each)) => Rule::AboveEachF32(each.host()?),
            Some((ElementType::F64, each)) => Rule::AboveEachF64(each.host()?),
            Some((_, each)) => Rule::AboveEach(each.host()?),
        };
        Ok(Self {
            rule,
            valid: test.valid(),
            no_data: test.no_data(),
            reads_ahead: len >= UNCACHED_BYTES / size_of::<T>(),
        })
    }

    /// Marks the pixels that pass, and counts them. They start at row `y` and column `x`, and may go
    /// on into later rows as long as the thresholds do not repeat.
    pub(crate) fn mark(&self, pixels: &[T], (y, x): (usize, usize), words: &mut [u64]) -> usize {
        mark_run(self, pixels, y, x, words)
    }
}

#[multiversioned]
fn mark_run<T: Real>(
    marker: &Marker<'_, T>,
    pixels: &[T],
    y: usize,
    x: usize,
    words: &mut [u64],
) -> usize {
    match marker.rule {
        Rule::NonZero => mark_where(pixels, pixels, marker, words, |pixel, _| {
            pixel != T::default()
        }),
        Rule::Above(least) => mark_where(pixels, pixels, marker, words, |pixel, _| pixel > least),
        Rule::AboveEach(each) => {
            mark_where(pixels, from(each, y, x), marker, words, |pixel, least| {
                pixel > least
            })
        }
        Rule::AboveEachF32(each) => mark_where(
            pixels,
            from(each, y, x),
            marker,
            words,
            |pixel, least| match T::FITS_F32 {
                true => pixel.to_f32() > least,
                false => pixel.to_f64() > least.into(),
            },
        ),
        Rule::AboveEachF64(each) => {
            mark_where(pixels, from(each, y, x), marker, words, |pixel, least| {
                pixel.to_f64() > least
            })
        }
    }
}

/// The thresholds from row `y` and column `x` on. Their rows repeat for each frame.
fn from<'a, L>(thresholds: ArrayView2<'a, L>, y: usize, x: usize) -> &'a [L] {
    let all = thresholds.to_slice().expect("thresholds are packed");
    &all[y % thresholds.nrows() * thresholds.ncols() + x..]
}

#[inline(always)]
fn mark_where<T: Real, L: Copy>(
    pixels: &[T],
    thresholds: &[L],
    marker: &Marker<'_, T>,
    words: &mut [u64],
    passes: impl Fn(T, L) -> bool,
) -> usize {
    let (whole, rest) = pixels.as_chunks::<WORD>();
    let (for_whole, for_rest) = thresholds[..pixels.len()].as_chunks::<WORD>();
    let (valid, reads_ahead, mut count) = ((marker.valid, marker.no_data), marker.reads_ahead, 0);
    for (word, (pixels, thresholds)) in words.iter_mut().zip(whole.iter().zip(for_whole)) {
        if reads_ahead {
            Cache::L2.prefetch_ahead(pixels);
        }
        *word = keep_valid(
            pixels,
            valid,
            mark_word(WORD, |x| passes(pixels[x], thresholds[x])),
        );
        count += word.count_ones() as usize;
    }
    if let Some(word) = words.get_mut(whole.len()) {
        let marks = mark_word(rest.len(), |x| passes(rest[x], for_rest[x]));
        *word = keep_valid(rest, valid, marks);
        count += word.count_ones() as usize;
    }
    count
}

#[inline(always)]
fn keep_valid<T: Real>(
    pixels: &[T],
    (range, no_data): (Option<[T; 2]>, Option<T>),
    mut marks: u64,
) -> u64 {
    if let Some([least, most]) = range
        && marks != 0
    {
        marks &= mark_word(pixels.len(), |x| (least <= pixels[x]) & (pixels[x] <= most));
    }
    if let Some(no_data) = no_data {
        marks &= mark_word(pixels.len(), |x| pixels[x] != no_data);
    }
    marks
}

/// A bit for each position below `len`, which is at most a [`WORD`]. It tests lane-wise into bytes,
/// whose sign bits one instruction collects.
#[inline(always)]
pub(crate) fn mark_word(len: usize, test: impl Fn(usize) -> bool) -> u64 {
    let mut flags = [0i8; WORD];
    for (x, flag) in (0..len).zip(&mut flags) {
        *flag = -i8::from(test(x));
    }
    let mut word = 0;
    for (quarter, &flags) in flags.as_chunks().0.iter().enumerate() {
        word |= u64::from(i8x16::from_array(flags).to_bitmask()) << (16 * quarter);
    }
    word
}
