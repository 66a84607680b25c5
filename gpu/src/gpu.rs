//! An open device as launchers see it: its limits, pooled memory, transfers and waits.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isokern_core::{Allocation, ElementType, Error, Info, Memory, PinnedBytes, Result};
use isokern_host::{Lease, Pool};

use crate::argument::{Argument, Resident, Scratch};

use crate::defines::Defines;
use crate::driver::{Block, Driver};
use crate::pending::Pending;
use crate::program::{Group, Program, Programs, Recipe};
use crate::staging::Staging;

/// The most device memory kept between calls, unless an eighth of the device's is less.
const IDLE_BUFFER_BYTES: u64 = 2 << 30;

/// Up to this much, a kernel writes to the host's memory sooner than a transfer starts and ends.
const LONGEST_REPLY_BYTES: usize = 64 << 10;

/// The most pinned memory kept for replies: a few for each of many threads.
const IDLE_REPLY_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub(crate) struct Gpu {
    programs: Programs,
    pending: Arc<Pending>,
    buffers: Pool,
    /// Apart from staging memory, which the host writes to: a kernel may outlast its reply's loan.
    replies: Pool,
    staging: Staging,
    driver: Box<dyn Driver>,
}

impl Gpu {
    pub(crate) fn new(driver: Box<dyn Driver>) -> Self {
        let idle_bytes = IDLE_BUFFER_BYTES.min(driver.info().memory.unwrap_or(0) / 8);
        let pending = Arc::default();
        Self {
            programs: Programs::new(Arc::clone(&pending)),
            pending,
            buffers: Pool::new(idle_bytes as usize),
            replies: Pool::new(IDLE_REPLY_BYTES),
            staging: Staging::new(),
            driver,
        }
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.driver
    }

    pub(crate) fn info(&self) -> &Info {
        self.driver.info()
    }

    /// How many work-groups can run at once, at least.
    pub(crate) fn compute_units(&self) -> usize {
        self.info().compute_units
    }

    /// The bytes of local memory that a work-group may use.
    pub(crate) fn local_memory(&self) -> usize {
        self.driver.limits().local_memory
    }

    pub(crate) fn release_scratch(&self) {
        self.buffers.release();
        self.replies.release();
        self.staging.release();
    }

    /// Runs a launcher, and waits for whatever it enqueued, also if it failed.
    pub(crate) fn run<J, R>(&self, launcher: fn(&Self, J) -> Result<R>, job: J) -> Result<R> {
        let aborts_before = self.driver.aborts();
        let result = launcher(self, job);
        let finished = self.finish(aborts_before, result.as_ref().err());
        result.and_then(|value| finished.map(|()| value))
    }

    fn finish(&self, aborts_before: u64, failure: Option<&Error>) -> Result<()> {
        // Many launchers end by reading their answer, and a needless wait would add a tenth.
        let finished = if failure.is_some() || self.pending.any() {
            self.wait(|driver| driver.finish())
        } else {
            Ok(())
        };
        // Drivers may back a buffer only when it is first used, too late for the pool to make room.
        if let Some(Error::OutOfMemory(_)) = failure.or(finished.as_ref().err()) {
            self.release_scratch();
        }
        finished?;
        if self.driver.aborts() != aborts_before {
            let name = &self.info().name;
            return Err(Error::Driver(format!("{name} aborted a kernel")));
        }
        Ok(())
    }

    /// Makes a call that ends by waiting for every command before it.
    fn wait(&self, call: impl FnOnce(&dyn Driver) -> Result<()>) -> Result<()> {
        let enqueued = self.pending.enqueued();
        // The failure may have been the wait's alone, with commands still running.
        call(self.driver()).inspect_err(|_| _ = self.driver.finish())?;
        self.pending.finished(enqueued);
        Ok(())
    }

    /// The program made of `defines` and `source`, which is compiled on first use.
    ///
    /// Its groups have the largest power of two of work-items, up to the wanted size, with which all
    /// its kernels can run.
    pub(crate) fn program(
        &self,
        source: &'static str,
        defines: &Defines,
        group: impl Into<Group>,
    ) -> Result<Arc<Program>> {
        let recipe = Recipe {
            group: group.into(),
            defines: defines.clone(),
            source,
        };
        self.programs.get(self.driver(), recipe)
    }

    /// Lends room for `len` values, with arbitrary contents.
    pub(crate) fn scratch<T>(&self, len: usize) -> Result<Scratch> {
        self.lend(len as u128 * size_of::<T>() as u128)
    }

    fn lend(&self, bytes: u128) -> Result<Scratch> {
        let bytes = self.checked_size(bytes)?;
        let lease = self.buffers.take(bytes, || self.driver.allocate(bytes))?;
        Ok(Block::new(lease.handle(), lease).with_len(bytes))
    }

    /// Like [`scratch`](Self::scratch), for a few values that a kernel writes once and the host then
    /// [`read`](Self::read)s. If it can, the kernel writes to the host's memory, which saves a copy.
    pub(crate) fn reply<T>(&self, len: usize) -> Result<Scratch> {
        if !self.driver.limits().reaches_pinned_memory {
            return self.scratch::<T>(len);
        }
        let bytes = (len * size_of::<T>()).next_power_of_two();
        let mut lease = self
            .replies
            .take(bytes, || self.driver.allocate_pinned(bytes))?;
        Ok(Block::new(lease.as_mut_ptr().expose_provenance(), lease))
    }

    /// Lends `len` zeros.
    pub(crate) fn zeroed<T>(&self, len: usize) -> Result<Scratch> {
        let words = len.saturating_mul(size_of::<T>()).div_ceil(4).max(1);
        let scratch = self.scratch::<u32>(words)?;
        self.clear_words(&scratch, words).map(|()| scratch)
    }

    fn clear_words(&self, block: &Block, words: usize) -> Result<()> {
        if words == 0 {
            return Ok(());
        }
        // SAFETY: both callers keep to their block.
        let cleared = unsafe { self.driver.clear(block.handle(), words) };
        self.pending.add();
        cleared
    }

    /// Lends a copy of `values`.
    pub(crate) fn upload<T: Pod>(&self, values: &[T]) -> Result<Scratch> {
        let scratch = self.scratch::<T>(values.len())?;
        self.write(&scratch, 0, values)?;
        Ok(scratch)
    }

    /// Copies `values` to index `first` and after, once earlier launches have run.
    pub(crate) fn write<T: Pod>(&self, to: &Scratch, first: usize, values: &[T]) -> Result<()> {
        self.write_bytes(to.handle(), first * size_of::<T>(), cast_slice(values))
    }

    /// Fills `to` with the values at index `first` and after, once earlier launches have run.
    pub(crate) fn read<T: Pod>(
        &self,
        from: &impl Resident,
        first: usize,
        to: &mut [T],
    ) -> Result<()> {
        let (offset, to) = (first * size_of::<T>(), cast_slice_mut::<T, u8>(to));
        let from = match from.block()? {
            _ if to.is_empty() => return Ok(()),
            Some(from) => from,
            None => {
                let bytes = to.len();
                return Err(Error::Invalid(format!(
                    "cannot read {bytes} bytes of an empty array"
                )));
            }
        };
        if let Some(reply) = from.owner.downcast_ref::<Lease<PinnedBytes>>() {
            self.wait(|driver| driver.finish())?;
            to.copy_from_slice(&reply[offset..][..to.len()]);
            return Ok(());
        }
        let is_short = to.len() <= LONGEST_REPLY_BYTES && size_of::<T>().is_multiple_of(4);
        if !(is_short && self.driver.limits().reaches_pinned_memory) {
            return self.read_bytes(from.handle(), offset, to);
        }
        let (reply, words) = (
            self.reply::<u8>(to.len())?,
            offset / 4..(offset + to.len()) / 4,
        );
        self.copy(ElementType::U32, (from, words), (&reply, 0))?;
        self.read(&reply, 0, to)
    }

    /// Like [`read`](Self::read), for a few values.
    pub(crate) fn read_array<T: Pod, const N: usize>(
        &self,
        from: &impl Resident,
        first: usize,
    ) -> Result<[T; N]> {
        let mut values = [T::zeroed(); N];
        self.read(from, first, &mut values)?;
        Ok(values)
    }

    /// Copies a range of one array's elements to another's, from `start` on, with `copy.cl`.
    pub(crate) fn copy(
        &self,
        element: ElementType,
        (from, range): (&dyn Argument, Range<usize>),
        (to, start): (&dyn Argument, usize),
    ) -> Result<()> {
        const GROUP_SIZE: usize = 256;
        let defines = Defines::new().set("T", element.unsigned());
        let program = self.program(include_str!("copy.cl"), &defines, GROUP_SIZE)?;
        let groups = range.len().div_ceil(program.group_size());
        program.launch(
            "copy",
            groups,
            &[from, &range.start, &range.len(), to, &start],
        )
    }

    /// The size of a buffer for `bytes` bytes, if the device allows one. None is empty.
    fn checked_size(&self, bytes: u128) -> Result<usize> {
        let info = self.info();
        let limit = (info.max_allocation.unwrap_or(u64::MAX)).min(isize::MAX as u64);
        if bytes > u128::from(limit) {
            return Err(Error::OutOfMemory(format!(
                "{bytes} bytes are needed in one piece, but the largest allocation on {} is {limit} bytes",
                info.name
            )));
        }
        Ok(bytes.max(1) as usize)
    }

    fn write_bytes(&self, to: usize, offset: usize, from: &[u8]) -> Result<()> {
        if from.is_empty() {
            return Ok(());
        }
        // SAFETY: `Device` and the launchers keep to their buffers, and `wait` outlasts a failure.
        self.wait(|driver| unsafe { self.staging.write(driver, to, offset, from) })
    }

    fn read_bytes(&self, from: usize, offset: usize, to: &mut [u8]) -> Result<()> {
        if to.is_empty() {
            return Ok(());
        }
        // SAFETY: as in `write_bytes`.
        self.wait(|driver| unsafe { self.staging.read(driver, from, offset, to) })
    }
}

/// An allocation's block, if it has `len` bytes at `offset`. Safe code can ask [`Memory`] for any.
fn block_with(allocation: &Allocation, offset: usize, len: usize) -> Result<&Block> {
    let block = allocation.get::<Block>()?;
    match block.len {
        Some(size) if offset.saturating_add(len) > size => Err(Error::Invalid(format!(
            "{len} bytes at offset {offset} pass the end of an allocation of {size} bytes"
        ))),
        _ => Ok(block),
    }
}

// SAFETY: a pool lends a block of at least the size asked for, which is the driver's promise too.
unsafe impl Memory for Gpu {
    fn allocate(&self, bytes: usize) -> Result<Allocation> {
        self.scratch::<u8>(bytes).map(Allocation::new)
    }

    fn write(&self, to: &mut Allocation, offset: usize, from: &[u8]) -> Result<()> {
        self.write_bytes(block_with(to, offset, from.len())?.handle(), offset, from)
    }

    fn read(&self, from: &Allocation, offset: usize, to: &mut [u8]) -> Result<()> {
        self.read_bytes(block_with(from, offset, to.len())?.handle(), offset, to)
    }

    fn clear(&self, to: &mut Allocation, bytes: usize) -> Result<()> {
        let clear = |gpu: &Self, (block, bytes): (&Block, usize)| {
            let (words, rest) = (bytes / 4, bytes % 4);
            gpu.clear_words(block, words)?;
            gpu.write(block, 4 * words, &[0u8; 4][..rest])
        };
        self.run(clear, (block_with(to, 0, bytes)?, bytes))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBytes> {
        let bytes = self.checked_size(bytes as u128)?;
        self.staging.allocate_pinned(self.driver(), bytes)
    }
}
