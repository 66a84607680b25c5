//! Reads groups of elements, whether lanes or labels, as strips: rows with a column for each group.
//!
//! A kernel then has one loop, along a row, whatever the groups are.
//!
//! ```text
//! lanes of a wide matrix      short lanes, small groups       one large group
//! (read in place)             (copied side by side)           (in place, or gathered)
//!
//! . . a b c d . .             a b c d                         a
//! . . a b c d . .             a b c d                         a    a narrow strip is read
//! . . a b c d . .             a - c -   - is masked out       a    several rows at a time
//! ```

mod copy;
mod rows;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use isokern_core::reduce::{CHAINS, Counted, Groups, Sequence};
use isokern_core::{Result, Threads, with_element};
use isokern_host::stream::{LINE, PAGE};

use super::sample::Positions;
use super::tiles::{MAX_TASKS, TILE_BYTES};
use crate::Cpu;
use copy::{gather, interleave, mark_members};
pub(super) use rows::{PIECE, Rows};

/// The most groups in a strip: a row is long enough to read at speed, and its sums stay in L1.
pub(super) const MAX_WIDTH: usize = 512;

/// Lanes that have at most this many neighbours are too narrow for a vector loop by themselves.
pub(super) const NARROW: usize = 16;

/// A group of at most this many elements costs less to copy beside others than to start alone.
const SHORT: usize = 96;

/// A strip with more than this share of the elements, or than one thread's if that is less, would keep
/// the other threads waiting.
const LARGE_SHARE: usize = 8;

/// What is prefetched from all the rows of short lanes together. Prefetches that are further ahead get dropped.
const NEAR_BYTES: usize = 8 << 10;

/// Neighbouring groups, of which the longest has `len` elements.
#[derive(Clone, Copy)]
pub(super) struct Strip {
    pub(super) first: usize,
    pub(super) width: usize,
    pub(super) len: usize,
}

/// A thread's room for the rows that must be copied.
#[derive(Default)]
pub(super) struct RowBuffers {
    items: Vec<u64>,
    flags: Vec<u64>,
    /// Holds a strided array's lanes before they are put side by side.
    packed: Vec<u64>,
}

/// A part of an output, with the bytes that each group takes in it.
pub(super) type Results<'o> = (&'o mut [u8], usize);

/// Computes a strip's part of each output, with some threads.
type Work<'w, S> = dyn Fn(&mut S, &Threads, Strip, &mut [Results<'_>]) -> Result<()> + Sync + 'w;

/// The groups of a job.
#[derive(Clone, Copy)]
pub(super) struct Strips<'a> {
    pub(super) counted: Counted<'a>,
    layout: GroupLayout<'a>,
    max_width: usize,
    /// Whether the work on one strip can use several threads.
    shares_strips: bool,
}

/// Where each group's elements lie.
#[derive(Clone, Copy)]
enum GroupLayout<'a> {
    Lanes {
        len: usize,
        inner: usize,
    },
    Labels {
        frame_len: usize,
        positions: &'a [u32],
        starts: &'a [u32],
    },
}

impl<'a> Strips<'a> {
    pub(super) fn new(counted: Counted<'a>, groups: Groups<'a>, max_width: usize) -> Result<Self> {
        const HOST: &str = "a host backend's labels are packed";
        let layout = match groups {
            Groups::Lanes(lanes) => GroupLayout::Lanes {
                len: lanes.shape[1],
                inner: lanes.shape[2],
            },
            Groups::Labels(labels) => {
                let sorted = labels.sorted()?;
                GroupLayout::Labels {
                    frame_len: labels.ids().len(),
                    positions: cast_slice(sorted.positions.as_slice().expect(HOST)),
                    starts: cast_slice(sorted.starts.as_slice().expect(HOST)),
                }
            }
        };
        Ok(Self {
            counted,
            layout,
            max_width,
            shares_strips: true,
        })
    }

    /// For work that one thread does on a strip, however large that is.
    pub(super) fn unshared(self) -> Self {
        Self {
            shares_strips: false,
            ..self
        }
    }

    /// Whether reading a strip copies it.
    pub(super) fn is_copied(&self, strip: Strip) -> bool {
        match self.layout {
            GroupLayout::Lanes { inner, .. } => {
                strip.width > inner || !self.counted.input.is_packed()
            }
            GroupLayout::Labels { .. } => true,
        }
    }

    /// Runs `work` on every strip. Threads take a run of strips each, but share a large strip.
    pub(super) fn for_each<S: Default>(
        &self,
        cpu: &Cpu,
        mut outputs: Vec<Results<'_>>,
        work: &Work<'_, S>,
    ) -> Result<()> {
        let input = self.counted.input;
        let groups = outputs[0].0.len() / outputs[0].1;
        let task_len = (TILE_BYTES / input.item_size()).max(input.len() / MAX_TASKS);
        let large = (2 * task_len).max(input.len() / LARGE_SHARE.max(cpu.threads.count()));
        let run = |state: &mut S, threads: &Threads, range: Range<usize>, mut outputs: Vec<_>| {
            let mut first = range.start;
            while first < range.end {
                let strip = self.strip_at(first);
                work(
                    state,
                    threads,
                    strip,
                    &mut split_off(&mut outputs, strip.width),
                )?;
                first += strip.width;
            }
            Ok(())
        };

        let mut tasks = Vec::new();
        let (mut start, mut end, mut elements) = (0, 0, 0);
        while end < groups {
            let strip = self.strip_at(end);
            let is_large = self.shares_strips && strip.len * strip.width > large;
            if !is_large {
                end += strip.width;
                elements += strip.len.max(1) * strip.width;
            }
            if start < end && (is_large || elements >= task_len || end == groups) {
                tasks.push((start..end, split_off(&mut outputs, end - start)));
                (start, elements) = (end, 0);
            }
            if is_large {
                end += strip.width;
                let outputs = split_off(&mut outputs, strip.width);
                run(&mut S::default(), &cpu.threads, start..end, outputs)?;
                start = end;
            }
        }
        cpu.threads.try_for_each_with(
            tasks.into_iter(),
            || Ok(S::default()),
            |state, (range, outputs)| run(state, Threads::CALLER, range, outputs),
        )
    }

    /// The strip that starts with a group.
    pub(super) fn strip_at(&self, first: usize) -> Strip {
        let (width, len) = match self.layout {
            GroupLayout::Lanes { len, inner } if inner <= NARROW && len <= SHORT => {
                let left = self.counted.input.len() / len - first;
                (left.min(self.max_width / inner * inner), len)
            }
            GroupLayout::Lanes { len, inner } => (self.max_width.min(inner - first % inner), len),
            GroupLayout::Labels { starts, .. } => {
                let groups = starts[first % (starts.len() - 1)..].windows(2);
                let mut lens = groups.map(|ends| (ends[1] - ends[0]) as usize);
                match lens.next().expect("the group exists") {
                    len if len > SHORT => (1, len),
                    len => (lens
                        .take(self.max_width - 1)
                        .take_while(|&len| len <= SHORT))
                    .fold((1, len), |(width, most), len| (width + 1, most.max(len))),
                }
            }
        };
        Strip { first, width, len }
    }

    /// The positions of a strip's first group, if that is a lane.
    pub(super) fn positions(&self, strip: Strip) -> Option<Positions> {
        let GroupLayout::Lanes { len, inner } = self.layout else {
            return None;
        };
        Some(Positions {
            start: lane_start(strip.first, len, inner),
            len,
            step: inner,
        })
    }

    /// Some rows of a strip. If they must be `dense`, no gaps lie between them.
    pub(super) fn read<'s>(
        &'s self,
        strip: Strip,
        rows: Range<usize>,
        dense: bool,
        copies: &'s mut RowBuffers,
    ) -> Rows<'s> {
        let Counted { input, include, .. } = self.counted;
        let request = Request { strip, rows, dense };
        let packed = &mut copies.packed;
        let (items, pitch) = self.read_from(Some(input), &request, &mut copies.items, packed);
        let is_ragged = matches!(self.layout, GroupLayout::Labels { .. }) && strip.width > 1;
        let flags = (include.is_some() || is_ragged)
            .then(|| self.read_from(include, &request, &mut copies.flags, packed));
        Rows {
            items,
            flags: flags.map(|flags| flags.0),
            pitches: [pitch, flags.map_or(pitch, |flags| flags.1)],
            item_size: input.item_size(),
            ahead: match strip.width {
                _ if self.is_copied(strip) => 0,
                width if width == pitch => PAGE,
                // A short lane's next strip, or else the next row of a long one's chain.
                width if strip.len <= SHORT => width * input.item_size(),
                _ => CHAINS * pitch * input.item_size(),
            },
            near: match strip.len {
                len if len > SHORT || strip.width == pitch || self.is_copied(strip) => 0,
                len => (NEAR_BYTES / len).min(PAGE).next_multiple_of(LINE),
            },
            width: strip.width,
        }
    }

    /// The rows of the input or of a mask, and their pitch. No mask reads as ones.
    fn read_from<'s>(
        &'s self,
        from: Option<Sequence<'a>>,
        Request { strip, rows, dense }: &Request,
        copy: &'s mut Vec<u64>,
        packed: &mut Vec<u64>,
    ) -> (&'s [u8], usize) {
        let (width, size) = (strip.width, from.map_or(1, |from| from.item_size()));
        let (copied_bytes, all) = (
            rows.len() * width * size,
            from.and_then(|from| from.as_slice()),
        );
        macro_rules! by_size {
            ($function:ident($from:expr, $to:expr, $($argument:expr),*)) => {{
                let element = from.map_or(isokern_core::ElementType::U8, |from| from.element());
                with_element!(element.unsigned(), U in [U8, U16, U32, U64] => {
                    $function::<U>(cast_slice($from), cast_slice_mut($to), $($argument),*)
                }, else unreachable!())
            }};
        }
        match (self.layout, from) {
            (GroupLayout::Lanes { len, inner }, Some(from)) => {
                let start = lane_start(strip.first, len, inner) + rows.start * inner;
                let spanned = (rows.len() - 1) * inner + width;
                if let Some(all) = all.filter(|_| width == inner || (width < inner && !dense)) {
                    return (&all[start * size..][..spanned * size], inner);
                }
                let to = sized(copy, copied_bytes);
                match all {
                    _ if width == inner => from.copy_to(start, to),
                    Some(all) => by_size!(interleave(&all[start * size..], to, width, len, inner)),
                    None if width > inner => {
                        let matrices = sized(packed, copied_bytes);
                        from.copy_to(start, matrices);
                        by_size!(interleave(matrices, to, width, len, inner));
                    }
                    None if inner <= NARROW => {
                        let matrix = sized(packed, spanned * size);
                        from.copy_to(start, matrix);
                        by_size!(interleave(matrix, to, width, len, inner));
                    }
                    None => (to.chunks_mut(width * size).enumerate())
                        .for_each(|(row, to)| from.copy_to(start + row * inner, to)),
                }
                (to, width)
            }
            (GroupLayout::Lanes { .. }, None) => unreachable!("lanes are all of one length"),
            (
                GroupLayout::Labels {
                    frame_len,
                    positions,
                    starts,
                },
                _,
            ) => {
                let labels = starts.len() - 1;
                let starts = &starts[strip.first % labels..][..width + 1];
                let to = sized(copy, copied_bytes);
                match all {
                    Some(all) => {
                        let frame = &all[strip.first / labels * frame_len * size..];
                        by_size!(gather(frame, to, positions, starts, rows.start));
                    }
                    None => mark_members(to, starts),
                }
                (to, width)
            }
        }
    }
}

/// The position of a lane's first element, in matrices of `len` rows and `inner` columns.
fn lane_start(lane: usize, len: usize, inner: usize) -> usize {
    lane / inner * len * inner + lane % inner
}

struct Request {
    strip: Strip,
    rows: Range<usize>,
    dense: bool,
}

/// Takes the results of the first `groups` from each output.
pub(super) fn split_off<'o>(outputs: &mut [Results<'o>], groups: usize) -> Vec<Results<'o>> {
    let take = |(bytes, size): &mut Results<'o>| {
        let part = bytes.split_off_mut(..groups * *size);
        (part.expect("each group has a result"), *size)
    };
    outputs.iter_mut().map(take).collect()
}

fn sized(words: &mut Vec<u64>, bytes: usize) -> &mut [u8] {
    words.resize(words.len().max(bytes.div_ceil(size_of::<u64>())), 0);
    &mut cast_slice_mut(words)[..bytes]
}
