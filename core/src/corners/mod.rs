//! The `corners` operation.

/// A job.
pub struct CornersJob<'a>(pub &'a ());

/// A job.
pub struct PeaksJob<'a>(pub &'a ());

/// A job.
pub struct ResponseJob<'a>(pub &'a ());
