//! `isokern decode`
