//! `isokern stats`
