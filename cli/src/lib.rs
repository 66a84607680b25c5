//! The isokern command-line program.
