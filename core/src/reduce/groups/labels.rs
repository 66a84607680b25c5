//! Labels, and their layout in which each group's members can be read like a lane.
//!
//! That takes a counting sort, which is done once, when a backend first asks for it. Each task counts
//! the labels in its part of the frame, and then writes its positions to its own share of each
//! label's run, so positions rise within a label.

use std::fmt;
use std::mem::take;
use std::sync::{Arc, Mutex, OnceLock};

use bytemuck::cast_slice;
use isokern_host::{lock, zeroed_on};

use crate::error::ensure;
use crate::reduce::filter::check_numbers;
use crate::reduce::{Number, Numeric, Sequence};
use crate::{
    AnyBuffer, AnySource, AsInput, Device, ElementType, Result, Threads, with_element, zeroed,
};

/// The most groups that labels may name.
pub const MAX_LABELS: usize = 1 << 24;

/// The most elements in a group whose statistics are found, so that 64 bits hold their sum.
pub const MAX_GROUP_LEN: usize = 1 << 31;

/// The fewest labels in a task: enough to outweigh handing it to a thread.
const TASK: usize = 1 << 16;

/// The fewest labels that a task sorts for each group, which keeps its tables smaller than its part.
const LABELS_PER_GROUP: usize = 8;

/// An array of labels, checked and laid out for [`Device::stats_by_label`].
///
/// It takes up to eight bytes for each element. It serves any device, and the last GPU that used it
/// keeps a copy.
pub struct Labels {
    groups: usize,
    /// A `u32` for each element, in host memory.
    ids: AnyBuffer,
    sorted: OnceLock<Sorted>,
    uploaded: Mutex<Option<Arc<[AnyBuffer; 2]>>>,
}

/// What [`SortedLabels`] borrows.
struct Sorted {
    longest: usize,
    positions: Vec<u32>,
    starts: Vec<u32>,
}

/// The labels of every frame of a job's batch. The frames are packed.
///
/// Label `l` of frame `f` is group `f × groups + l`.
#[derive(Clone, Copy, Debug)]
pub struct Labelled<'a> {
    labels: &'a Labels,
    threads: &'a Threads,
    uploaded: Option<&'a [AnyBuffer; 2]>,
}

/// The members of each label, in the backend's kind of memory.
///
/// Label `l` has the positions `positions[k]` of a frame, for each `k` from `starts[l]` to before
/// `starts[l + 1]`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SortedLabels<'a> {
    /// The most members of any label.
    pub longest: usize,
    /// `u32` positions, which rise within each label.
    pub positions: Sequence<'a>,
    /// A `u32` for each label, and one more.
    pub starts: Sequence<'a>,
}

impl<'a> Labelled<'a> {
    /// The number of labels, which is not zero.
    pub fn groups(&self) -> usize {
        self.labels.groups
    }

    /// The label of each element of a frame, in host memory. One that has none has the number of
    /// labels instead.
    pub fn ids(&self) -> &'a [u32] {
        self.labels.ids()
    }

    /// The members of each label. On the host, the first call on some [`Labels`] sorts them.
    pub fn sorted(&self) -> Result<SortedLabels<'a>> {
        let sorted = self.labels.sorted(self.threads)?;
        let [positions, starts] = match self.uploaded {
            Some(buffers) => buffers.each_ref().map(Sequence::from_buffer),
            None => [&sorted.positions, &sorted.starts].map(|words| Sequence::from_slice(words)),
        };
        Ok(SortedLabels {
            longest: sorted.longest,
            positions,
            starts,
        })
    }
}

impl Labels {
    /// The shape of the array of labels.
    pub fn shape(&self) -> &[usize] {
        self.ids.shape()
    }

    /// The number of groups: one more than the greatest label, or 0 if all are negative.
    pub fn groups(&self) -> usize {
        self.groups
    }

    fn ids(&self) -> &[u32] {
        cast_slice(self.ids.host_bytes().expect(ON_HOST))
    }

    /// Gives `run` the labels as a job on a device's backend has them.
    pub(super) fn lend<R>(
        &self,
        device: &Device,
        run: impl FnOnce(Labelled<'_>) -> Result<R>,
    ) -> Result<R> {
        let uploaded = (!device.is_host())
            .then(|| self.uploaded_to(device))
            .transpose()?;
        run(Labelled {
            labels: self,
            threads: device.threads(),
            uploaded: uploaded.as_deref(),
        })
    }

    fn uploaded_to(&self, device: &Device) -> Result<Arc<[AnyBuffer; 2]>> {
        let kept = lock(&self.uploaded).clone();
        if let Some(buffers) = kept.filter(|buffers| device.check_owns(&buffers[0]).is_ok()) {
            return Ok(buffers);
        }
        let Sorted {
            positions, starts, ..
        } = self.sorted(device.threads())?;
        let buffers = Arc::new([
            device.upload(positions)?.into(),
            device.upload(starts)?.into(),
        ]);
        *lock(&self.uploaded) = Some(Arc::clone(&buffers));
        Ok(buffers)
    }

    fn sorted(&self, threads: &Threads) -> Result<&Sorted> {
        if let Some(sorted) = self.sorted.get() {
            return Ok(sorted);
        }
        let sorted = sort(threads, self.ids(), self.groups)?;
        Ok(self.sorted.get_or_init(|| sorted))
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Labels{:?} of {} groups",
            self.shape(),
            self.groups
        )
    }
}

const ON_HOST: &str = "the buffer was made on the host";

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
        let greatest = match self.min_max_any(labels.clone())?.map(|extrema| extrema.max) {
            Some(Number::Integer(greatest)) => greatest.max(-1),
            _ => -1,
        };
        ensure!(
            greatest < MAX_LABELS as i128,
            "the label {greatest} is past the limit of {}",
            MAX_LABELS - 1
        );
        let groups = (greatest + 1) as u32;
        let mut ids =
            AnyBuffer::on_host(self, (ElementType::U32, size_of::<u32>()), labels.shape())?;
        let all: &mut [u32] = bytemuck::cast_slice_mut(ids.host_bytes_mut().expect(ON_HOST));
        self.read_on_host(labels, |view| {
            let view = view.into();
            let labels = self.sequence(&view)?;
            self.threads().try_for_each(all.chunks_mut(TASK).enumerate(), |(task, ids)| {
                let bytes = labels.read_bytes(Threads::CALLER, task * TASK..task * TASK + ids.len())?;
                with_element!(element, T in integers => narrow::<T>(cast_slice(&bytes), groups, ids), else {});
                Ok(())
            })
        })?;
        Ok(Labels {
            groups: groups as usize,
            ids,
            sorted: OnceLock::new(),
            uploaded: Mutex::default(),
        })
    }
}

#[isokern_host::multiversioned]
fn narrow<T: Copy + TryInto<u32>>(labels: &[T], groups: u32, ids: &mut [u32]) {
    for (id, &label) in ids.iter_mut().zip(labels) {
        *id = label.try_into().unwrap_or(groups).min(groups);
    }
}

fn sort(threads: &Threads, ids: &[u32], groups: usize) -> Result<Sorted> {
    let most_tasks = ids.len() / (LABELS_PER_GROUP * groups).max(TASK);
    let part_len = ids.len().div_ceil(if most_tasks > 1 {
        most_tasks.min(threads.count())
    } else {
        1
    });
    let counts = threads.map(ids.chunks(part_len), |part| {
        let mut counts = zeroed::<u32>(groups + 1)?;
        part.iter().for_each(|&id| counts[id as usize] += 1);
        Ok(counts)
    });
    let counts = counts.into_iter().collect::<Result<Vec<_>>>()?;

    let members = ids.len()
        - counts
            .iter()
            .map(|counts| counts[groups] as usize)
            .sum::<usize>();
    let (mut positions, mut starts) = (zeroed_on(threads, members)?, zeroed(groups + 1)?);
    let mut free = &mut positions[..];
    let mut shares: Vec<_> = counts.iter().map(|_| Vec::with_capacity(groups)).collect();
    for label in 0..groups {
        for (shares, counts) in shares.iter_mut().zip(&counts) {
            let share;
            (share, free) = take(&mut free).split_at_mut(counts[label] as usize);
            shares.push(share.iter_mut());
        }
        starts[label + 1] = (members - free.len()) as u32;
    }
    threads.for_each(
        ids.chunks(part_len).zip(shares).enumerate(),
        |(task, (part, mut shares))| {
            for (position, &id) in ((task * part_len) as u32..).zip(part) {
                if let Some(slot) = shares.get_mut(id as usize).and_then(Iterator::next) {
                    *slot = position;
                }
            }
        },
    );
    let longest = starts
        .windows(2)
        .map(|ends| ends[1] - ends[0])
        .fold(0, u32::max) as usize;
    Ok(Sorted {
        longest,
        positions,
        starts,
    })
}
