//! Removes the file that is being written when a signal ends the program.
#![allow(unsafe_code)]

#[cfg(unix)]
pub use unix::remove_on_signal;

/// Other systems cannot remove a file that is open.
#[cfg(not(unix))]
pub fn remove_on_signal(_: &std::path::Path) {}

#[cfg(unix)]
mod unix {
    use std::ffi::{CString, c_char, c_int};
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;
    use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

    /// Ctrl-C, `kill`, a closed terminal, and the limit of `ulimit -f`.
    const SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGXFSZ];

    /// Never freed, since a handler on another thread may be reading it.
    static PARTIAL: AtomicPtr<c_char> = AtomicPtr::new(std::ptr::null_mut());

    /// Names the temporary file to remove, in place of the last. It need not exist by then.
    pub fn remove_on_signal(path: &Path) {
        let Ok(path) = CString::new(path.as_os_str().as_bytes()) else {
            return;
        };
        PARTIAL.store(path.into_raw(), SeqCst);
        for signal in SIGNALS {
            // SAFETY: the handler makes only calls that are safe in one, and `PARTIAL` is set.
            unsafe {
                let mut old: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut old);
                // What `nohup` ignores stays ignored.
                if old.sa_sigaction != libc::SIG_IGN {
                    libc::signal(signal, handle as *const () as libc::sighandler_t);
                }
            }
        }
    }

    /// Ends by the same signal, so that a shell stops its loop.
    extern "C" fn handle(signal: c_int) {
        // SAFETY: `PARTIAL` is a C string, and these three calls are async-signal-safe.
        unsafe {
            libc::unlink(PARTIAL.load(SeqCst));
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}
