//! Reads sources ahead, on threads that do nothing else, and hands them over in order.
//!
//! Each reader takes the next source, waits for its turn and for room, and then fills its slot.
//! Nobody waits for a reader to end, since it may be blocked for good in an iterator or a file.

use std::any::Any;
use std::collections::VecDeque;
use std::iter::{Enumerate, Fuse};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use isokern_core::{Device, Result};
use isokern_host::{Pool, lock};

use super::source::{FrameSource, Loaded, Opened};

/// Two hide the latency of a network disk, and twelve copy faster than 16 cores compute.
const READERS: std::ops::RangeInclusive<usize> = 2..=12;

/// The most frames that are read ahead. It starts low, so that a series that is stopped early has
/// taken few sources, and grows as half of those taken, until even small frames make long batches.
const AHEAD: std::ops::RangeInclusive<usize> = 16..=128;

/// Files of this size are read far ahead from the start, since a batch of few would leave most
/// threads waiting for its MD5s.
const LARGE_FILE_BYTES: usize = 1 << 20;

/// The MD5s of many files take as long as one. So an idle consumer keeps waiting while files still
/// arrive, for at most this many polls, which together take about as long as one MD5.
const MOST_POLLS: usize = 20;
const POLL: Duration = Duration::from_millis(1);

pub(super) type Sources = Box<dyn Iterator<Item = FrameSource> + Send>;

/// The consumer's end. Dropping it stops the readers.
pub(super) struct Queue {
    shared: Arc<Shared>,
    has_readers: bool,
}

struct Shared {
    sources: Mutex<Enumerate<Fuse<Sources>>>,
    state: Mutex<State>,
    /// Signalled for the readers, and for the consumer.
    has_room: Condvar,
    has_frames: Condvar,
    /// The memory of files that are done with.
    pool: Pool,
    /// The most bytes in the slots, unless one frame has more.
    limit: usize,
}

#[derive(Default)]
struct State {
    /// How many frames have been taken.
    taken: usize,
    /// The frames after those, each with its size. One is `None` while it is being read.
    slots: VecDeque<(usize, Option<Result<Loaded>>)>,
    bytes: usize,
    /// How many readers have yet to find that the sources have ended.
    readers: usize,
    is_closed: bool,
    panic: Option<Box<dyn Any + Send>>,
}

impl Queue {
    pub(super) fn start(sources: Sources, device: &Device, limit: usize) -> Self {
        let wanted = (device.threads().count() * 3 / 4).clamp(*READERS.start(), *READERS.end());
        let wanted = wanted.min(sources.size_hint().1.unwrap_or(usize::MAX));
        let shared = Arc::new(Shared {
            sources: Mutex::new(sources.fuse().enumerate()),
            state: Mutex::default(),
            has_room: Condvar::new(),
            has_frames: Condvar::new(),
            pool: Pool::new(2 * limit),
            limit,
        });
        let mut state = lock(&shared.state);
        let spawn = |_: &usize| {
            let shared = shared.clone();
            thread::Builder::new()
                .name("isokern-reader".into())
                .spawn(move || shared.read_all())
                .is_ok()
        };
        let readers = (0..wanted).take_while(spawn).count();
        // Where threads are refused, the consumer is the one reader.
        state.readers = readers.max(1);
        drop(state);
        Self {
            shared,
            has_readers: readers > 0,
        }
    }

    /// Waits for the next frame, for at most `patience`. Returns false if there will be none.
    pub(super) fn wait(&self, patience: Duration) -> bool {
        let shared = &*self.shared;
        if !self.has_readers && lock(&shared.state).slots.is_empty() && !shared.read_next() {
            return false;
        }
        let is_waiting = |state: &mut State| {
            !matches!(state.slots.front(), Some((_, Some(_))))
                && state.readers > 0
                && state.panic.is_none()
        };
        let waited =
            shared
                .has_frames
                .wait_timeout_while(lock(&shared.state), patience, is_waiting);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let mut seen = 0;
        for _ in 0..MOST_POLLS {
            let has_file = matches!(
                state.slots.front(),
                Some((_, Some(Ok(Loaded::File { .. }))))
            );
            let is_reading = state.slots.iter().any(|(_, frame)| frame.is_none());
            if !(self.has_readers && has_file && (is_reading || state.slots.len() > seen)) {
                break;
            }
            seen = state.slots.len();
            let waited =
                (shared.has_frames).wait_timeout_while(state, POLL, |state| state.readers > 0);
            (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
        if let Some(panic) = state.panic.take() {
            drop(state);
            resume_unwind(panic);
        }
        state.readers > 0 || !state.slots.is_empty()
    }

    /// Takes the frames that have been read, up to the first that has not. `count` chooses how many,
    /// and is told whether they are the last.
    pub(super) fn take(
        &self,
        count: impl FnOnce(&mut dyn Iterator<Item = &Result<Loaded>>, bool) -> usize,
    ) -> Vec<Result<Loaded>> {
        let mut state = lock(&self.shared.state);
        let count = count(
            &mut state.slots.iter().map_while(|(_, frame)| frame.as_ref()),
            state.readers == 0,
        );
        let (sizes, frames): (Vec<usize>, Vec<_>) = state.slots.drain(..count).unzip();
        state.taken += count;
        state.bytes -= sizes.iter().sum::<usize>();
        self.shared.has_room.notify_all();
        frames.into_iter().flatten().collect()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let mut state = lock(&self.shared.state);
        state.is_closed = true;
        let _frames = std::mem::take(&mut state.slots);
        drop(state);
        self.shared.has_room.notify_all();
    }
}

impl Shared {
    fn read_all(&self) {
        let outcome = catch_unwind(AssertUnwindSafe(|| while self.read_next() {}));
        let mut state = lock(&self.state);
        state.readers -= 1;
        state.panic = state.panic.take().or(outcome.err());
        self.has_frames.notify_one();
    }

    /// Returns false if there was nothing more to read.
    fn read_next(&self) -> bool {
        let mut sources = lock(&self.sources);
        let is_closed = lock(&self.state).is_closed;
        let Some((index, source)) = (!is_closed).then(|| sources.next()).flatten() else {
            return false;
        };
        drop(sources);
        let opened = source.open();
        let expected = opened.as_ref().map_or(0, Opened::size);
        let is_large_file = matches!(opened, Ok(Opened::File(..))) && expected >= LARGE_FILE_BYTES;
        let Some(mut state) = self.wait_for_turn(index, expected, is_large_file) else {
            return false;
        };
        state.slots.push_back((expected, None));
        state.bytes += expected;
        drop(state);
        self.has_room.notify_all();

        let frame = opened.and_then(|opened| opened.read(index, &self.pool));
        let size = frame.as_ref().map_or(0, Loaded::size);
        let mut state = lock(&self.state);
        if state.is_closed {
            return false;
        }
        let slot = index - state.taken;
        state.slots[slot] = (size, Some(frame));
        state.bytes = state.bytes - expected + size;
        self.has_frames.notify_one();
        true
    }

    /// `None` if the queue was closed meanwhile.
    fn wait_for_turn(
        &self,
        index: usize,
        size: usize,
        is_large_file: bool,
    ) -> Option<MutexGuard<'_, State>> {
        let must_wait = |state: &mut State| {
            let least = if is_large_file {
                AHEAD.end()
            } else {
                AHEAD.start()
            };
            let ahead = (state.taken / 2).clamp(*least, *AHEAD.end());
            let fits = state.slots.is_empty()
                || (state.bytes + size <= self.limit && state.slots.len() < ahead);
            !(state.is_closed || (fits && index == state.taken + state.slots.len()))
        };
        let state = self.has_room.wait_while(lock(&self.state), must_wait);
        Some(state.unwrap_or_else(PoisonError::into_inner)).filter(|state| !state.is_closed)
    }
}
