//! The CPU backend gives the reference's bits at any thread count.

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

/// A count that divides no tile or chunk count evenly.
mod seven_threads {
    super::suite!(super::cpu(7));
}
