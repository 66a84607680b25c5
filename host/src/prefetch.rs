//! Starts loading memory before it is needed, so that memory works while the caller computes.
//!
//! An address may be any: a prefetch changes nothing and cannot fault. Processors other than x86-64
//! are left to prefetch by themselves.
#![allow(unsafe_code)]

use crate::stream::{LINE, PAGE};

/// Where prefetched memory goes.
#[derive(Clone, Copy, Debug)]
pub enum Cache {
    /// For a loop that asks for a few lines at a time, shortly before it reads them. That keeps memory
    /// busier than the processor's own prefetching does.
    L1,
    /// For what comes in bursts, or long before it is read.
    L2,
}

impl Cache {
    /// Loads as many bytes as `items` has, from `distance` bytes after their start.
    #[inline(always)]
    pub fn prefetch<T>(self, items: &[T], distance: usize) {
        for offset in (0..size_of_val(items)).step_by(LINE) {
            self.prefetch_line(items.as_ptr().cast::<u8>().wrapping_add(distance + offset));
        }
    }

    /// Loads what a caller that reads in order will reach soon after `items`.
    #[inline(always)]
    pub fn prefetch_ahead<T>(self, items: &[T]) {
        // Memory delivers about a page while one load waits, and twice that leaves a margin.
        self.prefetch(items, 2 * PAGE);
    }

    /// Loads the cache line at an address.
    #[inline(always)]
    pub fn prefetch_line(self, _address: *const u8) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing and cannot fault.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
            match self {
                Self::L1 => _mm_prefetch::<_MM_HINT_T0>(_address.cast()),
                Self::L2 => _mm_prefetch::<_MM_HINT_T1>(_address.cast()),
            }
        }
    }
}
