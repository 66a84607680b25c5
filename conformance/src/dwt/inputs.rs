//! Seeded inputs for `dwt`.
