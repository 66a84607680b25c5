//! Shares a list of tasks between the calling thread and a rayon pool.
//!
//! A parallel iterator puts its caller to sleep until the pool has woken and finished, which costs
//! as much as a whole small call. Here the caller starts on the tasks at once, and the pool's
//! threads join in as they wake.

mod shares;
#[cfg(test)]
mod tests;
mod workers;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::ThreadPool;

use crate::{Result, in_standard_float_mode};

/// The host threads that work on a call: the caller's, and some of a rayon pool's. The pool's
/// compute in the standard float mode, whatever mode they were started with.
///
/// ```
/// let squares = isokern_host::Threads::CURRENT.map(0..4, |task| task * task);
/// assert_eq!(squares, [0, 1, 4, 9]);
/// ```
#[derive(Clone, Debug)]
pub struct Threads {
    pool: Option<Arc<ThreadPool>>,
    most: usize,
}

impl Threads {
    /// The calling thread alone.
    pub const CALLER: &Self = &Self::at_most(1);

    /// The rayon pool that a call comes from, or else the global one.
    pub const CURRENT: &Self = &Self::at_most(usize::MAX);

    /// Up to `most` of the [`CURRENT`](Self::CURRENT) threads, and at least the caller.
    pub const fn at_most(most: usize) -> Self {
        Self { pool: None, most }
    }

    /// The threads of one pool.
    pub fn of(pool: Arc<ThreadPool>) -> Self {
        Self {
            most: pool.current_num_threads(),
            pool: Some(pool),
        }
    }

    /// How many threads work on a call. This may start the global pool, so small calls do not ask.
    pub fn count(&self) -> usize {
        match self.pool {
            None if self.most > 1 => self.most.min(rayon::current_num_threads()),
            _ => self.most.max(1),
        }
    }

    /// Runs `work` on one of these threads while the caller waits, so that the tasks which it
    /// starts, at any depth, keep at most [`count`](Self::count) threads busy.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        let work = || in_standard_float_mode(work);
        match &self.pool {
            _ if self.count() == 1 => work(),
            Some(pool) => pool.install(work),
            None => rayon::scope(|_| work()),
        }
    }

    /// Runs `work` on every task. A single task runs on the calling thread.
    ///
    /// Tasks start in order.
    pub fn for_each<I>(&self, tasks: I, work: impl Fn(I::Item) + Sync)
    where
        I: ExactSizeIterator + Send,
    {
        let count = tasks.len();
        if count <= 1 {
            return tasks.for_each(work);
        }
        let queue = Mutex::new(tasks);
        self.run(count, &|| drain(&queue).for_each(&work));
    }

    /// Like [`for_each`](Self::for_each), and returns one of the errors, if there are any.
    pub fn try_for_each<I>(
        &self,
        tasks: I,
        work: impl Fn(I::Item) -> Result<()> + Sync,
    ) -> Result<()>
    where
        I: ExactSizeIterator + Send,
    {
        self.try_for_each_with(tasks, || Ok(()), |(), task| work(task))
    }

    /// Like [`try_for_each`](Self::try_for_each), with a state for each thread, such as its scratch.
    pub fn try_for_each_with<I, S>(
        &self,
        mut tasks: I,
        init: impl Fn() -> Result<S> + Sync,
        work: impl Fn(&mut S, I::Item) -> Result<()> + Sync,
    ) -> Result<()>
    where
        I: ExactSizeIterator + Send,
    {
        let work_through = |tasks: &mut dyn Iterator<Item = I::Item>| {
            let mut tasks = tasks.peekable();
            if tasks.peek().is_none() {
                return Ok(());
            }
            let mut state = init()?;
            tasks.try_for_each(|task| work(&mut state, task))
        };
        let count = tasks.len();
        if count <= 1 {
            return work_through(&mut tasks);
        }
        let (queue, outcome) = (Mutex::new(tasks), Mutex::new(Ok(())));
        self.run(count, &|| {
            if let Err(error) = work_through(&mut drain(&queue)) {
                *lock(&outcome) = Err(error);
            }
        });
        outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` on every task, and returns the results in the tasks' order.
    pub fn map<I, R: Send>(&self, tasks: I, work: impl Fn(I::Item) -> R + Sync) -> Vec<R>
    where
        I: ExactSizeIterator + Send,
    {
        let mut results: Vec<_> = std::iter::repeat_with(|| None).take(tasks.len()).collect();
        self.for_each(tasks.zip(&mut results), |(task, result)| {
            *result = Some(work(task))
        });
        results.into_iter().flatten().collect()
    }

    /// Like [`map`](Self::map) over `0..tasks`, but each thread starts on the share of the tasks that
    /// it had last time, so an array that is read again is still in that thread's cache.
    pub fn map_in_shares<R: Send>(&self, tasks: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
        if tasks <= 1 || self.count() == 1 {
            return (0..tasks).map(work).collect();
        }
        let shares = shares::Shares::new(tasks, self.count().min(tasks));
        let results: Vec<_> = (0..tasks).map(|_| Mutex::new(None)).collect();
        self.run(tasks, &|| {
            shares.work_through(&|task| *lock(&results[task]) = Some(work(task)));
        });
        (results.iter().filter_map(|result| lock(result).take())).collect()
    }

    /// Runs `worker` on the calling thread and on others, `most` threads in all at most.
    fn run(&self, most: usize, worker: &(dyn Fn() + Sync)) {
        match self.count() {
            1 => worker(),
            count => workers::run(self.pool.as_ref(), most.min(count), count, worker),
        }
    }
}

/// The tasks that this thread wins from a shared queue.
fn drain<I: Iterator>(queue: &Mutex<I>) -> impl Iterator<Item = I::Item> {
    std::iter::from_fn(|| lock(queue).next())
}

/// Locks a mutex whose contents a panic cannot leave inconsistent.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
