//! Stores that bypass the cache, for outputs too large to stay in it.
//!
//! An ordinary store first reads the cache line that it is about to overwrite. A streaming store
//! does not, which halves the traffic, but must be fenced before the memory is touched again.
//! Processors other than x86-64 get ordinary stores.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::multiversioned;

/// The size of a cache line in bytes.
pub const LINE: usize = 64;

/// The span within which a processor follows a stream of reads by itself.
pub const PAGE: usize = 4096;

/// Streams to slices borrowed for `'a`, which outlives the fence.
pub struct Stream<'a>(PhantomData<*mut &'a mut [u8]>);

/// Runs `work` with a stream, and fences its stores, even after a panic.
#[inline(always)]
pub fn scope<'a, R>(work: impl FnOnce(&Stream<'a>) -> R) -> R {
    work(&Stream(PhantomData))
}

/// A cache line.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line(pub(crate) [u8; LINE]);

impl<'a> Stream<'a> {
    /// Copies a slice to one of the same length. Partial cache lines get ordinary stores.
    #[inline(always)]
    pub fn copy<T: Pod>(&self, to: &'a mut [T], from: &[T]) {
        self.map::<u8>(cast_slice_mut(to), cast_slice(from), |byte| byte);
    }

    /// Like [`copy`](Self::copy), passing each number through `change` on the way.
    #[inline(always)]
    pub fn map<T: Pod>(&self, to: &'a mut [T], from: &[T], change: impl Fn(T) -> T + Copy) {
        assert_eq!(to.len(), from.len());
        let (head, lines, tail) = bytemuck::pod_align_to_mut::<T, Line>(to);
        let (first, rest) = from.split_at(head.len());
        let (middle, last) = rest.split_at(rest.len() - tail.len());
        map(head, first, change);
        stream_lines(self, lines, middle, change);
        map(tail, last, change);
    }
}

/// Streams a line as vectors of one width.
#[cfg(target_arch = "x86_64")]
macro_rules! store {
    ($instruction:ident, $vector:ident, $line:expr, $value:expr) => {{
        use std::arch::x86_64::{$instruction, $vector};
        let to = std::ptr::from_mut::<Line>($line).cast::<$vector>();
        let from = std::ptr::from_ref::<Line>($value).cast::<$vector>();
        for index in 0..LINE / size_of::<$vector>() {
            // SAFETY: `stream_lines` names an instruction only in the version that has it. Both
            // vectors lie aligned in their lines, and `to` stays borrowed until the fence.
            unsafe { $instruction(to.add(index), from.add(index).read()) };
        }
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! store {
    ($instruction:ident, $vector:ident, $line:expr, $value:expr) => {
        $line.clone_from($value)
    };
}

/// Each version uses its widest store. An SSE store amid AVX code would stall some processors.
#[multiversioned]
fn stream_lines<'a, T: Pod, F: Fn(T) -> T + Copy>(
    _fence: &Stream<'a>,
    lines: &'a mut [Line],
    from: &[T],
    change: F,
) {
    let pieces = from.chunks_exact(LINE / size_of::<T>());
    for (line, piece) in lines.iter_mut().zip(pieces) {
        let mut changed = Line([0; LINE]);
        map(
            cast_slice_mut(std::slice::from_mut(&mut changed)),
            piece,
            change,
        );
        per_instruction_set! {
            avx512 => store!(_mm512_stream_si512, __m512i, line, &changed),
            avx2 => store!(_mm256_stream_si256, __m256i, line, &changed),
            baseline => store!(_mm_stream_si128, __m128i, line, &changed),
        };
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// [`Stream::map`] with ordinary stores.
#[inline(always)]
pub fn map<S: Copy, T>(to: &mut [T], from: &[S], change: impl Fn(S) -> T) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = change(from);
    }
}
