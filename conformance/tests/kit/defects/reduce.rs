//! Backends with one defect in `reduce`, and the case that catches each.

use std::sync::Mutex;

use isokern_conformance::Reference;
use isokern_core::reduce::{Extrema, Merge, Moments, Number, ReduceJob, Sequence, Summary};
use isokern_core::{Backend, Device, Element, Result};

use super::Defect;

/// The reference, with `$body` for one kind of job.
macro_rules! defect {
    ($kind:ident, |$job:pat_param| $body:expr) => {
        Defect::reduce(move |reference, job| match job {
            ReduceJob::$kind($job) => $body,
            other => reference.reduce(other),
        })
    };
}

fn items<T: Element>(input: Sequence<'_>) -> Result<Vec<T>> {
    Ok(input.read(0..input.len())?.to_vec())
}

fn right() -> Device {
    Device::new(Reference::new())
}

/// The extrema of some `f32`, with positions that `place` has changed.
fn extrema(items: &[f32], place: impl Fn(usize) -> usize) -> Result<Option<Extrema>> {
    Ok(right().min_max(items)?.map(|found| Extrema {
        min: found.min.into(),
        max: found.max.into(),
        argmin: place(found.argmin),
        argmax: place(found.argmax),
    }))
}

#[test]
fn a_dropped_tail() {
    defect!(Sum, |job| {
        let items = items::<i32>(job.input())?;
        let whole = if items.len() > 64 {
            items.len() / 16 * 16
        } else {
            items.len()
        };
        job.finish(right().sum(&items[..whole])?.into())
    })
    .caught_by("reduce/sum/i32/edge_sizes");
}

#[test]
fn a_sum_that_wraps_at_64_bits() {
    defect!(Sum, |job| {
        let sum = items(job.input())?.into_iter().fold(0, u64::wrapping_add);
        job.finish(sum.into())
    })
    .caught_by("reduce/sum/u64/special_values");
}

#[test]
fn blocks_added_one_after_another() {
    defect!(Sum, |job| {
        let items = items::<f32>(job.input())?;
        let sum = items
            .chunks(1024)
            .map(|block| right().sum(block))
            .sum::<Result<f32>>()?;
        job.finish(sum.into())
    })
    .caught_by("reduce/sum/f32/block_edges");
}

#[test]
fn a_block_filled_up_with_plus_zero() {
    defect!(Sum, |job| {
        let sum = right().sum(&items::<f32>(job.input())?)?;
        job.finish(Number::from(sum).merge(0f32.into()))
    })
    .caught_by("reduce/sum/f32/special_values");
}

#[test]
fn the_last_index_wins_a_tie() {
    defect!(MinMax, |job| {
        let mut items = items(job.input())?;
        items.reverse();
        job.finish(extrema(&items, |position| items.len() - 1 - position)?)
    })
    .caught_by("reduce/min_max/f32/ties");
}

#[test]
fn infinity_taken_for_no_element() {
    defect!(MinMax, |job| {
        let found = extrema(&items(job.input())?, |position| position)?;
        job.finish(found.filter(|found| found.min != f32::INFINITY.into()))
    })
    .caught_by("reduce/min_max/f32/special_values");
}

#[test]
fn an_ignored_mask() {
    defect!(Stats, |job| {
        let [low, high] = [*job.valid().start(), *job.valid().end()].map(Number::to_f64);
        let items = items::<u8>(job.input())?.into_iter().map(f32::from);
        let valid = |item: f32| (low..=high).contains(&item.into());
        let kept: Vec<_> = items
            .map(|item| if valid(item) { item } else { f32::NAN })
            .collect();
        let mut moments = isokern_core::reduce::ExactMoments::default();
        for &item in kept.iter().filter(|item| !item.is_nan()) {
            moments.count += 1;
            moments.sum += item as i128;
            moments.squares[0] += (item * item) as u128;
        }
        let extrema = extrema(&kept, |position| position)?;
        job.finish(Summary {
            moments: Moments::Integer(moments),
            extrema,
        })
    })
    .caught_by("reduce/stats/u8/include_and_range");
}

#[test]
fn the_hit_of_whichever_thread_is_last() {
    defect!(Find, |job| {
        let (items, value) = (items::<i32>(job.input())?, job.value().to_element::<i32>()?);
        let hit = |(task, part): (usize, &[i32])| {
            Some(task * 65536 + part.iter().position(|&item| item == value)?)
        };
        job.finish(items.chunks(65536).enumerate().rev().find_map(hit))
    })
    .caught_by("reduce/find/i32/first_of_many");
}

#[test]
fn counts_left_from_the_last_call() {
    let stale = Mutex::new(vec![0; 256]);
    defect!(Histogram, |job| {
        let counts = right().histogram(&items::<u8>(job.input())?)?;
        let last = std::mem::replace(&mut *stale.lock().unwrap(), counts.clone());
        job.finish(counts.merge(last))
    })
    .caught_by("reduce/histogram/u8/small_after_large");
}

#[test]
fn an_overflow_along_an_axis_that_wraps() {
    defect!(Axis, |mut job| {
        let (items, [_, len, _]) = (items::<u64>(job.input())?, job.shape());
        for (sum, lane) in job
            .output()
            .host::<u64>()?
            .iter_mut()
            .zip(items.chunks(len))
        {
            *sum = lane.iter().copied().fold(0, u64::wrapping_add);
        }
        Ok(())
    })
    .caught_by("reduce/sum_axis/u64/overflow");
}

#[test]
fn an_item_given_to_two_accumulators() {
    defect!(Custom, |job| {
        let len = job.inputs()[0].len();
        let total = job
            .accumulate(0..len.min(257))?
            .merge(job.accumulate(len.min(256)..len)?);
        job.finish(total)
    })
    .caught_by("reduce/custom_xor_sum/i32/edge_sizes");
}
