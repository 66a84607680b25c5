//! Backends with one defect in `csr`, and the case that catches each.
