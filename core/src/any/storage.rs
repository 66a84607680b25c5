//! A buffer's host memory.

use bytemuck::allocation::{cast_slice_box, try_cast_vec};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::{Item, Lease, Pool, Result, Threads, zeroed};

/// A vector of unsigned integers of the element's size.
///
/// It has the alignment of the elements, so it becomes a vector of them without a copy. Types of
/// one size share the pool's blocks.
pub(super) enum Words {
    U8(Lease<Vec<u8>>),
    U16(Lease<Vec<u16>>),
    U32(Lease<Vec<u32>>),
    U64(Lease<Vec<u64>>),
}

macro_rules! each {
    ($words:expr, $vec:ident => $body:expr) => {
        match $words {
            Words::U8($vec) => $body,
            Words::U16($vec) => $body,
            Words::U32($vec) => $body,
            Words::U64($vec) => $body,
        }
    };
}

impl Words {
    /// Takes `bytes` bytes for elements of `size`, and tells whether they are new memory, which is
    /// zeros. With `threads`, they share the clearing; without, pages cost nothing until touched.
    pub(super) fn take(
        pool: &Pool,
        threads: Option<&Threads>,
        size: usize,
        bytes: usize,
    ) -> Result<(Self, bool)> {
        fn vec<T: Pod + Send + Sync>(
            pool: &Pool,
            threads: Option<&Threads>,
            bytes: usize,
            is_new: &mut bool,
        ) -> Result<Lease<Vec<T>>> {
            pool.vec_or(bytes / size_of::<T>(), &mut |len| {
                *is_new = true;
                threads.map_or_else(|| zeroed(len), |on| isokern_host::zeroed_on(on, len))
            })
        }
        let mut is_new = false;
        let words = match size {
            1 => Self::U8(vec(pool, threads, bytes, &mut is_new)?),
            2 => Self::U16(vec(pool, threads, bytes, &mut is_new)?),
            4 => Self::U32(vec(pool, threads, bytes, &mut is_new)?),
            _ => Self::U64(vec(pool, threads, bytes, &mut is_new)?),
        };
        Ok((words, is_new))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        each!(self, vec => cast_slice(vec))
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        each!(self, vec => cast_slice_mut(vec))
    }

    /// Takes the memory out of its pool, as the items that it holds.
    pub(super) fn into_vec<T: Item>(self) -> Vec<T> {
        each!(self, vec => try_cast_vec(vec.into_inner()).unwrap_or_else(|(_, vec)| {
            // The spare capacity of a reused block need not be a whole number of vector items.
            cast_slice_box(vec.into_boxed_slice()).into_vec()
        }))
    }
}
