//! What a test and the test driver share. Both are compiled from this file, by one compiler.

use std::ops::Range;

/// How the driver is to misbehave, and what it has seen.
#[derive(Debug, Default)]
#[repr(C)]
pub struct State {
    /// The calls so far.
    pub calls: usize,
    /// The calls that fail, by number.
    pub failing: Range<usize>,
    /// The status with which they fail.
    pub failure: i32,
    /// Whether any call but a release has failed.
    pub work_failed: bool,

    /// Whether to show no device.
    pub hides_devices: bool,
    /// Properties of the device, by key, with the numbers to report instead.
    pub disguise: [(u32, u64); 3],
    /// Whether to skip every launch, so that answers are wrong.
    pub skips_kernels: bool,
    /// Whether to flip the first bit of every download.
    pub corrupts_downloads: bool,
    /// The local memory above which the compiler refuses a kernel.
    pub most_local_memory: Option<u64>,
    /// The launch that is aborted, counted from 1.
    pub aborted_launch: Option<usize>,
    /// The address of its event.
    pub aborted_event: usize,

    /// The programs compiled so far.
    pub builds: usize,
    /// The kernels launched so far.
    pub launches: usize,
    /// The contexts, queues, buffers, mappings, programs, kernels and events that have not been released.
    pub objects: usize,
    /// Whether a command has been enqueued since the last wait that succeeded.
    pub busy: bool,
    /// The bytes sent to the device.
    pub uploaded: usize,
    /// The bytes fetched from it.
    pub downloaded: usize,
}
