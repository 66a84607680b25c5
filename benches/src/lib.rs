//! isokern's benchmarks, for any [`Device`].
//!
//! [`workloads()`] declares each one once, as a [`Problem`]. [`bench()`] times them under criterion,
//! and the `compare` program times them beside other libraries.

mod bind;
mod problem;
mod workloads;

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, Throughput};
use isokern::{Device, Error};

pub use bind::{Bound, Mode, expected};
pub use problem::{Call, Layout, Problem, Traffic, bytes, dtype};
pub use workloads::{Settings, Workload, workloads};

/// Runs a criterion group for each operation on the device that `open` returns.
///
/// Every answer is checked against the reference backend before it is timed, and whatever the
/// device does not support is named and left out. A device with memory of its own is timed in each
/// [`Mode`], and on its first call after `open`.
///
/// ```no_run
/// let mut criterion = criterion::Criterion::default().configure_from_args();
/// isokern_benches::bench(&mut criterion, &Default::default(), isokern::cpu);
/// ```
///
/// # Panics
///
/// If the device fails or gives a wrong answer.
pub fn bench(criterion: &mut Criterion, settings: &Settings, open: impl Fn() -> Device) {
    let device = open();
    for workload in workloads(settings) {
        let mut group =
            criterion.benchmark_group(format!("{}/{}", workload.operation, device.info().name));
        let problem = workload.problem().expect("the inputs can be made");
        // The reference is slow, so it runs only for the benchmarks that the filter selects.
        let answer = OnceCell::new();
        let answer = || answer.get_or_init(|| expected(&problem).expect("the reference runs"));
        group.throughput(Throughput::Bytes(problem.traffic().bytes() as u64));
        if let Err(Error::Unsupported(why)) = workload.try_on(&device) {
            eprintln!("{}: left out, since {why}", workload.name);
            continue;
        }
        for &mode in Mode::all(&device, problem.call) {
            let mut bound = None;
            group.bench_function(BenchmarkId::new(&workload.name, mode), |bencher| {
                let bound = bound.get_or_insert_with(|| {
                    Bound::checked(&device, &problem, mode, answer()).expect("the answer is right")
                });
                bencher.iter(|| bound.run().expect("the call succeeds"));
            });
        }
        if !device.is_host() {
            group.sample_size(10);
            group.bench_function(BenchmarkId::new(&workload.name, "first call"), |bencher| {
                let first = |_| first_call(&open(), &problem).expect("the call succeeds");
                bencher.iter_custom(|calls| (0..calls).map(first).sum());
            });
        }
    }
}

/// Times one host-to-host call. On a device just opened, that includes building its kernels.
pub fn first_call(device: &Device, problem: &Problem) -> isokern::Result<Duration> {
    let mut bound = Bound::new(device, problem, Mode::HostToHost)?;
    let start = Instant::now();
    bound.run()?;
    Ok(start.elapsed())
}
