//! The `dwt` operation.

/// A job.
pub struct DwtJob<'a>(pub &'a ());
