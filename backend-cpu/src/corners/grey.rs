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
#[multiversioned]
pub(super) fn to_grey<P: Sample>(samples: &[P], colour: Channels, to: &mut [P]) {
    let (_bytes, _greys) = (cast_slice::<P, u8>(samples), cast_slice_mut::<P, u8>(to));
    let done = match size_of::<P>() {
        1 => per_instruction_set! {
            avx512 => by_shuffles(_bytes, colour, _greys),
            avx2 => by_shuffles(_bytes, colour, _greys),
            baseline => 0
        },
        _ => 0,
    };
    let (samples, to) = (&samples[done * colour.count..], &mut to[done..]);
    match colour.count {
        3 => each_pixel::<P, 3>(samples, colour, to),
        _ => each_pixel::<P, 4>(samples, colour, to),
    }
}

#[inline(always)]
fn each_pixel<P: Sample, const N: usize>(samples: &[P], colour: Channels, to: &mut [P]) {
    for (to, pixel) in to.iter_mut().zip(samples.as_chunks::<N>().0) {
        *to = P::from_grey(colour.grey([pixel[0].into(), pixel[1].into(), pixel[2].into()]));
    }
}

/// Converts all but the last few `u8` pixels, and counts them. The compiler's own way to pick the
/// channels apart takes three times as long as two byte shuffles.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn by_shuffles(samples: &[u8], Channels { count, weights, .. }: Channels, to: &mut [u8]) -> usize {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    /// In a shuffle, this gives a zero.
    const ZERO: u8 = 0x80;
    const HALF: u16 = 1 << 14;
    // Four pixels become four pairs of 16-bit numbers: their first two channels, or their third and 1.
    let starts = [0, count as u8, 2 * count as u8, 3 * count as u8];
    let first_two: __m256i = cast([starts.map(|at| [at, ZERO, at + 1, ZERO]); 2]);
    let third: __m256i = cast([starts.map(|at| [at + 2, ZERO, ZERO, ZERO]); 2]);
    let pairs = |pair: [u16; 2]| -> __m256i { cast([pair; 8]) };
    let (one, for_first_two, for_third) = (
        pairs([0, 1]),
        pairs([weights[0], weights[1]]),
        pairs([weights[2], HALF]),
    );
    let mut done = 0;
    while let Some(pixels) = samples[done * count..].first_chunk::<64>() {
        let four = |at: usize| -> __m128i {
            cast(
                *pixels[4 * at * count.min(4)..]
                    .first_chunk::<16>()
                    .expect("it has 64"),
            )
        };
        let eight = |at: usize| {
            let bytes = _mm256_set_m128i(four(at + 2), four(at));
            let early = _mm256_madd_epi16(_mm256_shuffle_epi8(bytes, first_two), for_first_two);
            let late = _mm256_madd_epi16(
                _mm256_or_si256(_mm256_shuffle_epi8(bytes, third), one),
                for_third,
            );
            _mm256_srli_epi32::<15>(_mm256_add_epi32(early, late))
        };
        let [low, high]: [__m128i; 2] = cast(_mm256_packs_epi32(eight(0), eight(1)));
        to[done..][..16].copy_from_slice(&cast::<_, [u8; 16]>(_mm_packus_epi16(low, high)));
        done += 16;
    }
    done
}
