//! Backends with one defect in `reduce`, and the case that catches each.

use std::sync::Mutex;

use isokern_conformance::Reference;
use isokern_core::ndarray::{Array3, Axis};
use isokern_core::reduce::{
    Counted, Extrema, Groups, Merge, Moments, Number, Numeric, ReduceJob, Sequence, Statistic,
    StatsOptions, Summary,
};
use isokern_core::{AsInput, Backend, Device, Element, Result, with_array, with_element};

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

/// The elements as `f64`, with NaN for each that does not count.
fn values<T: Element + Into<f64>>(counted: Counted<'_>) -> Result<Vec<f64>> {
    let [low, high] = counted.valid.map(Number::to_f64);
    let flags = counted
        .include
        .map_or(Ok(vec![1; counted.input.len()]), items::<u8>)?;
    let pairs = items::<T>(counted.input)?
        .into_iter()
        .map(T::into)
        .zip(flags);
    let value = |(x, flag)| {
        if flag != 0 && (low..=high).contains(&x) {
            x
        } else {
            f64::NAN
        }
    };
    Ok(pairs.map(value).collect())
}

#[test]
fn a_quantile_that_is_not_interpolated() {
    defect!(Quantile, |job| {
        let mut sorted = values::<f32>(job.counted())?;
        sorted.retain(|value| !value.is_nan());
        sorted.sort_by(f64::total_cmp);
        let lower = |fraction: &f64| sorted[((sorted.len() - 1) as f64 * fraction) as usize];
        let found = job.fractions().iter().map(lower).collect();
        job.finish(found)
    })
    .caught_by("reduce/quantiles/f32/distributions");
}

#[test]
fn a_bin_found_by_one_multiplication() {
    defect!(Bins, |job| {
        let ([low, high], bins) = (job.bins().range(), job.bins().count());
        let mut counts = vec![0; bins];
        for value in values::<f64>(job.counted())? {
            if (low..=high).contains(&value) {
                counts[(((value - low) * (bins as f64 / (high - low))) as usize).min(bins - 1)] +=
                    1;
            }
        }
        job.finish(counts)
    })
    .caught_by("reduce/histogram_bins/f64/on_the_edges");
}

#[test]
fn a_median_of_lanes_that_ignores_the_mask() {
    defect!(AxisQuantile, |mut job| {
        let lanes = Array3::from_shape_vec(job.lanes().shape, items::<i32>(job.counted().input)?);
        let [low, high] = job.counted().valid;
        let range = StatsOptions::default().min_valid(low).max_valid(high);
        let found = right()
            .quantiles_axes(&lanes.unwrap(), job.fractions(), 1, &range)?
            .to_vec()?;
        job.output()
            .host::<f64>()?
            .iter_mut()
            .zip(found)
            .for_each(|(to, value)| *to = value);
        Ok(())
    })
    .caught_by("reduce/quantiles_axes/i32/distributions");
}

/// The reference's statistics of `f32` groups, after `change` has had each group's members.
fn changed_groups(change: fn(&mut Vec<f32>)) -> Defect {
    defect!(GroupStats, |mut job| {
        let values: Vec<_> = values::<f32>(job.counted())?
            .into_iter()
            .map(|x| x as f32)
            .collect();
        let mut groups: Vec<Vec<f32>> = Vec::new();
        match job.groups() {
            Groups::Lanes(lanes) => {
                let array = Array3::from_shape_vec(lanes.shape, values).unwrap();
                groups.extend(array.lanes(Axis(1)).into_iter().map(|lane| lane.to_vec()));
            }
            Groups::Labels(labels) => {
                let (frame_len, labels) = (labels.ids().len(), labels.sorted()?);
                let (positions, starts) = (
                    items::<u32>(labels.positions)?,
                    items::<u32>(labels.starts)?,
                );
                for frame in values.chunks(frame_len) {
                    let members = starts
                        .windows(2)
                        .map(|ends| &positions[ends[0] as usize..ends[1] as usize]);
                    groups.extend(
                        members
                            .map(|members| members.iter().map(|&at| frame[at as usize]).collect()),
                    );
                }
            }
        }
        groups.iter_mut().for_each(change);
        for (statistic, output) in job.outputs() {
            with_element!(output.element(), T in [U64, F32, F64] => {
                for (to, group) in output.host::<T>()?.iter_mut().zip(&groups) {
                    *to = T::from_number(figure(statistic, group)?);
                }
            }, else unreachable!());
        }
        Ok(())
    })
}

fn figure(statistic: Statistic, group: &[f32]) -> Result<Number> {
    let found = right().statistic_axes_any(
        statistic,
        group.source().into(),
        &0.into(),
        &Default::default(),
        None,
    )?;
    Ok(with_array!(found.unwrap().into_array()?, array => array.into_iter().next().unwrap().into()))
}

#[test]
fn a_lane_added_from_its_end() {
    changed_groups(|lane| lane.reverse()).caught_by("reduce/stats_axes/f32/distributions");
}

#[test]
fn the_members_of_a_label_added_in_any_order() {
    changed_groups(|members| members.sort_by(f32::total_cmp))
        .caught_by("reduce/stats_by_label/f32/distributions");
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
