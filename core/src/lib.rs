//! The Backend trait, the Device and the steps that isokern's backends share.
