//! Counts what each peer has open.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally(Arc<Mutex<HashMap<IpAddr, usize>>>);

/// Counts until it is dropped.
pub(crate) struct Place {
    tally: Tally,
    peer: IpAddr,
}

impl Tally {
    /// `None` if the peer has `most` already.
    pub(crate) fn take(&self, peer: IpAddr, most: usize) -> Option<Place> {
        let mut counts = self.counts();
        let count = counts.get(&peer).copied().unwrap_or(0);
        (count < most).then(|| {
            counts.insert(peer, count + 1);
            Place { tally: self.clone(), peer }
        })
    }

    fn counts(&self) -> MutexGuard<'_, HashMap<IpAddr, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if let Entry::Occupied(mut count) = self.tally.counts().entry(self.peer) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
