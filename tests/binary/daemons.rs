//! For tests that run the daemons as processes.

use std::process::Child;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::waiting::wait_until;

/// Killed with the test.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn is_running(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }

    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        wait_until("a process's exit", || !self.is_running());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A loopback address that no other test has, so a daemon can keep its ports across a restart.
pub(crate) fn own_host() -> String {
    static NEXT: AtomicU8 = AtomicU8::new(1);
    let [.., high, low] = std::process::id().to_be_bytes();
    format!("127.{}.{low}.{}", high | 1, NEXT.fetch_add(1, Ordering::Relaxed))
}
