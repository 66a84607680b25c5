use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use super::Threads;

fn pool(count: usize) -> Arc<rayon::ThreadPool> {
    Arc::new(
        rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .build()
            .unwrap(),
    )
}

#[test]
fn every_thread_joins_every_call_that_waits_for_it() {
    let (threads, all) = (Threads::of(pool(5)), Barrier::new(5));
    for call in 0..300 {
        // The pauses straddle the moment at which helpers stop polling.
        std::thread::sleep(std::time::Duration::from_micros(call % 30 * 4));
        let leaders = threads.map(0..5, |_| all.wait().is_leader());
        assert_eq!(leaders.iter().filter(|&&leads| leads).count(), 1);
    }
}

#[test]
fn a_call_ends_while_every_pool_thread_is_blocked() {
    let (pool, gate) = (pool(2), Arc::new(Barrier::new(3)));
    let blocked = Arc::clone(&gate);
    pool.spawn_broadcast(move |_| (0..2).for_each(|_| _ = blocked.wait()));
    gate.wait();
    assert_eq!(Threads::of(pool.clone()).map(0..3, |task| task), [0, 1, 2]);
    gate.wait();
}

#[test]
fn nested_calls_run_each_task_once_on_no_more_threads_than_the_pool_has() {
    let threads = Threads::of(pool(3));
    let [done, busy, most] = [0; 3].map(AtomicUsize::new);
    let task = |_| {
        most.fetch_max(busy.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::yield_now();
        busy.fetch_sub(1, SeqCst);
        done.fetch_add(1, SeqCst);
    };
    threads.install(|| threads.for_each(0..20, |_| threads.for_each(0..50, task)));
    assert_eq!(done.into_inner(), 1000);
    assert!(most.into_inner() <= 3);
}

#[test]
fn a_helpers_panic_reaches_the_caller_once() {
    let (threads, both) = (Threads::of(pool(2)), Barrier::new(2));
    let task = |_| {
        both.wait();
        assert!(rayon::current_thread_index().is_none(), "on the pool");
    };
    let panic = catch_unwind(AssertUnwindSafe(|| threads.for_each(0..2, task))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"on the pool"));
    assert_eq!(threads.map(0..2, |task| task), [0, 1]);
}

#[test]
fn shares_run_every_task_once_and_return_the_results_in_order() {
    let threads = Threads::of(pool(3));
    for tasks in [0, 1, 2, 7, 100, 2] {
        let runs = AtomicUsize::new(0);
        let results = threads.map_in_shares(tasks, |task| {
            runs.fetch_add(1, SeqCst);
            task
        });
        assert_eq!(results, Vec::from_iter(0..tasks));
        assert_eq!(runs.into_inner(), tasks);
    }
}
