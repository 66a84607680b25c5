//! The few rows of a tile that are in cache, and the lifting steps on them.
//!
//! There is a ring of rows for each half of y and of x. A turn loads a strip of pairs at the front.
//! Each step then works on as many, its own lag behind, and the oldest leave:
//!
//! ```text
//!   pair     even rows     odd rows       CDF 5/3, with a strip of one pair
//!   k − 2                  leaves
//!   k − 1    step 1        step 0         odd −= (even k − 1 + even k) / 2, and so on
//!   k        is loaded     is loaded
//! ```
//!
//! Short rows come in long strips, and their rings [slide](Rings::start) instead of wrapping round.
//!
//! Rows are padded to whole vectors and follow each other, so a step on several rows is one loop,
//! whether it reads down or across. Reading across, it spoils the margins and the padding, which are
//! thrown away.

use std::array::from_fn;
use std::mem::take;
use std::ops::Range;

use isokern_core::dwt::MAX_REACH;
use isokern_host::multiversioned;

use super::line::{Line, Pairs, Step, overlap};
use super::sample::{LANES, Run, Sample, scale};
use super::traffic::ReadAhead;

/// The sizes of a tile's rings.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The samples from one row to the next: those of a window, and room to mirror one more pair.
    pub(super) pitch: usize,
    /// The pairs that a turn loads.
    pub(super) strip: usize,
    pub(super) channels: usize,
    /// The rows in the rings of each half of y.
    rows: [usize; 2],
    /// The samples before and after a ring, into which a step may read across.
    guard: usize,
    x_halves: usize,
}

impl Layout {
    /// For windows of up to `width` pairs, and strips of about `strip_len` samples in all.
    pub(super) fn new<T: Sample>(
        y: &Line<'_, T>,
        x: &Line<'_, T>,
        width: usize,
        channels: usize,
        strip_len: usize,
    ) -> Self {
        let is_mirrored = !x.periodic && !x.steps.is_empty();
        let pitch = ((width + usize::from(is_mirrored)) * channels).next_multiple_of(LANES);
        let strip = (strip_len / (pitch * y.halves * x.halves)).clamp(1, y.pairs() as usize);
        let reach = if x.steps.is_empty() { 0 } else { MAX_REACH / 2 };
        Self {
            pitch,
            strip,
            channels,
            rows: [0, 1].map(|half| {
                if half < y.halves {
                    strip + y.lags[half] as usize
                } else {
                    0
                }
            }),
            guard: (reach * channels).next_multiple_of(LANES),
            x_halves: x.halves,
        }
    }

    /// The samples of all four rings.
    pub(super) fn len(&self) -> usize {
        (self.ring_len(0) + self.ring_len(1)) * self.x_halves
    }

    fn ring_len(&self, half_of_y: usize) -> usize {
        self.rows[half_of_y] * self.pitch + 2 * self.guard
    }
}

/// The rings of a window, which is a tile and its margins.
pub(super) struct Rings<'a, T: Sample> {
    y: &'a Line<'a, T>,
    x: &'a Line<'a, T>,
    layout: Layout,
    /// Indexed by the half of y and then of x.
    rings: [[&'a mut [T]; 2]; 2],
    /// The tile's pairs along y.
    rows: Pairs,
    /// The window's pairs along y and along x.
    window: [Pairs; 2],
    /// The pair that has the first slot in the rings of each half of y.
    origins: [isize; 2],
}

impl<'a, T: Sample> Rings<'a, T> {
    pub(super) fn new(
        [y, x]: [&'a Line<'a, T>; 2],
        layout: Layout,
        rows: &Pairs,
        columns: &Pairs,
        mut memory: &'a mut [T],
    ) -> Self {
        let mut ring = |half_of_y, half_of_x| {
            let len = if half_of_x < x.halves {
                layout.ring_len(half_of_y)
            } else {
                0
            };
            let ring;
            (ring, memory) = take(&mut memory).split_at_mut(len);
            ring
        };
        let window = [y.widened(rows, y.margin), columns.clone()];
        Self {
            y,
            x,
            layout,
            rings: from_fn(|half_of_y| from_fn(|half_of_x| ring(half_of_y, half_of_x))),
            rows: rows.clone(),
            origins: y.lags.map(|lag| window[0].start - lag),
            window,
        }
    }

    /// The strip of pairs at the front of each turn, until the tile's last rows have left.
    pub(super) fn turns(&self) -> impl Iterator<Item = Pairs> + use<T> {
        let (strip, end) = (
            self.layout.strip,
            self.rows.end + self.y.lags[0].max(self.y.lags[1]),
        );
        let starts = (self.window[0].start..end.max(self.window[0].end)).step_by(strip);
        starts.map(move |start| start..start + strip as isize)
    }

    /// Prepares for a turn. Where a ring wraps round, a step takes several loops. So if the strip is
    /// long, the few rows that stay from the last turn move to the front instead.
    #[inline(always)]
    pub(super) fn slide(&mut self, turn: &Pairs) {
        let (
            Layout {
                pitch,
                strip,
                guard,
                ..
            },
            lags,
        ) = (self.layout, self.y.lags);
        if turn.start == self.window[0].start || strip < (lags[0] + lags[1]) as usize {
            return;
        }
        for (half, lag) in lags.into_iter().enumerate().take(self.y.halves) {
            self.origins[half] = turn.start - lag;
            for ring in &mut self.rings[half][..self.x.halves] {
                let (front, kept) = (&mut ring[guard..], lag as usize * pitch);
                front.copy_within(strip * pitch..strip * pitch + kept, 0);
            }
        }
    }

    /// The pairs whose rows of one half are loaded in a turn.
    #[inline(always)]
    pub(super) fn entering(&self, turn: &Pairs, half: usize) -> Pairs {
        self.y.present(&overlap(turn, &self.window[0]), half)
    }

    /// The tile's pairs that a turn finishes in one half, whether or not they have a row in it.
    #[inline(always)]
    pub(super) fn leaving_pairs(&self, turn: &Pairs, half: usize) -> Pairs {
        let lag = self.y.lags[half];
        overlap(&(turn.start - lag..turn.end - lag), &self.rows)
    }

    /// Those of them that do.
    #[inline(always)]
    pub(super) fn leaving(&self, turn: &Pairs, half: usize) -> Pairs {
        self.y.present(&self.leaving_pairs(turn, half), half)
    }

    /// Each of some pairs, with the slot of its row in one half's rings.
    #[inline(always)]
    pub(super) fn slots(
        &self,
        pairs: Pairs,
        half: usize,
    ) -> impl Iterator<Item = (isize, usize)> + use<T> {
        let (mut next, rows) = (self.slot(pairs.start, half), self.layout.rows[half]);
        pairs.map(move |pair| {
            let slot = next;
            next = if slot + 1 == rows { 0 } else { slot + 1 };
            (pair, slot)
        })
    }

    /// The two halves of x of a row. The second is empty unless x is lifted.
    #[inline(always)]
    pub(super) fn row(&mut self, slot: usize, half: usize) -> [&mut [T]; 2] {
        let (Layout { pitch, guard, .. }, [even, odd]) = (self.layout, &mut self.rings[half]);
        let row = guard + slot * pitch..guard + (slot + 1) * pitch;
        [&mut even[row.clone()], odd.get_mut(row).unwrap_or_default()]
    }

    #[inline(always)]
    fn scale(&mut self, half_of_y: usize, rows: Range<usize>, gain: f64) {
        for ring in &mut self.rings[half_of_y][..self.x.halves] {
            scale(&mut ring[rows.clone()], gain);
        }
    }

    #[inline(always)]
    fn slot(&self, pair: isize, half: usize) -> usize {
        let (index, rows) = ((pair - self.origins[half]) as usize, self.layout.rows[half]);
        if index < rows { index } else { index % rows }
    }

    /// Where a pair's row starts in its rings, and how many rows follow before they wrap round.
    #[inline(always)]
    fn locate(&self, pair: isize, half: usize) -> (usize, usize) {
        let (
            Layout {
                pitch, rows, guard, ..
            },
            slot,
        ) = (self.layout, self.slot(pair, half));
        (guard + slot * pitch, rows[half] - slot)
    }

    /// Copies the samples next to the line's ends to where a step reads past them.
    #[inline(always)]
    fn mirror(&mut self, step: &Step<T>, half_of_y: usize, rows: Range<usize>) {
        let (
            x,
            window,
            Layout {
                pitch, channels, ..
            },
        ) = (self.x, &self.window[1], self.layout);
        let (target, source) = (x.half(step.target), x.half(1 - step.target));
        let ring = &mut *self.rings[half_of_y][1 - step.target];
        let mut copy = |from: isize, to: isize| {
            let [from, to] = [from, to].map(|pair| (pair - window.start) * channels as isize);
            for channel in 0..channels {
                for start in (rows.start + channel..rows.end).step_by(pitch) {
                    ring[start.wrapping_add_signed(to)] = ring[start.wrapping_add_signed(from)];
                }
            }
        };
        if window.start == 0 && target.start + step.offsets[0] < source.start {
            copy(source.start, source.start - 1);
        }
        if window.end == x.pairs() && target.end + step.offsets[1] > source.end {
            copy(source.end - 1, source.end);
        }
    }
}

/// Runs a step from where `at` says in the target, and in the source for each tap.
#[inline(always)]
fn lift<T: Sample>(step: &Step<T>, target: &mut [T], source: &[T], at: [usize; 3], len: usize) {
    let run = Run {
        target: target[at[0]..][..len].as_chunks_mut().0,
        taps: [
            source[at[1]..][..len].as_chunks().0,
            source[at[2]..][..len].as_chunks().0,
        ],
    };
    T::update(run, step.update, step.offsets[0] == step.offsets[1]);
}

/// One of two things, and then the other.
#[inline(always)]
fn starting_with<R>([first, second]: &mut [R; 2], index: usize) -> (&mut R, &mut R) {
    if index == 0 {
        (first, second)
    } else {
        (second, first)
    }
}

/// Runs a turn of each step along y.
#[multiversioned]
pub(super) fn lift_down<T: Sample>(rings: &mut Rings<'_, T>, turn: &Pairs, ahead: &mut ReadAhead) {
    let y = rings.y;
    for step in y.steps {
        let (target, source) = (step.target, 1 - step.target);
        let needed = y.present(&y.widened(&rings.rows, step.margin), target);
        let mut pairs = overlap(&(turn.start - step.lag..turn.end - step.lag), &needed);
        let edges = if y.periodic {
            isize::MIN..isize::MAX
        } else {
            y.half(source)
        };
        while !pairs.is_empty() {
            let (start, mut count) = rings.locate(pairs.start, target);
            let mut at = [start; 3];
            for (at, offset) in at[1..].iter_mut().zip(step.offsets) {
                // The mirror image of a neighbour beyond an edge is the nearest row of its half.
                let wanted = pairs.start + offset;
                let pair = wanted.max(edges.start).min(edges.end - 1);
                let rows;
                (*at, rows) = rings.locate(pair, source);
                count = count.min(rows).min(if pair == wanted {
                    edges.end.abs_diff(pair)
                } else {
                    1
                });
            }
            count = count.min(pairs.len());
            let (targets, sources) = starting_with(&mut rings.rings, target);
            for (target, source) in targets.iter_mut().zip(sources).take(rings.x.halves) {
                ahead.advance();
                lift(step, target, source, at, count * rings.layout.pitch);
            }
            pairs.start += count as isize;
        }
    }
}

/// Runs every step along x on some rows of one half of y, between that half's gains for `[before,
/// after]`.
#[multiversioned]
pub(super) fn lift_across<T: Sample>(
    rings: &mut Rings<'_, T>,
    mut pairs: Pairs,
    half: usize,
    [before, after]: [f64; 2],
    ahead: &mut ReadAhead,
) {
    let (
        x,
        Layout {
            pitch, channels, ..
        },
    ) = (rings.x, rings.layout);
    while !pairs.is_empty() {
        let (start, count) = rings.locate(pairs.start, half);
        let count = count.min(pairs.len());
        let rows = start..start + count * pitch;
        rings.scale(half, rows.clone(), before);
        for step in x.steps {
            if !x.periodic {
                rings.mirror(step, half, rows.clone());
            }
            let tap = |offset: isize| start.wrapping_add_signed(offset * channels as isize);
            let (target, source) = starting_with(&mut rings.rings[half], step.target);
            ahead.advance();
            lift(
                step,
                target,
                source,
                [start, tap(step.offsets[0]), tap(step.offsets[1])],
                rows.len(),
            );
        }
        rings.scale(half, rows, after);
        pairs.start += count as isize;
    }
}
