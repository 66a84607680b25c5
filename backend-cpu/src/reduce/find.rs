//! The first position of a value.

use std::ops::{BitAnd, Not, Range};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, cast_slice, pod_read_unaligned};
use isokern_core::reduce::{FindJob, Numeric};
use isokern_core::{Result, with_element};
use isokern_host::multiversioned;

use super::tiles::{Effort, Tiling};
use crate::Cpu;

/// Tiles start in order, and those after a hit are skipped.
pub(super) fn find(cpu: &Cpu, job: FindJob<'_>) -> Result<()> {
    let (input, value) = (job.input(), job.value());
    let first = AtomicUsize::new(usize::MAX);
    let search = |range: Range<usize>| {
        let start = range.start;
        let found = with_element!(input.element(), T => {
            position(&input.read(range)?, None, T::from_number(value))
        });
        if let Some(offset) = found {
            first.fetch_min(start + offset, Relaxed);
        }
        Ok(())
    };
    let wanted = |range: &Range<usize>| range.start < first.load(Relaxed);

    // An early hit should not wait for threads to wake.
    let tiling = Tiling::of(&[input], Effort::Light);
    let mut ranges = tiling.ranges();
    let alone = if tiling.threaded { 1 } else { ranges.len() };
    ranges
        .by_ref()
        .take(alone)
        .take_while(wanted)
        .try_for_each(search)?;
    if tiling.threaded && first.load(Relaxed) == usize::MAX {
        let task = |range| {
            if wanted(&range) {
                search(range)
            } else {
                Ok(())
            }
        };
        cpu.threads.try_for_each(ranges, task)?;
    }
    job.finish(Some(first.into_inner()).filter(|&first| first != usize::MAX))
}

/// The position of the first included item that equals `value`, which is not NaN.
pub(super) fn position<T: Numeric>(items: &[T], include: Option<&[u8]>, value: T) -> Option<usize> {
    // Equal values have equal bits, but for the sign of a float zero.
    let ignored = if value == T::default() {
        T::from_number((-0.0).into())
    } else {
        T::default()
    };
    match size_of::<T>() {
        1 => position_of_bits::<u8>(cast_slice(items), include, bits(value), bits(ignored)),
        2 => position_of_bits::<u16>(cast_slice(items), include, bits(value), bits(ignored)),
        4 => position_of_bits::<u32>(cast_slice(items), include, bits(value), bits(ignored)),
        _ => position_of_bits::<u64>(cast_slice(items), include, bits(value), bits(ignored)),
    }
}

fn bits<T: Pod, B: Pod>(value: T) -> B {
    pod_read_unaligned(bytemuck::bytes_of(&value))
}

/// Tests whole runs without a branch, first long ones and then short ones.
#[multiversioned]
fn position_of_bits<B>(items: &[B], include: Option<&[u8]>, value: B, ignored: B) -> Option<usize>
where
    B: Copy + Eq + BitAnd<Output = B> + Not<Output = B>,
{
    let matches = |item: B| item & !ignored == value & !ignored;
    let mut start = 0;
    for run_len in [1024 / size_of::<B>(), 64 / size_of::<B>(), 1] {
        for run in items[start..].chunks(run_len) {
            let mut hit = false;
            for &item in run {
                hit |= matches(item);
            }
            if let Some(mask) = include.filter(|_| hit) {
                let pairs = run.iter().zip(&mask[start..]);
                hit = pairs.fold(false, |hit, (&item, &flag)| {
                    hit | (matches(item) & (flag != 0))
                });
            }
            if hit {
                break;
            }
            start += run.len();
        }
    }
    (start < items.len()).then_some(start)
}
