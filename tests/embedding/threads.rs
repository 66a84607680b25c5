//! Any arrangement of threads gives the same bits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use isokern::reduce::{Position, Reduction};
use isokern::{Cpu, Device, Result};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::calls::{Inputs, answers};

/// Large enough for every call to be split between threads, and for its transfers to be staged.
const SHAPE: (usize, usize) = (1021, 1031);

/// Makes every call from sixteen threads at once, and then from the tasks of a rayon pool.
pub fn assert_shareable(device: &Device, shape: (usize, usize)) -> Result<()> {
    let inputs = Inputs::new(shape)?;
    let expected = answers(&Device::new(Cpu::with_threads(1)?), &inputs)?;
    let check = || assert_eq!(answers(device, &inputs).unwrap(), expected);
    thread::scope(|scope| (0..16).for_each(|_| _ = scope.spawn(check)));
    let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| (0..6).into_par_iter().for_each(|_| check()));
    Ok(())
}

#[test]
fn threads_and_rayon_tasks_share_the_cpu_device() -> Result<()> {
    assert_shareable(&isokern::cpu(), SHAPE)
}

#[test]
fn a_callers_own_pool_gives_the_bits_of_a_single_thread() -> Result<()> {
    let inputs = Inputs::new(SHAPE)?;
    let expected = answers(&Device::new(Cpu::with_threads(1)?), &inputs)?;
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(5).build().unwrap());
    let device = Device::new(Cpu::with_pool(Arc::clone(&pool)));
    assert_eq!(answers(&device, &inputs)?, expected);
    assert_eq!(pool.install(|| answers(&device, &inputs))?, expected);
    Ok(())
}

/// Counts items, but panics at one position.
struct PanicsAt(usize);

impl Reduction for PanicsAt {
    type Item = u8;
    type Accumulator = u64;
    type Output = u64;

    fn init(&self) -> u64 {
        0
    }

    fn accumulate(&self, count: &mut u64, _: u8, position: Position<'_>) {
        assert!(position.index() != self.0, "the user's own panic");
        *count += 1;
    }

    fn combine(&self, count: &mut u64, other: &u64) {
        *count += other;
    }

    fn finish(&self, count: u64) -> u64 {
        count
    }
}

#[test]
fn a_panic_in_a_reduction_reaches_the_caller_and_leaves_the_device_usable() -> Result<()> {
    let (device, items) = (Device::new(Cpu::with_threads(4)?), vec![0u8; 1 << 23]);
    for position in [0, items.len() / 2, items.len() - 1] {
        let call = AssertUnwindSafe(|| device.reduce(&PanicsAt(position), &items));
        let panic = catch_unwind(call).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"the user's own panic"));
        assert_eq!(device.reduce(&PanicsAt(usize::MAX), &items)?, 1 << 23);
    }
    Ok(())
}
