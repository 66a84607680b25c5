//! `isokern encode`
