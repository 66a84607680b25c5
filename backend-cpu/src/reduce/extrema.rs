//! Extrema with their positions.
//!
//! Carrying a position in every lane would halve the speed. So the pass finds only the values of
//! each chunk, and then the two winning chunks are searched again while they are in cache.

use isokern_core::reduce::Extrema;
use isokern_host::multiversioned;
use isokern_host::stream::LINE;

use super::find::position;
use super::key::{Bounds, Keyed, Span};

/// Long enough to hide the merging of a chunk's lanes, and short enough to search again.
const CHUNK_BYTES: usize = 16 << 10;

pub(super) fn min_max<T: Keyed>(items: &[T]) -> Option<Extrema> {
    let chunk_len = CHUNK_BYTES / size_of::<T>();
    let mut leaders = Leaders::default();
    // Loads that straddle cache lines are slower, so the chunks start on one.
    let head = items.as_ptr().align_offset(LINE).min(items.len());
    if head > 0 {
        leaders.note(0, span(&items[..head]));
    }
    for (index, chunk) in items[head..].chunks(chunk_len).enumerate() {
        leaders.note(head + index * chunk_len, span(chunk));
    }
    leaders.locate(items, None)
}

/// Floats need keys only in a chunk that has a NaN, and go faster without.
#[multiversioned]
fn span<T: Keyed>(chunk: &[T]) -> Span<T> {
    match span_if_all_within(chunk, Bounds::numbers()) {
        None if const { T::TYPE.is_float() } => Span::of(chunk, Bounds::numbers()),
        span => span.expect("every integer is a number"),
    }
}

/// The span of some items, unless one of them is out of bounds.
#[inline(always)]
pub(super) fn span_if_all_within<T: Keyed>(items: &[T], bounds: Bounds<T>) -> Option<Span<T>> {
    let outermost = if const { T::TYPE.is_float() } {
        T::outermost(items)
    } else {
        let (mut min, mut max) = (T::ENDS[1], T::ENDS[0]);
        for &item in items {
            min = if item < min { item } else { min };
            max = if item > max { item } else { max };
        }
        [min, max, max]
    };
    let all_within = outermost.iter().all(|&item| bounds.hold(item));
    all_within.then(|| Span::of(&outermost, bounds))
}

/// The least and the greatest value so far, each with the start of the first chunk that has it.
#[derive(Default)]
pub(super) struct Leaders<T>(Option<Extrema<T>>);

impl<T: Keyed> Leaders<T> {
    /// Takes in the chunk at `start`, which follows all earlier ones.
    pub(super) fn note(&mut self, start: usize, span: Span<T>) {
        let Some([min, max]) = span.ends() else {
            return;
        };
        let leaders = self.0.get_or_insert(Extrema {
            min,
            max,
            argmin: start,
            argmax: start,
        });
        if min < leaders.min {
            (leaders.min, leaders.argmin) = (min, start);
        }
        if max > leaders.max {
            (leaders.max, leaders.argmax) = (max, start);
        }
    }

    /// Finds the first included item with each of the two values.
    pub(super) fn locate(self, items: &[T], include: Option<&[u8]>) -> Option<Extrema> {
        let first = |value, start: usize| {
            let include = include.map(|mask| &mask[start..]);
            Some(start + position(&items[start..], include, value)?)
        };
        let leaders = self.0?;
        let argmin = first(leaders.min, leaders.argmin)?;
        let argmax = first(leaders.max, leaders.argmax)?;
        Some(Extrema {
            min: items[argmin].into(),
            max: items[argmax].into(),
            argmin,
            argmax,
        })
    }
}
