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

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isokern_core::reduce::{CHAINS, Counted, Groups, Sequence};
use isokern_core::{Result, Threads, with_element};
use isokern_host::Cache;
use isokern_host::stream::{LINE, PAGE};

use super::tiles::{MAX_TASKS, TILE_BYTES};
use crate::Cpu;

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

/// The lanes of a [piece](Rows::pieces): a cache line of 32-bit elements. Wider ones prefetch in bursts.
pub(super) const PIECE: usize = 16;

/// The mask of a row in which everything is included.
static INCLUDED: [u8; MAX_WIDTH] = [1; MAX_WIDTH];

/// Neighbouring groups, of which the longest has `len` elements.
#[derive(Clone, Copy)]
pub(super) struct Strip {
    pub(super) first: usize,
    pub(super) width: usize,
    pub(super) len: usize,
}

/// Some rows of a strip, as bytes. The last row may be shorter than the others.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    items: &'a [u8],
    /// Absent if everything is included.
    flags: Option<&'a [u8]>,
    /// The distances between rows of items and between rows of flags.
    pitches: [usize; 2],
    item_size: usize,
    /// How many bytes past a row to prefetch into L2, or 0.
    ahead: usize,
    /// How many bytes past a [piece](Self::pieces) to prefetch into L1 instead, or 0 unless lanes are short.
    near: usize,
    pub(super) width: usize,
}

impl<'a> Rows<'a> {
    /// Each row's items and mask.
    #[inline(always)]
    pub(super) fn iter<T: Pod>(self) -> impl Iterator<Item = (&'a [T], &'a [u8])> {
        let rows = cast_slice::<u8, T>(self.items).chunks(self.pitches[0]);
        rows.enumerate().map(
            #[inline(always)]
            move |(index, row)| {
                let row = &row[..row.len().min(self.width)];
                self.prefetch_ahead_of([row]);
                let flags =
                    (self.flags).map_or(&INCLUDED[..], |all| &all[index * self.pitches[1]..]);
                (row, &flags[..row.len()])
            },
        )
    }

    #[inline(always)]
    pub(super) fn prefetch_ahead_of<T, const N: usize>(self, rows: [&[T]; N]) {
        if self.ahead == 0 {
            return;
        }
        for row in rows {
            Cache::L2.prefetch(row, self.ahead);
        }
    }

    /// The items and the mask of `N` columns from `start` on, in each row. All rows must be whole.
    ///
    /// A kernel that goes down such pieces keeps its sums in registers. It also reads the frames of a
    /// series a few cache lines at a time and side by side, which memory delivers at its full speed.
    #[inline(always)]
    pub(super) fn pieces<T: Pod, const N: usize>(
        self,
        start: usize,
    ) -> impl Iterator<Item = (&'a [T; N], Option<&'a [u8; N]>)> {
        const WHOLE: &str = "the rows have these columns";
        let rows = cast_slice::<u8, T>(self.items)[start..].chunks(self.pitches[0]);
        rows.enumerate().map(
            #[inline(always)]
            move |(index, row)| {
                let items = row.first_chunk().expect(WHOLE);
                match self.near {
                    0 => self.prefetch_ahead_of([items]),
                    near => Cache::L1.prefetch(items, near),
                }
                let flags = self
                    .flags
                    .map(|all| &all[index * self.pitches[1] + start..]);
                (items, flags.map(|flags| flags.first_chunk().expect(WHOLE)))
            },
        )
    }

    /// Where [pieces](Self::pieces) start that cover the rows. The last may overlap the one before.
    /// Returns `None` if the rows are too narrow, or the last is not whole.
    #[inline(always)]
    pub(super) fn piece_starts(self) -> Option<impl Iterator<Item = usize>> {
        let last = self.width.checked_sub(PIECE)?;
        let starts = (0..self.width.div_ceil(PIECE)).map(move |piece| last.min(piece * PIECE));
        (self.whole_len() == self.len()).then_some(starts)
    }

    /// The number of rows that have every column.
    pub(super) fn whole_len(self) -> usize {
        (self.items.len() / self.item_size + self.pitches[0] - self.width) / self.pitches[0]
    }

    /// The number of rows.
    pub(super) fn len(self) -> usize {
        (self.items.len() / self.item_size).div_ceil(self.pitches[0])
    }

    /// The next `N` rows, if they are whole and have no mask. It is for the caller to prefetch.
    #[inline(always)]
    pub(super) fn take_plain<T: Pod, const N: usize>(&mut self) -> Option<[&'a [T]; N]> {
        let (items, pitch) = (cast_slice::<u8, T>(self.items), self.pitches[0]);
        if self.flags.is_some() || items.len() < (N - 1) * pitch + self.width {
            return None;
        }
        let mut rows = [&items[..0]; N];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = &items[index * pitch..][..self.width];
        }
        self.items = self
            .items
            .get(N * pitch * size_of::<T>()..)
            .unwrap_or(&self.items[..0]);
        Some(rows)
    }

    /// Some of the rows, which are known to be in cache.
    pub(super) fn slice(self, rows: Range<usize>) -> Self {
        let from = self.every(1, rows.start);
        let bytes = ((rows.len() - 1) * self.pitches[0] + self.width) * self.item_size;
        Self {
            items: &from.items[..bytes],
            ahead: 0,
            near: 0,
            ..from
        }
    }

    /// Up to `count` rows from the start, and the rest.
    pub(super) fn split_at(self, count: usize) -> (Self, Self) {
        let bytes = (count * self.pitches[0] * self.item_size).min(self.items.len());
        let (items, rest) = self.items.split_at(bytes);
        let rest = match rest {
            [] => Self {
                items: rest,
                ..self
            },
            _ => self.every(1, count),
        };
        (Self { items, ..self }, rest)
    }

    /// Some of the columns.
    pub(super) fn columns(self, columns: Range<usize>) -> Self {
        Self {
            items: &self.items[columns.start * self.item_size..],
            flags: self.flags.map(|flags| &flags[columns.start..]),
            width: columns.len(),
            ..self
        }
    }

    /// Makes each `count` rows one, if no gaps lie between them.
    pub(super) fn joined(self, count: usize) -> Option<Self> {
        let width = self.width * count;
        (self.pitches == [self.width; 2] && width <= MAX_WIDTH).then_some(Self {
            pitches: [width; 2],
            width,
            ..self
        })
    }

    /// Row `first` and every `step`-th after it.
    pub(super) fn every(self, step: usize, first: usize) -> Self {
        Self {
            items: &self.items[first * self.pitches[0] * self.item_size..],
            flags: self.flags.map(|flags| &flags[first * self.pitches[1]..]),
            pitches: self.pitches.map(|pitch| pitch * step),
            ..self
        }
    }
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
    layout: Layout<'a>,
    max_width: usize,
    /// Whether the work on one strip can use several threads.
    shares_strips: bool,
}

#[derive(Clone, Copy)]
enum Layout<'a> {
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
            Groups::Lanes(lanes) => Layout::Lanes {
                len: lanes.shape[1],
                inner: lanes.shape[2],
            },
            Groups::Labels(labels) => {
                let sorted = labels.sorted()?;
                Layout::Labels {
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
            Layout::Lanes { inner, .. } => strip.width > inner || !self.counted.input.is_packed(),
            Layout::Labels { .. } => true,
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
            Layout::Lanes { len, inner } if inner <= NARROW && len <= SHORT => {
                let left = self.counted.input.len() / len - first;
                (left.min(self.max_width / inner * inner), len)
            }
            Layout::Lanes { len, inner } => (self.max_width.min(inner - first % inner), len),
            Layout::Labels { starts, .. } => {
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
        let is_ragged = matches!(self.layout, Layout::Labels { .. }) && strip.width > 1;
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
            (Layout::Lanes { len, inner }, Some(from)) => {
                let start = (strip.first / inner * len + rows.start) * inner + strip.first % inner;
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
            (Layout::Lanes { .. }, None) => unreachable!("lanes are all of one length"),
            (
                Layout::Labels {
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

/// Puts `width` lanes side by side, from one matrix of `len` rows and `inner` columns or several.
fn interleave<U: Pod>(from: &[U], to: &mut [U], width: usize, len: usize, inner: usize) {
    if width == 1 {
        return (to.iter_mut().zip(from.iter().step_by(inner))).for_each(|(to, item)| *to = *item);
    }
    for (row, to) in to.chunks_exact_mut(width).enumerate() {
        if width <= inner {
            to.copy_from_slice(&from[row * inner..][..width]);
            continue;
        }
        for column in 0..inner {
            let from = &from[row * inner + column..];
            for matrix in 0..width / inner {
                to[matrix * inner + column] = from[matrix * len * inner];
            }
        }
    }
}

/// Puts the groups between `starts` side by side, from row `skipped` on. Zeros fill them up.
fn gather<U: Pod>(frame: &[U], to: &mut [U], positions: &[u32], starts: &[u32], skipped: usize) {
    if let [start, _] = *starts {
        for (to, &position) in to.iter_mut().zip(&positions[start as usize + skipped..]) {
            *to = frame[position as usize];
        }
        return;
    }
    // The loops below are too short for their loads to overlap.
    for &position in &positions[starts[0] as usize..starts[starts.len() - 1] as usize] {
        Cache::L2.prefetch_line(frame.as_ptr().wrapping_add(position as usize).cast());
    }
    to.fill(U::zeroed());
    for (column, ends) in starts.windows(2).enumerate() {
        let members = &positions[ends[0] as usize..ends[1] as usize];
        for (row, &position) in members.iter().enumerate() {
            to[row * (starts.len() - 1) + column] = frame[position as usize];
        }
    }
}

/// Writes 1 where [`gather`] puts an element, and 0 elsewhere.
fn mark_members(flags: &mut [u8], starts: &[u32]) {
    for (row, flags) in (0..).zip(flags.chunks_exact_mut(starts.len() - 1)) {
        for ((flag, start), end) in flags.iter_mut().zip(starts).zip(&starts[1..]) {
            *flag = u8::from(row < end - start);
        }
    }
}
