//! Seeded inputs for `byte_offset`.
