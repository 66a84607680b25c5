//! Seeded inputs for `reduce`.
