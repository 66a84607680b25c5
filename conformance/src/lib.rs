//! The reference backend and the suite that holds an isokern backend to it.
