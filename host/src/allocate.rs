//! Host allocations that fail with an error and fault in quickly.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use bytemuck::Zeroable;

use crate::{Error, Result, Threads};

/// Allocates `len` zeros, or returns [`Error::OutOfMemory`] where `vec!` would abort.
///
/// ```
/// assert_eq!(isokern_host::zeroed::<u16>(3)?, [0, 0, 0]);
/// assert!(isokern_host::zeroed::<u16>(usize::MAX).is_err());
/// # Ok::<(), isokern_host::Error>(())
/// ```
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let vec = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| exhausted::<T>(len))?;
    #[cfg(target_os = "linux")]
    advise_huge_pages(&vec);
    Ok(vec)
}

/// Like [`zeroed`], for memory that is about to be filled.
///
/// An allocator maps new pages for a large block, which cost nothing yet. It takes a smaller one
/// from its heap and clears it on one thread, which takes longer than many threads need to fill it.
pub fn zeroed_on<T: Zeroable + Send>(threads: &Threads, len: usize) -> Result<Vec<T>> {
    /// From where threads pay to where glibc stops using its heap.
    const SHARED_BYTES: Range<usize> = 2 << 20..32 << 20;

    if !SHARED_BYTES.contains(&len.saturating_mul(size_of::<T>())) {
        return zeroed(len);
    }
    let mut vec = Vec::new();
    vec.try_reserve_exact(len)
        .map_err(|_| exhausted::<T>(len))?;
    let room = &mut vec.spare_capacity_mut()[..len];
    #[cfg(target_os = "linux")]
    advise_huge_pages(room);
    let shares = room.chunks_mut(len.div_ceil(threads.count()));
    threads.for_each(shares, |share| share.fill_with(MaybeUninit::zeroed));
    // SAFETY: every share has been cleared, and zeros are a valid `T`.
    unsafe { vec.set_len(len) };
    Ok(vec)
}

fn exhausted<T>(len: usize) -> Error {
    let bytes = len as u128 * size_of::<T>() as u128;
    Error::OutOfMemory(format!("cannot allocate {bytes} bytes of host memory"))
}

/// Asks for 2 MiB pages, without which faulting an output in takes far longer than filling it.
#[cfg(target_os = "linux")]
fn advise_huge_pages<T>(memory: &[T]) {
    /// Anything smaller may not hold one whole huge page.
    const LEAST_BYTES: usize = 4 << 20;

    if size_of_val(memory) < LEAST_BYTES {
        return;
    }
    let start = memory.as_ptr().cast_mut().cast::<libc::c_void>();
    // SAFETY: the advice covers the pages that `memory` lies on, and changes no contents.
    unsafe {
        let before = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let bytes = before + size_of_val(memory);
        libc::madvise(start.wrapping_byte_sub(before), bytes, libc::MADV_HUGEPAGE);
    }
}
