//! A narrow lane to the core for each user and each master, so that one who floods waits behind
//! its own calls, and nodes and other callers wait behind a few of them at most.
//!
//! All lanes merge into one that is little wider. So when masters ask for more than can be served,
//! they wait, and heartbeats do not: those bring the ends that free room and memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many calls of one caller may wait for the core.
pub(super) const LANE_WIDTH: usize = 16;
/// How many calls of all callers together may.
pub(super) const MERGED_WIDTH: usize = 64;
/// How many long listings one caller may have under way. Each holds a copy of all that it lists.
const LISTINGS: usize = 2;

pub(super) struct Lane {
    calls: Arc<Semaphore>,
    pub(super) listings: Arc<Semaphore>,
}

pub(super) struct Lanes {
    known: Mutex<Known>,
    merged: Arc<Semaphore>,
}

#[derive(Default)]
struct Known {
    by_name: HashMap<Box<str>, Arc<Lane>>,
    sweep_at: usize,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { known: Mutex::default(), merged: Semaphore::new(MERGED_WIDTH).into() }
    }
}

impl Lanes {
    /// Waits until one more call of this lane may go before the core.
    pub(super) async fn enter(&self, lane: &Lane) -> Option<[OwnedSemaphorePermit; 2]> {
        let own = lane.calls.clone().acquire_owned().await.ok()?;
        Some([own, self.merged.clone().acquire_owned().await.ok()?])
    }

    pub(super) fn of(&self, caller: &str) -> Arc<Lane> {
        // Without Kerberos a caller chooses its name, and the length of it.
        let name = &caller[..caller.floor_char_boundary(256)];
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lane) = known.by_name.get(name) {
            return lane.clone();
        }
        if known.by_name.len() >= known.sweep_at {
            known.by_name.retain(|_, lane| Arc::strong_count(lane) > 1);
            known.sweep_at = 2 * known.by_name.len() + 16_384;
        }
        let (calls, listings) =
            (Semaphore::new(LANE_WIDTH).into(), Semaphore::new(LISTINGS).into());
        known.by_name.entry(name.into()).or_insert(Arc::new(Lane { calls, listings })).clone()
    }
}
