//! The thread's float mode: how it rounds, and whether it flushes subnormal numbers to zero.
//!
//! PyTorch, audio hosts and libraries built with fast-math change that mode, and a new thread
//! inherits it. isokern's bits are those of the standard mode, so each call and each worker sets
//! that mode while it computes, and then puts the thread's own back.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::marker::PhantomData;

/// Runs `work` with rounding to nearest, subnormals kept and no traps.
///
/// The thread gets its own mode back afterwards, also after a panic. If the mode is standard
/// already, this only reads a register.
#[inline]
pub fn in_standard_float_mode<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: this is the mode that the compiler assumes.
    let _guard = unsafe { FloatMode::STANDARD.enter() };
    // The compiler does not know that arithmetic depends on the mode. Hiding the closure and its
    // result keeps it from moving any across the two writes.
    black_box(black_box(work)())
}

/// The control bits of x86-64's MXCSR or of aarch64's FPCR. Other processors have one mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(u32);

impl FloatMode {
    /// IEEE 754's default mode.
    pub const STANDARD: Self = Self(register::STANDARD);

    /// Each other mode that this processor has, with its name, for tests.
    pub fn others() -> impl Iterator<Item = (&'static str, Self)> {
        (register::OTHERS.iter()).map(|&(name, bits)| (name, Self(register::STANDARD | bits)))
    }

    /// The calling thread's mode.
    #[inline]
    pub fn current() -> Self {
        Self(register::read())
    }

    /// Puts the thread in this mode until the guard is dropped.
    ///
    /// # Safety
    ///
    /// Rust compiles float arithmetic for the standard mode. In any other, the thread must do none
    /// outside [`in_standard_float_mode`], or memory safety must not depend on its results.
    #[inline]
    pub unsafe fn enter(self) -> FloatModeGuard {
        let own = Self::current();
        if own != self {
            register::write(self.0);
        }
        FloatModeGuard {
            own: (own != self).then_some(own),
            thread: PhantomData,
        }
    }
}

/// Gives a thread its own mode back when dropped.
#[derive(Debug)]
#[must_use]
pub struct FloatModeGuard {
    own: Option<FloatMode>,
    thread: PhantomData<*const ()>,
}

impl Drop for FloatModeGuard {
    #[inline]
    fn drop(&mut self) {
        if let Some(own) = self.own {
            register::write(own.0);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// Every exception is masked.
    pub const STANDARD: u32 = 0x1f80;

    pub const OTHERS: &[(&str, u32)] = &[
        ("flush_to_zero", 1 << 15 | 1 << 6),
        ("round_down", 1 << 13),
        ("round_up", 2 << 13),
        ("round_toward_zero", 3 << 13),
    ];

    /// These record which exceptions have happened, and are no part of the mode.
    const STATUS_FLAGS: u32 = 0x3f;

    #[inline]
    pub fn read() -> u32 {
        let mut bits = 0u32;
        // SAFETY: the instruction stores four bytes, to `bits`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits & !STATUS_FLAGS
    }

    pub fn write(bits: u32) {
        // SAFETY: the bits were read from the register or are constants, so none is reserved.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const STANDARD: u32 = 0;

    pub const OTHERS: &[(&str, u32)] = &[
        ("flush_to_zero", 1 << 24),
        ("round_down", 2 << 22),
        ("round_up", 1 << 22),
        ("round_toward_zero", 3 << 22),
    ];

    #[inline]
    pub fn read() -> u32 {
        let bits: u64;
        // SAFETY: any program may read this register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits as u32
    }

    pub fn write(bits: u32) {
        // SAFETY: the bits were read from the register or are constants, so none is reserved.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(bits), options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const STANDARD: u32 = 0;

    pub const OTHERS: &[(&str, u32)] = &[];

    pub fn read() -> u32 {
        STANDARD
    }

    pub fn write(_bits: u32) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Results that each of the other modes changes.
    fn probes() -> [u32; 3] {
        let [one, three, tiny] = black_box([1f32, 3.0, f32::MIN_POSITIVE]);
        [one / three, -one / three, tiny / three].map(f32::to_bits)
    }

    #[test]
    fn work_runs_in_the_standard_mode_and_the_thread_gets_its_own_back() {
        let standard = probes();
        for (name, mode) in FloatMode::others() {
            // SAFETY: the results are only compared.
            let guard = unsafe { mode.enter() };
            let (inside, outside) = black_box((in_standard_float_mode(probes), probes()));
            let after = FloatMode::current();
            drop(guard);
            assert_eq!((inside, after), (standard, mode), "{name}");
            assert_ne!(outside, standard, "{name}");
        }
    }
}
