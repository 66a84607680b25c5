//! Backends with one defect in `corners`, and the case that catches each.
