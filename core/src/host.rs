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
    const HUGE_PAGE: usize = 2 << 20;

    let start = memory.as_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let bytes = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        let first = start.wrapping_add(skipped).cast_mut().cast();
        // SAFETY: the range lies inside `memory`, and this advice changes no contents.
        unsafe { libc::madvise(first, bytes, libc::MADV_HUGEPAGE) };
    }
}
