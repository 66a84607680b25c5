//! Backends with one defect in `dwt`, and the case that catches each.
