//! Labels, sorted once so that each group's members can be read like a lane.
//!
//! The sort is a counting sort. Each task counts the labels in its part of the frame, and then writes
//! its positions to its own share of each label's run, so positions rise within a label.

use std::mem::take;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytemuck::cast_slice;
use isokern_host::{lock, zeroed_on};

use super::{MAX_GROUP_LEN, SortedLabels};
use crate::error::ensure;
use crate::reduce::filter::check_numbers;
use crate::reduce::{Number, Numeric, Sequence};
use crate::{AnyBuffer, AnySource, AsInput, Device, Result, Threads, with_element, zeroed};

/// The most groups that labels may name.
pub const MAX_LABELS: usize = 1 << 24;

/// How many labels are read at a time.
const RUN: usize = 1 << 14;

/// The fewest labels that a task reads for each group, which keeps its tables smaller than its part.
const LABELS_PER_GROUP: usize = 8;

/// An array of labels, checked and laid out for [`Device::stats_by_label`].
///
/// It takes four bytes for each labelled element. It serves any device, and the last GPU that
/// used it keeps a copy.
pub struct Labels {
    shape: Vec<usize>,
    longest: usize,
    /// The positions and the starts of [`SortedLabels`].
    on_host: [Vec<u32>; 2],
    uploaded: Mutex<Option<Arc<[AnyBuffer; 2]>>>,
}

impl std::fmt::Debug for Labels {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "Labels{:?} of {} groups",
            self.shape,
            self.groups()
        )
    }
}

impl Labels {
    /// The shape of the array of labels.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of groups: one more than the greatest label, or 0 if all are negative.
    pub fn groups(&self) -> usize {
        self.on_host[1].len() - 1
    }

    /// Gives `run` the labels in the kind of memory that a device's backend reads.
    pub(super) fn with_sorted<R>(
        &self,
        device: &Device,
        run: impl FnOnce(SortedLabels<'_>) -> Result<R>,
    ) -> Result<R> {
        let uploaded = (!device.is_host())
            .then(|| self.uploaded_to(device))
            .transpose()?;
        let [positions, starts] = match &uploaded {
            Some(buffers) => buffers.each_ref().map(AnySource::from),
            None => self.on_host.each_ref().map(|words| words.source().into()),
        };
        run(SortedLabels {
            frame_len: self.shape.iter().product(),
            longest: self.longest,
            positions: device.sequence(&positions)?,
            starts: device.sequence(&starts)?,
        })
    }

    fn uploaded_to(&self, device: &Device) -> Result<Arc<[AnyBuffer; 2]>> {
        let kept = lock(&self.uploaded).clone();
        if let Some(buffers) = kept.filter(|buffers| device.check_owns_any(&buffers[0]).is_ok()) {
            return Ok(buffers);
        }
        let [positions, starts] = self
            .on_host
            .each_ref()
            .map(|words| device.upload_any(words.source().into()));
        let buffers = Arc::new([positions?, starts?]);
        *lock(&self.uploaded) = Some(Arc::clone(&buffers));
        Ok(buffers)
    }
}

impl Device {
    /// Prepares an array of integers that name each element's group. A negative one names none.
    pub fn labels(&self, labels: &(impl AsInput<Item: Numeric> + ?Sized)) -> Result<Labels> {
        self.labels_any(labels.source().into())
    }

    /// [`labels`](Self::labels), for a type that is known only at run time.
    pub fn labels_any(&self, labels: AnySource<'_>) -> Result<Labels> {
        let (element, len) = (labels.element(), labels.len());
        check_numbers(&labels)?;
        ensure!(!element.is_float(), "labels are integers, not {element}");
        ensure!(
            len <= MAX_GROUP_LEN,
            "an array of labels has at most {MAX_GROUP_LEN} elements, not {len}"
        );
        let groups = match self.min_max_any(labels.clone())?.map(|extrema| extrema.max) {
            Some(Number::Integer(greatest)) => (greatest + 1).max(0),
            _ => 0,
        };
        ensure!(
            groups <= MAX_LABELS as i128,
            "the label {} is past the limit of {}",
            groups - 1,
            MAX_LABELS - 1
        );
        self.read_on_host(labels, |view| {
            let (shape, view) = (view.shape().to_vec(), view.into());
            let on_host = self.sort_labels(self.sequence(&view)?, groups as usize)?;
            let longest = on_host[1]
                .windows(2)
                .map(|ends| ends[1] - ends[0])
                .fold(0, u32::max) as usize;
            Ok(Labels {
                shape,
                longest,
                on_host,
                uploaded: Mutex::default(),
            })
        })
    }

    fn sort_labels(&self, labels: Sequence<'_>, groups: usize) -> Result<[Vec<u32>; 2]> {
        let (threads, len) = (self.threads(), labels.len());
        let most_tasks = len / (LABELS_PER_GROUP * groups).max(4 * RUN);
        let tasks = if most_tasks > 1 {
            most_tasks.min(threads.count())
        } else {
            1
        };
        let part = |task: usize| task * len / tasks..(task + 1) * len / tasks;
        let counts = threads.map(0..tasks, |task| {
            let mut counts = zeroed::<u32>(groups + 1)?;
            for_each_run(labels, part(task), groups, &mut |_, run| {
                run.iter().for_each(|&label| counts[label as usize] += 1);
            })?;
            Ok(counts)
        });
        let counts = counts.into_iter().collect::<Result<Vec<_>>>()?;

        let words = |len| zeroed_on::<u32>(threads, len);
        let members = len
            - counts
                .iter()
                .map(|counts| counts[groups] as usize)
                .sum::<usize>();
        let (mut positions, mut starts) = (words(members)?, words(groups + 1)?);
        let mut free = &mut positions[..];
        let mut shares: Vec<_> = (0..tasks).map(|_| Vec::with_capacity(groups)).collect();
        for (label, start) in starts.iter_mut().enumerate() {
            *start = (members - free.len()) as u32;
            for (shares, counts) in shares.iter_mut().zip(&counts).filter(|_| label < groups) {
                let share;
                (share, free) = take(&mut free).split_at_mut(counts[label] as usize);
                shares.push(share.iter_mut());
            }
        }
        threads.try_for_each(shares.into_iter().enumerate(), |(task, mut shares)| {
            for_each_run(labels, part(task), groups, &mut |first, run| {
                for (position, &label) in (first as u32..).zip(run) {
                    if let Some(slot) = shares.get_mut(label as usize).and_then(Iterator::next) {
                        *slot = position;
                    }
                }
            })
        })?;
        Ok([positions, starts])
    }
}

/// Visits the labels in `range`, a run at a time with its position. A negative one becomes `groups`.
fn for_each_run(
    labels: Sequence<'_>,
    range: Range<usize>,
    groups: usize,
    visit: &mut dyn FnMut(usize, &[u32]),
) -> Result<()> {
    let mut run = Vec::new();
    for first in range.clone().step_by(RUN) {
        let bytes = labels.read_bytes(Threads::CALLER, first..range.end.min(first + RUN))?;
        run.clear();
        with_element!(labels.element(), T in integers => {
            let narrow = |&label: &T| u32::try_from(i128::from(label)).unwrap_or(u32::MAX).min(groups as u32);
            run.extend(cast_slice::<u8, T>(&bytes).iter().map(narrow));
        }, else unreachable!("labels are integers"));
        visit(first, &run);
    }
    Ok(())
}
