//! Seeded inputs for `csr`.
