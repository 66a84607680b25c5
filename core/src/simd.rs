//! The instruction sets that host kernels are compiled for.

use half::f16;
use macro_rules_attribute::apply;
use multiversion::target::match_target;

/// Compiles a function for the baseline, AVX2 and AVX-512, and picks one at run time.
///
/// Use it as `#[apply(multiversioned!)]`, in a crate that depends on `macro_rules_attribute` and
/// `multiversion`. Whatever the function calls in its loops must be `#[inline(always)]`, or it is
/// compiled for the baseline alone. No version fuses a multiply with an add.
#[doc(hidden)]
#[macro_export]
macro_rules! multiversioned {
    ($function:item) => {
        #[::multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+bmi1+bmi2+f16c+lzcnt+popcnt",
            "x86_64+avx2+bmi1+bmi2+f16c+lzcnt+popcnt",
        ))]
        $function
    };
}

/// Widens as many of the first numbers as the processor has an instruction for, and counts them.
///
/// No plain Rust compiles to that instruction, and `half` tests for it anew for each vector.
#[apply(multiversioned!)]
pub fn widen_halves(_from: &[f16], _to: &mut [f32]) -> usize {
    match_target! {
        "x86_64+f16c" => {
            let (from, to) = (_from.as_chunks::<8>().0, _to.as_chunks_mut::<8>().0);
            for (to, &from) in to.iter_mut().zip(from) {
                *to = bytemuck::cast(std::arch::x86_64::_mm256_cvtph_ps(bytemuck::cast(from)));
            }
            8 * from.len().min(to.len())
        }
        _ => 0,
    }
}
