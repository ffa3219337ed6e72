//! What each address costs a port, over all of its connections.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The totals of one address. Each of its connections holds a reference.
#[derive(Default)]
pub(super) struct Peer {
    pub(super) calls: Arc<AtomicUsize>,
    pub(super) request_bytes: Arc<AtomicUsize>,
    pub(super) unsent_bytes: Arc<AtomicUsize>,
}

/// One connection's part of a total, which it gives back when it ends.
pub(super) struct Share {
    own: usize,
    total: Arc<AtomicUsize>,
}

impl Share {
    pub(super) fn of(total: &Arc<AtomicUsize>) -> Self {
        Self { own: 0, total: Arc::clone(total) }
    }

    pub(super) fn own(&self) -> usize {
        self.own
    }

    pub(super) fn total(&self) -> usize {
        self.total.load(Relaxed)
    }

    pub(super) fn set(&mut self, own: usize) {
        if own != self.own {
            self.total.fetch_add(own.wrapping_sub(self.own), Relaxed);
            self.own = own;
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}

#[derive(Default)]
pub(super) struct Peers {
    by_address: HashMap<IpAddr, Arc<Peer>>,
    sweep_at: usize,
}

impl Peers {
    /// `None` if the address has `max_connections` already.
    pub(super) fn join(&mut self, address: IpAddr, max_connections: usize) -> Option<Arc<Peer>> {
        if self.by_address.len() >= self.sweep_at {
            self.by_address.retain(|_, peer| Arc::strong_count(peer) > 1);
            self.sweep_at = 2 * self.by_address.len() + 16;
        }
        let peer = self.by_address.entry(address).or_default();
        (Arc::strong_count(peer) <= max_connections).then(|| Arc::clone(peer))
    }
}
