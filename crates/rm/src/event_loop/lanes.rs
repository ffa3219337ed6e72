//! A narrow lane to the core for each user and each master, so that one who floods waits behind
//! its own calls, and nodes and other callers wait behind a few of them at most.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Semaphore;

/// How many calls of one caller may wait for the core.
pub(super) const LANE_WIDTH: usize = 16;
/// How many long listings one caller may have under way. Each holds a copy of all that it lists.
const LISTINGS: usize = 2;

pub(super) struct Lane {
    pub(super) calls: Arc<Semaphore>,
    pub(super) listings: Arc<Semaphore>,
}

#[derive(Default)]
pub(super) struct Lanes(Mutex<Known>);

#[derive(Default)]
struct Known {
    by_name: HashMap<Box<str>, Arc<Lane>>,
    sweep_at: usize,
}

impl Lanes {
    pub(super) fn of(&self, caller: &str) -> Arc<Lane> {
        // Without Kerberos a caller chooses its name, and the length of it.
        let name = &caller[..caller.floor_char_boundary(256)];
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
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
