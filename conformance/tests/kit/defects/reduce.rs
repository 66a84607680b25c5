//! Backends with one defect in `reduce`, and the case that catches each.
