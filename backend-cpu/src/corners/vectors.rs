//! The instructions of [`row_pairs`](super::row_pairs), on arrays that fill one vector.
//!
//! Plain Rust compiles to no dot product, and builds overlapping loads lane by lane.

/// In a multiversioned function, defines `N`, the 32-bit lanes of a vector, and these closures.
///
/// | Name | Result |
/// | --- | --- |
/// | `add_16`, `subtract_16`, `and_16`, `add_32`, `min_32` | Lane by lane, wrapping |
/// | `dot` | For each lane, the sum of the products of two 16-bit numbers |
/// | `shifted(a, b)` | `a` from its second lane on, and then the first of `b` |
/// | `interleaved(a, b)` | A float of each in turn |
/// | `above(a, bound)` | A bit for each lane that is greater |
macro_rules! vector_instructions {
    ($N:ident: $($name:ident),*) => {
        const $N: usize = per_instruction_set! { avx512 => 16, avx2 => 8, baseline => 8 };
        #[cfg(target_arch = "x86_64")]
        #[allow(unused_imports, reason = "the baseline names none")]
        use std::arch::x86_64::*;
        $(let $name = vector_instructions!(@$name $N);)*
    };
    (@each $from:ty => $to:ty, $avx512:ident, $avx2:ident, $baseline:expr) => {
        |a: $from, b: $from| -> $to {
            per_instruction_set! {
                avx512 => cast($avx512(cast(a), cast(b))),
                avx2 => cast($avx2(cast(a), cast(b))),
                baseline => cast($baseline(cast(a), cast(b)))
            }
        }
    };
    (@add_16 $N:ident) => {
        vector_instructions!(@each [i16; 2 * $N] => [i16; 2 * $N], _mm512_add_epi16, _mm256_add_epi16, |a: wide::i16x16, b: wide::i16x16| a + b)
    };
    (@subtract_16 $N:ident) => {
        vector_instructions!(@each [i16; 2 * $N] => [i16; 2 * $N], _mm512_sub_epi16, _mm256_sub_epi16, |a: wide::i16x16, b: wide::i16x16| a - b)
    };
    (@and_16 $N:ident) => {
        vector_instructions!(@each [i16; 2 * $N] => [i16; 2 * $N], _mm512_and_si512, _mm256_and_si256, |a: wide::i16x16, b: wide::i16x16| a & b)
    };
    (@add_32 $N:ident) => {
        vector_instructions!(@each [i32; $N] => [i32; $N], _mm512_add_epi32, _mm256_add_epi32, |a: wide::i32x8, b: wide::i32x8| a + b)
    };
    (@min_32 $N:ident) => {
        vector_instructions!(@each [i32; $N] => [i32; $N], _mm512_min_epi32, _mm256_min_epi32, wide::i32x8::min)
    };
    (@dot $N:ident) => {
        vector_instructions!(@each [i16; 2 * $N] => [i32; $N], _mm512_madd_epi16, _mm256_madd_epi16, wide::i16x16::dot)
    };
    (@shifted $N:ident) => {
        |a: [i32; $N], b: [i32; $N]| -> [i32; $N] {
            per_instruction_set! {
                avx512 => cast(_mm512_alignr_epi32::<1>(cast(b), cast(a))),
                avx2 => cast(_mm256_alignr_epi8::<4>(_mm256_permute2x128_si256::<0x21>(cast(a), cast(b)), cast(a))),
                baseline => [a[1], a[2], a[3], a[4], a[5], a[6], a[7], b[0]]
            }
        }
    };
    (@interleaved $N:ident) => {
        |a: [f32; $N], b: [f32; $N]| -> [f32; 2 * $N] {
            per_instruction_set! {
                avx512 => {
                    let low: __m512i = cast([0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
                    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
                    cast([_mm512_permutex2var_ps(cast(a), low, cast(b)), _mm512_permutex2var_ps(cast(a), high, cast(b))])
                },
                avx2 => {
                    let (low, high) = (_mm256_unpacklo_ps(cast(a), cast(b)), _mm256_unpackhi_ps(cast(a), cast(b)));
                    cast([_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)])
                },
                baseline => cast(std::array::from_fn::<_, $N, _>(|lane| [a[lane], b[lane]]))
            }
        }
    };
    (@above $N:ident) => {
        |a: [i32; $N], bound: i32| -> u32 {
            per_instruction_set! {
                avx512 => _mm512_cmpgt_epi32_mask(cast(a), _mm512_set1_epi32(bound)).into(),
                avx2 => _mm256_movemask_ps(cast(_mm256_cmpgt_epi32(cast(a), _mm256_set1_epi32(bound)))) as u32,
                baseline => (wide::i32x8::splat(bound) - wide::i32x8::from(a)).to_bitmask()
            }
        }
    };
}

pub(super) use vector_instructions;
