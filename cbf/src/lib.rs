//! CBF detector files and frame series for isokern.
