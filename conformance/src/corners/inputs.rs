//! Seeded inputs for `corners`.
