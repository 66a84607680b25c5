//! The `byte_offset` operation.

/// A job.
pub struct DecodeJob<'a>(pub &'a ());

/// A job.
pub struct EncodeJob<'a>(pub &'a ());

/// A result.
pub struct Decoded;
