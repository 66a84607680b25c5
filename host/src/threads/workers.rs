//! Gets pool threads to join a call, without ever waiting for one that has not started.
//!
//! Each calling thread has a *board*, on which it posts its work. It spawns helpers into the pool
//! and starts on the work itself. A helper that finds the board open joins in; one that comes too
//! late, because its thread was asleep or busy, finds it closed and costs the caller nothing.
//!
//! ```text
//! caller   open ─ spawn ─ work ──────── close ─ wait ─┐   open ─ work ─ close ─┐
//! helper          └ wake ─ join ─ work ─────── leave ─ poll ─ join ─ work ─ leave ─ poll ─ exit
//! ```
//!
//! A helper polls the board briefly before it returns to the pool, so a loop of small calls pays for
//! one wake-up and not for one in each call.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, Yield};

use crate::{in_standard_float_mode, lock};

/// How long a thread with nothing to do polls before it sleeps: about the cost of waking it.
const POLLING: Duration = Duration::from_micros(60);

/// After this long a helper stops polling, so that a loop of calls does not starve the pool's other
/// work.
const LONGEST_STAY: Duration = Duration::from_millis(5);

/// How many helpers each thread spawns. They wake each other as a tree, since each wake-up takes a
/// system call.
const FAN_OUT: usize = 2;

/// The bit of [`Board::state`] that lets helpers join. The bits below count those that have.
const OPEN: usize = 1 << (usize::BITS - 1);

/// Takes tasks until none is left to start.
type Work<'w> = dyn Fn() + Sync + 'w;

thread_local! {
    /// The board of this thread's last call. A call takes it out, so a nested one makes its own.
    static LAST_BOARD: Cell<Option<Arc<Board>>> = const { Cell::new(None) };
}

struct Board {
    /// Valid while the board is open, and until every helper that joined has left.
    work: UnsafeCell<*const Work<'static>>,
    state: AtomicUsize,
    /// Counts the calls, so that a helper joins each only once.
    calls: AtomicUsize,
    /// The helpers that are spawned, working or polling, and how many this call can use.
    helpers: AtomicUsize,
    wanted: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    caller: Thread,
    /// Whose threads the helpers are, and the most threads that a call may have. A board serves
    /// only calls that agree in both.
    pool: Weak<ThreadPool>,
    limit: usize,
}

// SAFETY: only the caller writes `work`, while the board is closed and nobody has joined. The
// closure behind it is `Sync`.
unsafe impl Send for Board {}
// SAFETY: as above.
unsafe impl Sync for Board {}

/// Runs `work` on the calling thread and on up to `size - 1` threads of `pool`, or of the current
/// pool. `limit` is the largest `size` that the same `Threads` asks for.
pub(super) fn run(pool: Option<&Arc<ThreadPool>>, size: usize, limit: usize, work: &Work<'_>) {
    let identity = pool.map_or_else(Weak::new, Arc::downgrade);
    let board = (LAST_BOARD.try_with(Cell::take).ok().flatten())
        .filter(|board| board.pool.ptr_eq(&identity) && board.limit == limit)
        .unwrap_or_else(|| Arc::new(Board::new(identity, limit)));

    // SAFETY: the board is closed and empty. The lifetime is erased only until `close` returns,
    // which it does before this function, also after a panic.
    unsafe { *board.work.get() = std::mem::transmute::<&Work<'_>, *const Work<'static>>(work) };
    board.wanted.store(size - 1, SeqCst);
    board.state.store(OPEN, SeqCst);
    board.calls.fetch_add(1, SeqCst);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        board.recruit(pool);
        in_standard_float_mode(work);
    }));
    board.close();

    let panic = lock(&board.panic).take();
    _ = LAST_BOARD.try_with(|last| last.set(Some(board)));
    if let Some(panic) = outcome.err().or(panic) {
        resume_unwind(panic);
    }
}

impl Board {
    fn new(pool: Weak<ThreadPool>, limit: usize) -> Self {
        Self {
            work: UnsafeCell::new(&|| {}),
            state: AtomicUsize::new(0),
            calls: AtomicUsize::new(0),
            helpers: AtomicUsize::new(0),
            wanted: AtomicUsize::new(0),
            panic: Mutex::new(None),
            caller: thread::current(),
            pool,
            limit,
        }
    }

    /// Counts one more helper, if the call can use it.
    fn admit_helper(&self) -> bool {
        let admit = |helpers| (helpers < self.wanted.load(SeqCst)).then_some(helpers + 1);
        self.helpers.fetch_update(SeqCst, SeqCst, admit).is_ok()
    }

    fn recruit(self: &Arc<Self>, pool: Option<&Arc<ThreadPool>>) {
        for _ in (0..FAN_OUT).take_while(|_| self.admit_helper()) {
            let board = Arc::clone(self);
            match pool {
                Some(pool) => pool.spawn(move || board.help()),
                None => rayon::spawn(move || board.help()),
            }
        }
    }

    /// A helper's life: it joins one call after another, until none comes in time.
    fn help(self: Arc<Self>) {
        let start = Instant::now();
        loop {
            let seen = self.calls.load(SeqCst);
            self.join();
            if start.elapsed() < LONGEST_STAY && poll(|| self.calls.load(SeqCst) != seen) {
                continue;
            }
            // A call that starts just now may still count on this helper, so look once more.
            self.helpers.fetch_sub(1, SeqCst);
            if self.calls.load(SeqCst) == seen || !self.admit_helper() {
                return;
            }
        }
    }

    fn join(self: &Arc<Self>) {
        let enter = |state| (state & OPEN != 0).then_some(state + 1);
        if self.state.fetch_update(SeqCst, SeqCst, enter).is_err() {
            return;
        }
        // SAFETY: this helper joined while the board was open, and has not left.
        let work = unsafe { &**self.work.get() };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.recruit(None);
            in_standard_float_mode(work);
        }));
        if let Err(panic) = outcome {
            *lock(&self.panic) = Some(panic);
        }
        if self.state.fetch_sub(1, SeqCst) == 1 {
            self.caller.unpark();
        }
    }

    /// Lets no more helpers join, and waits for those that have.
    fn close(&self) {
        self.state.fetch_and(!OPEN, SeqCst);
        let is_empty = || self.state.load(SeqCst) == 0;
        while !is_empty() {
            // A pool's own thread helps with other work meanwhile, such as its helpers' nested calls.
            match rayon::yield_now() {
                Some(Yield::Executed) => {}
                _ if poll(is_empty) => {}
                Some(Yield::Idle) => thread::park_timeout(POLLING),
                None => thread::park(),
            }
        }
    }
}

/// Waits up to [`POLLING`] for a condition, and tells whether it came. The core goes to any other
/// thread that wants it meanwhile.
fn poll(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > POLLING {
            return false;
        }
        thread::yield_now();
    }
    true
}
