//! A piece of an array, where it lies or copied.

use std::ops::Deref;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::{Pool, Result, Scratch};

/// Consecutive items of a [`Sequence`](super::Sequence). It dereferences to a slice.
#[derive(Debug)]
pub struct Tile<'a, T>(Held<'a, T>);

#[derive(Debug)]
enum Held<'a, T> {
    Borrowed(&'a [T]),
    /// With the number of bytes in use.
    Copied(Scratch<u64>, usize),
}

impl<'a, T> Tile<'a, T> {
    #[inline]
    pub(super) fn borrowed(items: &'a [T]) -> Self {
        Self(Held::Borrowed(items))
    }

    /// Takes `bytes` bytes of scratch memory, which `fill` writes.
    pub(super) fn copied(pool: &Pool, bytes: usize, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        let mut words = pool.scratch::<u64>(bytes.div_ceil(size_of::<u64>()))?;
        fill(&mut cast_slice_mut(&mut words)[..bytes]);
        Ok(Self(Held::Copied(words, bytes)))
    }
}

impl<T: Pod> Deref for Tile<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Held::Borrowed(items) => items,
            Held::Copied(words, bytes) => cast_slice(&cast_slice::<u64, u8>(words)[..*bytes]),
        }
    }
}
