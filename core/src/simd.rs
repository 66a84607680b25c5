//! The instruction sets that host kernels are compiled for.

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
