//! Moves a row between an array and the rings.
//!
//! Each loop works on whole vectors, and ends with one that overlaps the one before, so that a short
//! row spends no time on a scalar tail.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use isokern_core::ElementType;
use isokern_core::dwt::Rule;
use isokern_host::multiversioned;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::sample::{LANES, Lanes, Sample, keep_iterations_apart};
use super::watch::{Watch, raise};

/// Prepares a ring's row for loading. Whatever was left in its padding would be lifted again and
/// again, and could decay to subnormal numbers, which are slow.
#[inline(always)]
pub(super) fn clear_padding<T: Sample>(row: &mut [T]) {
    if let Some(padding) = row.last_chunk_mut() {
        *padding = [T::default(); LANES];
    }
}

/// Fills the start of `to` with a function of each sample of `from` and its counterpart in `with`.
#[inline(always)]
fn map<T: Copy>(to: &mut [T], from: &[T], with: &[T], change: impl Fn(T, T) -> T) {
    #[inline(always)]
    fn each<T: Copy>(
        to: &mut Lanes<T>,
        from: &Lanes<T>,
        with: &Lanes<T>,
        change: impl Fn(T, T) -> T,
    ) {
        let (mut lanes, with) = (*from, *with);
        for lane in 0..LANES {
            lanes[lane] = change(lanes[lane], with[lane]);
        }
        *to = lanes;
        keep_iterations_apart();
    }
    let (to, with) = (&mut to[..from.len()], &with[..from.len()]);
    if from.len() < LANES {
        for ((to, &from), &with) in to.iter_mut().zip(from).zip(with) {
            *to = change(from, with);
        }
        return;
    }
    let chunks = from.as_chunks().0.iter().zip(with.as_chunks().0);
    for (to, (from, with)) in to.as_chunks_mut().0.iter_mut().zip(chunks) {
        each(to, from, with, &change);
    }
    if let (1.., Some(to), Some(from), Some(with)) = (
        from.len() % LANES,
        to.last_chunk_mut(),
        from.last_chunk(),
        with.last_chunk(),
    ) {
        each(to, from, with, &change);
    }
}

/// Copies `from` to the start of `to`, and multiplies it by a gain.
#[inline(always)]
pub(super) fn copy<T: Sample>(to: &mut [T], from: &[T], gain: f64) {
    if gain == 1.0 {
        map(to, from, from, |sample, _| sample);
    } else {
        map(to, from, from, |sample, _| sample.scale(gain));
    }
}

/// Like [`copy`], but first shrinks each sample by its own threshold.
#[multiversioned]
pub(super) fn shrink<T: Sample>(to: &mut [T], from: &[T], thresholds: &[T], rule: Rule, gain: f64) {
    let zero = T::default();
    match rule {
        Rule::Soft => map(to, from, thresholds, |x, t| {
            let below = if x > t { t } else { x };
            (x - if below < -t { -t } else { below }).scale(gain)
        }),
        Rule::Hard => map(to, from, thresholds, |x, t| {
            if (-t < x) & (x < t) { zero } else { x }.scale(gain)
        }),
        Rule::Magnitude => map(to, from, thresholds, |x, _| {
            if x < zero { -x } else { x }.scale(gain)
        }),
    }
}

/// Deals the pixels of `from` out to the starts of two halves.
#[inline(always)]
pub(super) fn split<T: Sample>(
    [first, second]: [&mut [T]; 2],
    from: &[T],
    channels: usize,
    watch: Option<&mut Watch<'_, T>>,
) {
    if T::TYPE == ElementType::F32 {
        // The compiler deals integers with half the shuffles that it takes for floats.
        let halves = [cast_slice_mut(first), cast_slice_mut(second)];
        deal::<i32>(halves, cast_slice(from), channels, None);
    } else if let Some(watch) = watch {
        let mut largest = watch.largest;
        let seen = deal([first, second], from, channels, Some(&mut largest));
        watch.largest = largest;
        watch.see(&from[seen..]);
    } else {
        deal([first, second], from, channels, None);
    }
}

/// Like [`split`], from the last pixel to the first.
#[inline(always)]
pub(super) fn split_mirrored<T: Sample>(
    [first, second]: [&mut [T]; 2],
    from: &[T],
    channels: usize,
) {
    match channels {
        1 => split_pixels::<T, true>(first, second, from, 1),
        3 => split_pixels::<T, true>(first, second, from, 3),
        _ => split_pixels::<T, true>(first, second, from, channels),
    }
}

/// Deals alternate pixels to the two halves. On the way it raises `largest` to the magnitudes of the
/// samples that pass through vectors, and returns how many those are.
#[inline(always)]
fn deal<T: Sample>(
    [first, second]: [&mut [T]; 2],
    from: &[T],
    channels: usize,
    mut largest: Option<&mut Lanes<T>>,
) -> usize {
    let each = |first: &mut Lanes<T>, second: &mut Lanes<T>, pairs: &Lanes<[T; 2]>| {
        let (pairs, mut halves) = (*pairs, [[T::default(); LANES]; 2]);
        for (lane, pair) in pairs.into_iter().enumerate() {
            [halves[0][lane], halves[1][lane]] = pair;
        }
        [*first, *second] = halves;
        keep_iterations_apart();
    };
    match channels {
        // NEON has a load that deals pairs out, which only a plain loop compiles to.
        1 if cfg!(target_arch = "aarch64") => {
            let (pairs, last) = from.as_chunks::<2>();
            first[pairs.len()..][..last.len()].copy_from_slice(last);
            for ((first, second), pair) in first.iter_mut().zip(second).zip(pairs) {
                [*first, *second] = *pair;
            }
        }
        1 if from.len() >= 2 * LANES => {
            let (pairs, last) = from.as_chunks::<2>();
            first[pairs.len()..]
                .iter_mut()
                .zip(last)
                .for_each(|(to, from)| *to = *from);
            let (first, second) = (&mut first[..pairs.len()], &mut second[..pairs.len()]);
            let halves = first
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(second.as_chunks_mut().0);
            for ((first, second), pairs) in halves.zip(pairs.as_chunks().0) {
                if let Some(largest) = &mut largest {
                    for lanes in pairs.as_flattened().as_chunks().0 {
                        raise(largest, lanes);
                    }
                }
                each(first, second, pairs);
            }
            if pairs.len() % LANES > 0
                && let (Some(first), Some(second), Some(pairs)) = (
                    first.last_chunk_mut(),
                    second.last_chunk_mut(),
                    pairs.last_chunk(),
                )
            {
                each(first, second, pairs);
            }
            return from.len() - from.len() % (2 * LANES);
        }
        1 => split_pixels::<T, false>(first, second, from, 1),
        3 => split_pixels::<T, false>(first, second, from, 3),
        4 => split_pixels::<T, false>(first, second, from, 4),
        _ => split_pixels::<T, false>(first, second, from, channels),
    }
    0
}

/// Inlined with a constant number of channels, a pixel is one or two moves.
#[inline(always)]
fn split_pixels<T: Copy, const MIRRORED: bool>(
    first: &mut [T],
    second: &mut [T],
    from: &[T],
    channels: usize,
) {
    let (forwards, backwards) = (
        from.chunks_exact(2 * channels),
        from.rchunks_exact(2 * channels),
    );
    let last = if MIRRORED {
        backwards.remainder()
    } else {
        forwards.remainder()
    };
    if !last.is_empty() {
        first[forwards.len() * channels..][..channels].copy_from_slice(&last[..channels]);
    }
    let halves = first
        .chunks_exact_mut(channels)
        .zip(second.chunks_exact_mut(channels));
    for ((first, second), (pair, mirrored)) in halves.zip(forwards.zip(backwards)) {
        let pixels = match MIRRORED {
            true => [&mirrored[channels..], &mirrored[..channels]],
            false => [&pair[..channels], &pair[channels..]],
        };
        first.copy_from_slice(pixels[0]);
        second.copy_from_slice(pixels[1]);
        keep_iterations_apart();
    }
}

/// Fills `to` with pixels from the starts of two halves in turn.
#[inline(always)]
pub(super) fn merge<T: Sample>(to: &mut [T], [first, second]: [&[T]; 2], channels: usize) {
    let each = |to: &mut Lanes<[T; 2]>, &first: &Lanes<T>, &second: &Lanes<T>| {
        let mut pairs = [[T::default(); 2]; LANES];
        for (lane, pair) in pairs.iter_mut().enumerate() {
            *pair = [first[lane], second[lane]];
        }
        *to = pairs;
        keep_iterations_apart();
    };
    match channels {
        1 if to.len() >= 2 * LANES => {
            let (pairs, last) = to.as_chunks_mut::<2>();
            last.iter_mut()
                .zip(&first[pairs.len()..])
                .for_each(|(to, from)| *to = *from);
            let (first, second) = (&first[..pairs.len()], &second[..pairs.len()]);
            let halves = first.as_chunks().0.iter().zip(second.as_chunks().0);
            for (pairs, (first, second)) in pairs.as_chunks_mut().0.iter_mut().zip(halves) {
                each(pairs, first, second);
            }
            if pairs.len() % LANES > 0
                && let (Some(pairs), Some(first), Some(second)) = (
                    pairs.last_chunk_mut(),
                    first.last_chunk(),
                    second.last_chunk(),
                )
            {
                each(pairs, first, second);
            }
        }
        1 => merge_pixels(to, first, second, 1),
        3 => merge_pixels(to, first, second, 3),
        4 => merge_pixels(to, first, second, 4),
        _ => merge_pixels(to, first, second, channels),
    }
}

#[inline(always)]
fn merge_pixels<T: Copy>(to: &mut [T], first: &[T], second: &[T], channels: usize) {
    let (pairs, last) = to.split_at_mut(to.len() / (2 * channels) * (2 * channels));
    if !last.is_empty() {
        last[..channels].copy_from_slice(&first[pairs.len() / 2..][..channels]);
    }
    let halves = first
        .chunks_exact(channels)
        .zip(second.chunks_exact(channels));
    for (pair, (first, second)) in pairs.chunks_exact_mut(2 * channels).zip(halves) {
        pair[..channels].copy_from_slice(first);
        pair[channels..].copy_from_slice(second);
        keep_iterations_apart();
    }
}

/// Some pixels of a row of `[x, channels]`, which are packed into `buffer` if they have gaps.
#[inline(always)]
pub(super) fn packed<'a, S: Copy>(
    row: ArrayView2<'a, S>,
    pixels: Range<usize>,
    buffer: &'a mut [S],
) -> &'a [S] {
    match row.to_slice() {
        Some(all) => &all[pixels.start * row.ncols()..pixels.end * row.ncols()],
        None => gather(row.slice_axis_move(Axis(0), pixels.into()), buffer),
    }
}

#[inline(never)]
fn gather<'a, S: Copy>(pixels: ArrayView2<'_, S>, buffer: &'a mut [S]) -> &'a [S] {
    let buffer = &mut buffer[..pixels.len()];
    assign(
        ArrayViewMut2::from_shape(pixels.dim(), buffer).expect("it has their length"),
        pixels,
    );
    buffer
}

/// Writes packed samples to pixels that have gaps.
#[inline(never)]
pub(super) fn scatter<T: Copy>(pixels: ArrayViewMut2<'_, T>, from: &[T]) {
    let from = ArrayView2::from_shape(pixels.dim(), from).expect("it has their length");
    assign(pixels, from);
}

/// Copies pixels, along x if there are too few channels to loop over.
fn assign<S: Copy>(mut to: ArrayViewMut2<'_, S>, mut from: ArrayView2<'_, S>) {
    if to.ncols() < LANES {
        (to, from) = (to.reversed_axes(), from.reversed_axes());
    }
    for (mut to, from) in to.rows_mut().into_iter().zip(from.rows()) {
        to.assign(&from);
    }
}
