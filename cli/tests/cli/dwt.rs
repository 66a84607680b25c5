//! `isokern dwt`
