//! `isokern corners`
