//! Stores that bypass the cache, for outputs too large to stay in it.
//!
//! An ordinary store first reads the cache line that it is about to overwrite. A streaming store
//! does not, which halves the traffic, but must be fenced before the memory is touched again.
//! Processors other than x86-64 get ordinary stores.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::Element;

/// The size of a cache line in bytes.
pub const LINE: usize = 64;

/// Streams to slices borrowed for `'a`, which outlives the fence.
pub struct Stream<'a>(PhantomData<*mut &'a mut [u8]>);

/// Runs `work` with a stream, and fences its stores, even after a panic.
#[inline(always)]
pub fn scope<'a, R>(work: impl FnOnce(&Stream<'a>) -> R) -> R {
    work(&Stream(PhantomData))
}

#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

impl<'a> Stream<'a> {
    /// Copies a slice to one of the same length. Partial cache lines get ordinary stores.
    #[inline(always)]
    pub fn copy<T: Pod>(&self, to: &'a mut [T], from: &[T]) {
        assert_eq!(to.len(), from.len());
        let (head, lines, tail) = bytemuck::pod_align_to_mut::<u8, Line>(cast_slice_mut(to));
        let (first, rest) = cast_slice::<T, u8>(from).split_at(head.len());
        let (middle, last) = rest.split_at(size_of_val(lines));
        head.copy_from_slice(first);
        for (line, bytes) in lines.iter_mut().zip(middle.as_chunks().0) {
            self.store(line, *bytes);
        }
        tail.copy_from_slice(last);
    }

    /// Like [`copy`](Self::copy), passing each number through `change` on the way.
    #[inline(always)]
    pub fn map<T: Element>(&self, to: &'a mut [T], from: &[T], change: impl Fn(T) -> T) {
        assert_eq!(to.len(), from.len());
        let (head, lines, tail) = bytemuck::pod_align_to_mut::<T, Line>(to);
        let (first, rest) = from.split_at(head.len());
        let (middle, last) = rest.split_at(rest.len() - tail.len());
        map(head, first, &change);
        for (line, from) in lines
            .iter_mut()
            .zip(middle.chunks_exact(LINE / size_of::<T>()))
        {
            let mut changed = Line([0; LINE]);
            map(
                cast_slice_mut(std::slice::from_mut(&mut changed)),
                from,
                &change,
            );
            self.store(line, changed.0);
        }
        map(tail, last, &change);
    }

    #[inline(always)]
    fn store(&self, line: &'a mut Line, bytes: [u8; 64]) {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{__m128i, _mm_stream_si128};
            let quarters: &mut [__m128i; 4] = bytemuck::cast_mut(line);
            for (to, value) in quarters
                .iter_mut()
                .zip(bytemuck::cast::<_, [__m128i; 4]>(bytes))
            {
                // SAFETY: `to` is valid and aligned, and stays borrowed until `drop` has fenced.
                unsafe { _mm_stream_si128(to, value) };
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            line.0 = bytes;
        }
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

/// Starts loading bytes into L2, so that memory works while the caller computes.
#[inline(always)]
pub fn prefetch(bytes: &[u8]) {
    for _byte in bytes.iter().step_by(LINE) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(_byte).cast());
        }
    }
}
