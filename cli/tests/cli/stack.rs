//! `isokern stack`
