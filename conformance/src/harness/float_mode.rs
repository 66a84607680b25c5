//! Makes a trial's calls from a thread that rounds or flushes differently.
//!
//! A case generates its inputs with float arithmetic, which must not change. So the thread enters
//! the mode when a call borrows an operand, and leaves it when the case next speaks to the trial.
#![allow(unsafe_code)]

use std::cell::RefCell;

use isokern_host::{FloatMode, FloatModeGuard};

use crate::Mismatch;

/// The float mode in which a trial calls the device.
pub(super) struct CallerMode {
    mode: FloatMode,
    entered: RefCell<Option<FloatModeGuard>>,
}

impl CallerMode {
    pub(super) fn new(mode: FloatMode) -> Self {
        let entered = RefCell::default();
        Self { mode, entered }
    }

    pub(super) fn enter(&self) {
        // SAFETY: until `leave`, floats are only computed by the device, which is the test.
        (self.entered.borrow_mut()).get_or_insert_with(|| unsafe { self.mode.enter() });
    }

    /// Returns to the thread's own mode, and reports a call that did not give the mode back.
    pub(super) fn leave(&self) -> Option<Box<Mismatch>> {
        let _guard = self.entered.take()?;
        let found = FloatMode::current();
        // SAFETY: this only undoes the device's change, for the guard to start from.
        std::mem::forget(unsafe { self.mode.enter() });
        let [expected, actual] = [self.mode, found].map(|mode| format!("{mode:x?}"));
        (found != self.mode).then(|| Mismatch::new("float mode after the call", expected, actual))
    }
}
