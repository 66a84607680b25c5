//! isokern
