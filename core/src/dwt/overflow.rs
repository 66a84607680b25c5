//! Finds out whether an integer transform overflowed.
//!
//! Testing every step would double its cost. Instead a backend only watches that the samples which it
//! reads leave [`Headroom`] for the steps. They nearly always do, and if not, the steps are repeated
//! here with checked arithmetic. So the error comes when a value wraps, on every backend.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ndarray::{ArrayViewMutD, Axis, Slice, Zip};

use super::frames::Frames;
use super::layout::{Extent, Parity};
use super::step::{IntegerUpdate, Step};
use crate::{AnyBuffer, AnySource, Conversion, Device, ElementType, Result};

/// How large the samples that a [`Sweep`](super::Sweep) reads may be for none of its steps to overflow.
///
/// A backend may ignore it. `Device` then searches for an overflow itself, on the host.
#[derive(Debug)]
pub struct Headroom {
    limit: i32,
    is_kept: AtomicBool,
}

impl Headroom {
    /// That of a sweep, which lifts along two axes.
    pub(super) fn new(steps: &[Step<IntegerUpdate>], element: ElementType) -> Self {
        let (mut safe, mut unsafe_from) = (-1, largest(element) + 1);
        while safe + 1 < unsafe_from {
            match (safe + unsafe_from) / 2 {
                middle if cannot_overflow(steps, 2, middle, element) => safe = middle,
                middle => unsafe_from = middle,
            }
        }
        Self {
            limit: safe as i32,
            is_kept: AtomicBool::new(false),
        }
    }

    /// The largest safe magnitude. It is −1 if not even zeros are safe.
    pub fn limit(&self) -> i32 {
        self.limit
    }

    /// Says whether every sample that the job's sweeps read is within the limit. The last call counts.
    pub fn report(&self, is_kept: bool) {
        self.is_kept.store(is_kept, Relaxed);
    }

    pub(super) fn is_kept(&self) -> bool {
        self.is_kept.load(Relaxed) && self.limit >= 0
    }
}

/// The largest coefficient.
fn largest(element: ElementType) -> i64 {
    (1 << (8 * element.size() - 1)) - 1
}

/// Whether no samples of up to some `magnitude` overflow when they are lifted `times` times.
pub(super) fn cannot_overflow(
    steps: &[Step<IntegerUpdate>],
    times: usize,
    mut magnitude: i64,
    element: ElementType,
) -> bool {
    (0..times).all(|_| {
        let mut halves = [magnitude; 2];
        let fits = magnitude <= largest(element)
            && steps.iter().all(|&Step { target, update }| {
                let weight = i64::from(update.left).abs() + i64::from(update.right).abs();
                let sum = weight * halves[!target as usize] + i64::from(update.offset).abs();
                halves[target as usize] -= -sum >> update.shift;
                sum <= i32::MAX.into() && halves[target as usize] <= largest(element)
            });
        // A lone sample is doubled.
        magnitude = halves[0].max(halves[1]).max(2 * magnitude);
        fits && magnitude <= largest(element)
    })
}

/// Whether some level doubles a lone sample at an odd coordinate. The inverse halves it, so it neither
/// undoes a wrap there nor keeps the last bit of a shrunk coefficient.
pub(super) fn doubles_a_sample(frames: &Frames, levels: usize) -> bool {
    let is_doubled = |extent: &Extent| extent.len == 1 && extent.parity(0) == Parity::Odd;
    (0..levels).any(|level| frames.after(level).extents.iter().any(is_doubled))
}

/// At most how far the steps of a sweep move a value if each sample that they read changes by 1.
pub(super) fn drift(steps: &[Step<IntegerUpdate>], element: ElementType) -> i64 {
    2 * largest(element) / i64::from(Headroom::new(steps, element).limit.max(1))
}

/// The first level at which the forward transform of some `frames` of an image overflows `element`, or
/// comes within a `margin` of that.
pub(super) fn first_overflow(
    device: &Device,
    image: AnySource<'_>,
    frames: &Frames,
    levels: usize,
    steps: &[Step<IntegerUpdate>],
    element: ElementType,
    margin: i64,
) -> Result<Option<usize>> {
    let image = device.convert(image, ElementType::I32, Conversion::Exact)?;
    let mut copy = AnyBuffer::on_host(device, (ElementType::I32, 4), image.source().shape())?;
    device.read_on_host(image.source(), |image| copy.write(&image))?;
    let mut samples = (copy.view_mut().expect("it is on the host")).into_typed::<i32>()?;
    let magnitude = samples.fold(0, |most, sample| sample.unsigned_abs().max(most));
    if cannot_overflow(
        steps,
        levels * frames.axes.len().max(2),
        magnitude.into(),
        element,
    ) {
        return Ok(None);
    }
    let mut axes = frames.axes.clone();
    axes.sort_unstable();
    // A single row has no axis for y, but is still doubled at an odd one.
    let mut roles: Vec<_> = axes.iter().map(|&axis| (axis, frames.role(axis))).collect();
    if let [_] = axes[..] {
        roles.insert(0, (samples.ndim(), 1));
        samples.insert_axis_inplace(Axis(samples.ndim()));
    }
    for level in 0..levels {
        let extents = frames.after(level).extents;
        for &(axis, role) in &roles {
            if !lift(
                samples.view_mut(),
                Axis(axis),
                extents[role],
                steps,
                element,
                margin,
            ) {
                return Ok(Some(level + 1));
            }
        }
        for &(axis, role) in &roles {
            let first_low = (extents[role].parity(0) as usize).min(extents[role].len);
            samples.slice_axis_inplace(Axis(axis), Slice::from(first_low..).step_by(2));
        }
    }
    Ok(None)
}

/// Lifts every line along an axis, leaving its bands interleaved. Tells whether every value fits.
fn lift(
    mut samples: ArrayViewMutD<'_, i32>,
    axis: Axis,
    extent: Extent,
    steps: &[Step<IntegerUpdate>],
    element: ElementType,
    margin: i64,
) -> bool {
    let (samples, len) = (samples.cell_view(), extent.len);
    let [range, sums] =
        [largest(element), i32::MAX.into()].map(|most| margin - most - 1..=most - margin);
    if len < 2 {
        let gain = if extent.parity(0) == Parity::Odd {
            2
        } else {
            1
        };
        return samples.iter().all(|x| {
            let scaled = i64::from(x.get()) * gain;
            x.set(scaled as i32);
            range.contains(&scaled)
        });
    }
    steps.iter().all(|&Step { target, update }| {
        // Updates `count` samples, given where the first and its two neighbours are.
        let run = |starts: [usize; 3], count: usize| {
            let every_second = |start| Slice::from(start..len.min(start + 2 * count)).step_by(2);
            let [x, l, r] = starts.map(|start| samples.slice_axis(axis, every_second(start)));
            Zip::from(x).and(l).and(r).all(|x, l, r| {
                let product = |weight: i32, sample: i32| i64::from(weight) * i64::from(sample);
                let sum = product(update.left, l.get())
                    .saturating_add(product(update.right, r.get()))
                    .saturating_add(update.offset.into());
                let lifted = i64::from(x.get()) + product(update.sign, sum as i32 >> update.shift);
                x.set(lifted as i32);
                sums.contains(&sum) && range.contains(&lifted)
            })
        };
        let is_changed = |index: usize| usize::from(extent.parity(index) == target);
        let inner = 1 + is_changed(0);
        run([0, 1, 1], is_changed(0))
            && run([inner, inner - 1, len.min(inner + 1)], (len - inner) / 2)
            && run([len - 1, len - 2, len - 2], is_changed(len - 1))
    })
}
