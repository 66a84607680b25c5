//! Makes interleaved colour pixels grey, as [`Channels::grey`] defines it.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isokern_core::corners::Channels;
use isokern_host::multiversioned;

/// A channel of a colour pixel: `u8` or `u16`.
pub(super) trait Sample: Pod + Into<f32> + Into<u16> {
    fn from_grey(grey: u16) -> Self;
}

impl Sample for u8 {
    #[inline(always)]
    fn from_grey(grey: u16) -> u8 {
        grey as u8
    }
}

impl Sample for u16 {
    #[inline(always)]
    fn from_grey(grey: u16) -> u16 {
        grey
    }
}

/// Fills `to`, which has one element for each pixel of `samples`.
pub(super) fn to_grey<P: Sample>(samples: &[P], colour: Channels, to: &mut [P]) {
    match colour.count {
        3 => with_channels::<P, 3>(samples, colour, to),
        _ => with_channels::<P, 4>(samples, colour, to),
    }
}

#[multiversioned]
fn with_channels<P: Sample, const N: usize>(samples: &[P], colour: Channels, to: &mut [P]) {
    let (_bytes, _greys) = (cast_slice::<P, u8>(samples), cast_slice_mut::<P, u8>(to));
    let is_done = per_instruction_set! {
        avx512 => size_of::<P>() == 1 && by_shuffles::<N>(_bytes, colour.weights, _greys),
        avx2 => size_of::<P>() == 1 && by_shuffles::<N>(_bytes, colour.weights, _greys),
        baseline => false
    };
    if is_done {
        return;
    }
    for (to, pixel) in to.iter_mut().zip(samples.as_chunks::<N>().0) {
        *to = P::from_grey(colour.grey([pixel[0].into(), pixel[1].into(), pixel[2].into()]));
    }
}

/// Converts `u8` pixels unless there are too few, and tells whether it did. The compiler's own way to pick the
/// channels apart takes several times as long as a byte shuffle.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn by_shuffles<const N: usize>(samples: &[u8], weights: [u16; 3], to: &mut [u8]) -> bool {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    // The weights are 142 × (69 red + 32 green) + 249 × (15 blue + 59 green): bytes, and then words.
    let (bytes, words): (__m256i, __m256i) =
        (cast([[69u8, 32, 15, 59]; 8]), cast([[142u16, 249]; 8]));
    let (red, blue) = match weights {
        [9798, 19235, 3735] => (0, 2),
        [3735, 19235, 9798] => (2, 0),
        _ => return false,
    };
    // Each half of a vector holds four pixels: the lower at its start, and the upper at its end.
    let gap = 16 - 4 * N;
    let starts = [0, gap].map(|first| [0, 1, 2, 3].map(|pixel| (first + pixel * N) as u8));
    let channels: __m256i =
        cast(starts.map(|half| half.map(|at| [at + red, at + 1, at + blue, at + 1])));
    let in_order: __m256i = cast([0, 4, 1, 5, 2, 6, 3, 7]);
    let convert = |pixels: &[[u8; N]; 32], to: &mut [u8; 32]| {
        let half = |at: usize| {
            cast::<[u8; 16], _>(
                *pixels.as_flattened()[at..]
                    .first_chunk()
                    .expect("it is inside"),
            )
        };
        let eight = |first: usize| {
            let both = _mm256_set_m128i(half((first + 4) * N - gap), half(first * N));
            let pairs = _mm256_maddubs_epi16(_mm256_shuffle_epi8(both, channels), bytes);
            _mm256_srli_epi32::<14>(_mm256_madd_epi16(pairs, words))
        };
        let sixteen = |first| {
            _mm256_avg_epu16(
                _mm256_packus_epi32(eight(first), eight(first + 8)),
                _mm256_setzero_si256(),
            )
        };
        *to = cast(_mm256_permutevar8x32_epi32(
            _mm256_packus_epi16(sixteen(0), sixteen(16)),
            in_order,
        ));
    };
    let pixels = samples.as_chunks::<N>().0;
    let (Some(last), Some(last_to)) = (pixels.last_chunk(), to.last_chunk_mut()) else {
        return false;
    };
    convert(last, last_to);
    for (pixels, to) in pixels.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
        convert(pixels, to);
    }
    true
}
