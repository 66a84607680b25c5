//! Memory kept between calls, up to a cap.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard};

use bytemuck::Pod;

use crate::stream::LINE;
use crate::{Result, lock, zeroed};

/// Blocks of memory, on the host or a device, that are reused instead of allocated again.
///
/// Idle blocks never total more than the cap: the oldest go first. The lock is held only to move
/// a block in or out, so a pool is safe to use from inside rayon. Clones share their blocks.
///
/// ```
/// let pool = isokern_host::Pool::new(1 << 20);
/// let first = pool.scratch::<f32>(1000)?.as_ptr();
/// assert_eq!(pool.scratch::<f32>(900)?.as_ptr(), first);
/// # Ok::<(), isokern_host::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pool(Arc<Mutex<Idle>>);

#[derive(Debug)]
struct Idle {
    cap: usize,
    bytes: usize,
    /// Each block with its size, oldest first.
    blocks: VecDeque<(usize, Box<dyn Any + Send + Sync>)>,
}

/// Bounds the search for a block that fits. It leaves several for each of many threads.
const MAX_IDLE_BLOCKS: usize = 256;

impl Pool {
    /// Makes a pool that keeps at most `cap` idle bytes.
    pub fn new(cap: usize) -> Self {
        Self(Arc::new(Mutex::new(Idle {
            cap,
            bytes: 0,
            blocks: VecDeque::new(),
        })))
    }

    /// Lends an idle `B` of between `bytes` and twice as many bytes, or else one from `make`,
    /// which must have `bytes`. If `make` fails, it is tried again with the pool emptied.
    pub fn take<B: Any + Send + Sync>(
        &self,
        bytes: usize,
        mut make: impl FnMut() -> Result<B>,
    ) -> Result<Lease<B>> {
        let idle = self.idle().take::<B>(bytes);
        let (bytes, block) = match idle {
            Some(found) => found,
            None => {
                let made = make().or_else(|error| {
                    if self.release() > 0 {
                        make()
                    } else {
                        Err(error)
                    }
                });
                (bytes, Box::new(made?))
            }
        };
        Ok(Lease {
            block: Some(block),
            bytes,
            pool: self.clone(),
        })
    }

    /// Lends `len` elements of host memory with arbitrary values, starting on a cache line.
    pub fn scratch<T: Pod + Send + Sync>(&self, len: usize) -> Result<Scratch<T>> {
        let slack = LINE / size_of::<T>().max(1);
        let vec = self.vec::<T>(len.saturating_add(slack))?;
        let start = vec.as_ptr().align_offset(LINE).min(slack);
        Ok(Scratch { vec, start, len })
    }

    /// Lends a vector of exactly `len` arbitrary values.
    pub fn vec<T: Pod + Send + Sync>(&self, len: usize) -> Result<Lease<Vec<T>>> {
        self.vec_or(len, &mut zeroed)
    }

    /// Like [`vec`](Self::vec), with a way to make a new one of some length.
    pub fn vec_or<T: Pod + Send + Sync>(
        &self,
        len: usize,
        make: &mut dyn FnMut(usize) -> Result<Vec<T>>,
    ) -> Result<Lease<Vec<T>>> {
        let mut vec = self.take(len.saturating_mul(size_of::<T>()), || make(len))?;
        vec.resize(len, T::zeroed());
        Ok(vec)
    }

    /// Frees the idle blocks, and returns how many bytes they held.
    pub fn release(&self) -> usize {
        let mut idle = self.idle();
        let (_blocks, bytes) = (
            std::mem::take(&mut idle.blocks),
            std::mem::take(&mut idle.bytes),
        );
        drop(idle);
        bytes
    }

    fn idle(&self) -> MutexGuard<'_, Idle> {
        lock(&self.0)
    }

    fn put_back(&self, bytes: usize, block: Box<dyn Any + Send + Sync>) {
        // Declared before the guard, so that freeing them does not hold the lock.
        let mut evicted = Vec::new();
        let mut idle = self.idle();
        if bytes > idle.cap {
            return;
        }
        idle.bytes += bytes;
        idle.blocks.push_back((bytes, block));
        while (idle.bytes > idle.cap || idle.blocks.len() > MAX_IDLE_BLOCKS)
            && let Some((bytes, oldest)) = idle.blocks.pop_front()
        {
            idle.bytes -= bytes;
            evicted.push(oldest);
        }
    }
}

impl Idle {
    /// Removes the newest block that fits, which is the likeliest to be in cache.
    fn take<B: Any>(&mut self, bytes: usize) -> Option<(usize, Box<B>)> {
        let fitting = bytes..=bytes.saturating_mul(2);
        let index = self
            .blocks
            .iter()
            .rposition(|(size, block)| fitting.contains(size) && block.is::<B>())?;
        let (size, block) = self.blocks.remove(index)?;
        self.bytes -= size;
        Some((size, block.downcast().ok()?))
    }
}

/// A block on loan from a [`Pool`], to which it returns when dropped.
#[derive(Debug)]
pub struct Lease<B: Any + Send + Sync> {
    /// `None` only while the lease is being consumed.
    block: Option<Box<B>>,
    bytes: usize,
    pool: Pool,
}

impl<B: Any + Send + Sync> Lease<B> {
    /// Keeps the block for good.
    pub fn into_inner(mut self) -> B {
        *self.block.take().expect("a live lease has its block")
    }
}

impl<B: Any + Send + Sync> Deref for Lease<B> {
    type Target = B;

    fn deref(&self) -> &B {
        self.block.as_ref().expect("a live lease has its block")
    }
}

impl<B: Any + Send + Sync> DerefMut for Lease<B> {
    fn deref_mut(&mut self) -> &mut B {
        self.block.as_mut().expect("a live lease has its block")
    }
}

impl<B: Any + Send + Sync> Drop for Lease<B> {
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            self.pool.put_back(self.bytes, block);
        }
    }
}

/// A slice of host memory on loan from [`Pool::scratch`].
#[derive(Debug)]
pub struct Scratch<T: Pod + Send + Sync> {
    vec: Lease<Vec<T>>,
    start: usize,
    len: usize,
}

impl<T: Pod + Send + Sync> Deref for Scratch<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.vec[self.start..][..self.len]
    }
}

impl<T: Pod + Send + Sync> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.vec[self.start..][..self.len]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn idle_bytes_stay_under_the_cap() {
        let pool = Pool::new(250);
        drop([100, 100, 100, 300].map(|len| pool.vec::<u8>(len).unwrap()));
        assert_eq!(pool.release(), 200);
        assert_eq!(pool.release(), 0);
    }

    #[test]
    fn a_small_request_leaves_a_large_block_idle() {
        let pool = Pool::new(1000);
        drop(pool.vec::<u8>(1000));
        let _small = pool.vec::<u8>(10).unwrap();
        assert_eq!(pool.release(), 1000);
    }

    #[test]
    fn a_failed_allocation_is_retried_with_the_pool_empty() {
        let pool = Pool::new(1000);
        drop(pool.vec::<u8>(1000));
        let mut answers = vec![Ok(7), Err(Error::OutOfMemory(String::new()))];
        let lease = pool.take(4, || answers.pop().unwrap()).unwrap();
        assert_eq!((*lease, pool.release()), (7, 0));
    }
}
