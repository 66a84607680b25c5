//! The `reduce` operation.

/// A job.
pub struct ReduceJob<'a>(pub &'a ());
