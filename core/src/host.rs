//! Host allocations that fail with an error and fault in quickly.
#![allow(unsafe_code)]

use bytemuck::Zeroable;

use crate::{Error, Result};

/// Allocates `len` zeros, or returns [`Error::OutOfMemory`] where `vec!` would abort.
///
/// ```
/// assert_eq!(isokern_core::zeroed::<u16>(3)?, [0, 0, 0]);
/// assert!(isokern_core::zeroed::<u16>(usize::MAX).is_err());
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let vec = bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        let bytes = len as u128 * size_of::<T>() as u128;
        Error::OutOfMemory(format!("cannot allocate {bytes} bytes of host memory"))
    })?;
    #[cfg(target_os = "linux")]
    advise_huge_pages(&vec);
    Ok(vec)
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
