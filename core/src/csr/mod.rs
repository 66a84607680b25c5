//! The `csr` operation.

/// A job.
pub struct DensifyJob<'a>(pub &'a ());

/// A job.
pub struct SparsifyJob<'a>(pub &'a ());
