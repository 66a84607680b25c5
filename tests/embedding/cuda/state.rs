//! What a test and the stand-in for CUDA share. Both are compiled from this file, by one compiler.

/// How the driver is to behave, and what it has seen.
#[derive(Debug, Default)]
#[repr(C)]
pub struct State {
    /// The name of its one device.
    pub name: &'static str,
    /// The calls so far that could have failed.
    pub calls: usize,
    /// The call that fails, counted from 1.
    pub failing_call: Option<usize>,
    /// The status with which it fails.
    pub failure: u32,
    /// The last function that failed.
    pub failed: &'static str,

    /// The contexts, streams, modules, programs and pieces of memory that have not been released.
    pub objects: usize,
    /// The contexts that have been made current and not put back.
    pub pushed: usize,
    /// Whether a command has been enqueued since the last wait that succeeded.
    pub busy: bool,
    /// The programs compiled so far.
    pub builds: usize,
}
