//! The CPU backend gives the reference's bits at any thread count, in any float mode.

use isokern_conformance::suite;
use isokern_core::Device;
use isokern_cpu::Cpu;

fn cpu(threads: usize) -> Device {
    Device::new(Cpu::with_threads(threads).unwrap())
}

mod one_thread {
    super::suite!(super::cpu(1));
}

mod two_threads {
    super::suite!(super::cpu(2));
}

/// A count that divides no tile or chunk count evenly, with threads born in other float modes.
mod seven_threads {
    use std::sync::Arc;

    use isokern_host::FloatMode;

    #[allow(unsafe_code)]
    fn change_mode(thread: usize) {
        if let Some((_, mode)) = FloatMode::others().nth(thread % 4) {
            // SAFETY: these threads compute only for the backend, which is the test.
            std::mem::forget(unsafe { mode.enter() });
        }
    }

    fn device() -> super::Device {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(7)
            .start_handler(change_mode);
        super::Device::new(super::Cpu::with_pool(Arc::new(pool.build().unwrap())))
    }

    super::suite!(device());
}
