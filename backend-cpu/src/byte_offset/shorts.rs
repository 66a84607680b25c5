//! Sums 1-byte deltas into 16-bit pixels.
//!
//! A vector's running sums are found by doubling: within each 64 bits by shifts, and then across
//! them by shuffles. Only one addition waits for the vector before.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use isokern_host::multiversioned;

/// The bytes that `pshufb` picks, in each 128 bits: number 3 for the upper four, or number 7 for all.
#[cfg(target_arch = "x86_64")]
const FOURTH: [i16; 8] = [-1, -1, -1, -1, 0x0706, 0x0706, 0x0706, 0x0706];
#[cfg(target_arch = "x86_64")]
const EIGHTH: [i16; 8] = [0x0f0e; 8];

/// Fills `pixels` with the running sums of as many `deltas`, a multiple of 32, from `value` on.
#[multiversioned]
pub(super) fn running_sums(deltas: &[u8], value: i16, pixels: &mut [i16]) {
    per_instruction_set! {
        avx512 => {
            use std::arch::x86_64::*;
            let mut before = _mm512_set1_epi16(value);
            for (pixels, &deltas) in cast_slice_mut(pixels).iter_mut().zip(cast_slice::<_, [u8; 32]>(deltas)) {
                let mut sums = _mm512_cvtepi8_epi16(cast(deltas));
                sums = _mm512_add_epi16(sums, _mm512_slli_epi64::<16>(sums));
                sums = _mm512_add_epi16(sums, _mm512_slli_epi64::<32>(sums));
                sums = _mm512_add_epi16(sums, _mm512_shuffle_epi8(sums, cast([FOURTH; 4])));
                let mut lasts = _mm512_shuffle_epi8(sums, cast([EIGHTH; 4]));
                let earlier = _mm512_maskz_shuffle_i64x2::<0b10_00_00_00>(0xcc, lasts, lasts);
                (sums, lasts) = (_mm512_add_epi16(sums, earlier), _mm512_add_epi16(lasts, earlier));
                let half = _mm512_maskz_shuffle_i64x2::<0b01_01_00_00>(0xf0, lasts, lasts);
                sums = _mm512_add_epi16(sums, half);
                *pixels = cast::<_, [i16; 32]>(_mm512_add_epi16(sums, before));
                before = _mm512_add_epi16(before, _mm512_permutexvar_epi16(_mm512_set1_epi16(31), sums));
            }
        },
        avx2 => {
            use std::arch::x86_64::*;
            let mut before = _mm256_set1_epi16(value);
            for (pixels, &deltas) in cast_slice_mut(pixels).iter_mut().zip(cast_slice::<_, [u8; 16]>(deltas)) {
                let mut sums = _mm256_cvtepi8_epi16(cast(deltas));
                sums = _mm256_add_epi16(sums, _mm256_slli_epi64::<16>(sums));
                sums = _mm256_add_epi16(sums, _mm256_slli_epi64::<32>(sums));
                sums = _mm256_add_epi16(sums, _mm256_shuffle_epi8(sums, cast([FOURTH; 2])));
                let lasts = _mm256_shuffle_epi8(sums, cast([EIGHTH; 2]));
                let swapped = _mm256_permute4x64_epi64::<0b01_00_11_10>(lasts);
                sums = _mm256_add_epi16(sums, _mm256_blend_epi32::<0x0f>(swapped, _mm256_setzero_si256()));
                *pixels = cast::<_, [i16; 16]>(_mm256_add_epi16(sums, before));
                before = _mm256_add_epi16(before, _mm256_add_epi16(lasts, swapped));
            }
        },
        baseline => {
            use wide::{i16x8, u64x2};
            let mut before = i16x8::splat(value);
            for (pixels, deltas) in cast_slice_mut(pixels).iter_mut().zip(cast_slice::<_, [i8; 8]>(deltas)) {
                let mut sums = i16x8::from(deltas.map(i16::from));
                sums += cast::<u64x2, i16x8>(cast::<_, u64x2>(sums) << 16);
                sums += cast::<u64x2, i16x8>(cast::<_, u64x2>(sums) << 32);
                sums += i16x8::splat(sums.to_array()[3]) & i16x8::from([0, 0, 0, 0, -1, -1, -1, -1]);
                *pixels = (sums + before).to_array();
                before += i16x8::splat(sums.to_array()[7]);
            }
        },
    }
}
