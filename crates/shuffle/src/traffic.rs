//! What the service has done so far.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Totals since the service started, and its open connections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Requests that were answered whole.
    pub served: u64,
    /// Requests that were refused or cut off.
    pub failed: u64,
    /// The bytes of the answers that were whole.
    pub bytes: u64,
    /// The connections that are being served.
    pub connections: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Meter {
    pub(crate) served: AtomicU64,
    pub(crate) failed: AtomicU64,
    pub(crate) bytes: AtomicU64,
    pub(crate) connections: AtomicU64,
}

impl Meter {
    pub(crate) fn read(&self) -> Traffic {
        let all = [&self.served, &self.failed, &self.bytes, &self.connections];
        let [served, failed, bytes, connections] = all.map(|count| count.load(Relaxed));
        Traffic { served, failed, bytes, connections }
    }
}
