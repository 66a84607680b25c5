//! Ends a series from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Result;
use crate::error::ensure;

/// A flag that ends a series in the middle of a batch, as Ctrl-C should. Clones share it.
///
/// The frames in hand become errors. So do the projections, if a part of those had been added.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Sets the flag, for good.
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    /// An error if the flag is set.
    pub fn check(&self) -> Result<()> {
        ensure!(!self.0.load(Relaxed), "the series was cancelled");
        Ok(())
    }
}
