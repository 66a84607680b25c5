//! Backends with one defect in `byte_offset`, and the case that catches each.
