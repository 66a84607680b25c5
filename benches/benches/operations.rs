//! `cargo bench`: every workload on the devices that `ISOKERN_DEVICES` lists, or on the CPU.

use std::time::Duration;

use criterion::Criterion;
use isokern_benches::{Settings, bench};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let mut settings = Settings::default();
    // `cargo test` runs each benchmark once, without `--bench`, to show only that it works.
    if !std::env::args().any(|argument| argument == "--bench") {
        settings.scale = Settings::SMOKE_SCALE;
    }
    for name in std::env::var("ISOKERN_DEVICES")
        .as_deref()
        .unwrap_or("cpu")
        .split(',')
    {
        bench(&mut criterion, &settings, || {
            isokern::open(name).expect("the device opens")
        });
    }
    criterion.final_summary();
}
