//! The instruction sets that host kernels are compiled for, and the choice between them.

use std::sync::LazyLock;
use std::{env, fmt};

use half::f16;

use crate::{Error, Result, multiversioned};

/// The environment variable that caps the instruction set, for timing and testing a narrower one.
const CAP_VARIABLE: &str = "ISOKERN_SIMD";

/// A set of vector instructions, from the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    /// What the build's target guarantees: SSE2 on x86-64, and NEON on aarch64.
    Baseline,
    /// AVX2 with BMI1, BMI2 and F16C: Haswell, Zen and later.
    Avx2,
    /// Those and AVX-512 F, BW, DQ and VL: Skylake servers, Zen 4 and later.
    Avx512,
}

impl InstructionSet {
    /// The set that kernels use: the processor's widest, up to the [`cap`](Self::cap).
    #[inline]
    pub fn current() -> Self {
        static CURRENT: LazyLock<InstructionSet> = LazyLock::new(|| {
            let widest = InstructionSet::widest();
            widest.min(InstructionSet::cap().unwrap_or(widest))
        });
        *CURRENT
    }

    /// The widest set that `ISOKERN_SIMD` allows: `baseline`, `avx2` or, by default, `avx512`.
    pub fn cap() -> Result<Self> {
        let name = env::var_os(CAP_VARIABLE).unwrap_or_default();
        match &*name.to_string_lossy().to_lowercase() {
            "baseline" => Ok(Self::Baseline),
            "avx2" => Ok(Self::Avx2),
            "avx512" | "" => Ok(Self::Avx512),
            _ => Err(Error::Invalid(format!(
                "{CAP_VARIABLE} is {name:?}, but must be baseline, avx2 or avx512"
            ))),
        }
    }

    /// Detects the features that `multiversioned` enables.
    fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2" "bmi1" "bmi2" "f16c" "lzcnt" "popcnt") {
                let has_avx512 = has!("avx512f" "avx512bw" "avx512dq" "avx512vl" "fma");
                return if has_avx512 { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Baseline => env::consts::ARCH,
            Self::Avx2 => "AVX2",
            Self::Avx512 => "AVX-512",
        })
    }
}

/// Widens as many of the first numbers as the processor has an instruction for, and counts them.
///
/// No plain Rust compiles to that instruction, and `half` tests for it anew for each vector.
#[multiversioned]
pub fn widen_halves(_from: &[f16], _to: &mut [f32]) -> usize {
    #[allow(unused_macros, reason = "the baseline has no such instruction")]
    macro_rules! with_f16c {
        () => {{
            let (from, to) = (_from.as_chunks::<8>().0, _to.as_chunks_mut::<8>().0);
            for (to, &from) in to.iter_mut().zip(from) {
                *to = bytemuck::cast(std::arch::x86_64::_mm256_cvtph_ps(bytemuck::cast(from)));
            }
            8 * from.len().min(to.len())
        }};
    }
    per_instruction_set! { avx512 => with_f16c!(), avx2 => with_f16c!(), baseline => 0 }
}
