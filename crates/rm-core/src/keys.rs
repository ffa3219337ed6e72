//! Master keys and their rolling. A new key is handed out first, and comes into use only when
//! every live peer must have called in and got it.

use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::{MasterKey, Secret, Timestamp};

use crate::timers::Timer;
use crate::{Batch, Cluster, KeyKind, KeyRing, Record};

/// Gives fresh random bytes for a key.
pub type SecretSource = Box<dyn FnMut() -> [u8; 32] + Send>;

pub(crate) struct Keys {
    pub(crate) container: KeyRing,
    pub(crate) node: KeyRing,
    pub(crate) master: KeyRing,
    pub(crate) stored_in: Batch,
    secrets: SecretSource,
    last_id: i32,
}

impl KeyKind {
    pub const ALL: [Self; 3] = [Self::Container, Self::Node, Self::Master];
}

impl KeyRing {
    pub(crate) fn newest(&self) -> &MasterKey {
        self.next.as_ref().unwrap_or(&self.current)
    }

    pub(crate) fn find(&self, id: i32) -> Option<&MasterKey> {
        [&self.current, self.newest()].into_iter().find(|key| key.id == id)
    }
}

impl Keys {
    pub(crate) fn new(mut secrets: SecretSource) -> Self {
        // A node keeps its old key if a new one has the same id, so ids differ between runs.
        let [a, b, c, ..] = secrets();
        let unset = || KeyRing { current: MasterKey::default(), next: None, due: Timestamp(0) };
        let mut keys = Self {
            container: unset(),
            node: unset(),
            master: unset(),
            stored_in: Batch::default(),
            secrets,
            last_id: i32::from_be_bytes([0, a, b, c]),
        };
        for kind in KeyKind::ALL {
            keys.ring(kind).current = keys.generate();
        }
        keys
    }

    pub(crate) fn generate(&mut self) -> MasterKey {
        self.last_id = self.last_id.wrapping_add(1);
        MasterKey { id: self.last_id, secret: Secret((self.secrets)().to_vec().into()) }
    }

    fn ring(&mut self, kind: KeyKind) -> &mut KeyRing {
        match kind {
            KeyKind::Container => &mut self.container,
            KeyKind::Node => &mut self.node,
            KeyKind::Master => &mut self.master,
        }
    }
}

impl Cluster {
    /// The keys, for an answer that discloses one or a token signed by one.
    pub(crate) fn keys(&self) -> &Keys {
        self.journal.rely_on(self.keys.stored_in);
        &self.keys
    }

    /// Keeps the keys of the last run, since masters hold tokens that they have signed.
    pub(crate) fn start_keys(&mut self, mut stored: BTreeMap<KeyKind, KeyRing>) {
        for kind in KeyKind::ALL {
            let (interval, handover) = self.key_periods(kind);
            let mut next_step_in = interval;
            if let Some(stored) = stored.remove(&kind) {
                // A handover begins anew, since nobody could fetch the key while we were away.
                next_step_in = match stored.next {
                    Some(_) => handover,
                    None => stored.due.since(self.now.wall).min(interval),
                };
                *self.keys.ring(kind) = stored;
            }
            self.store_keys(kind, next_step_in);
        }
    }

    /// Makes the next key, or brings it into use.
    pub(crate) fn roll_key(&mut self, kind: KeyKind) {
        let (interval, handover) = self.key_periods(kind);
        let wait = match self.keys.ring(kind).next.take() {
            Some(next) => {
                self.keys.ring(kind).current = next;
                interval.saturating_sub(handover).max(handover)
            }
            None => {
                self.keys.ring(kind).next = Some(self.keys.generate());
                handover
            }
        };
        self.store_keys(kind, wait);
    }

    fn store_keys(&mut self, kind: KeyKind, next_step_in: Duration) {
        self.keys.ring(kind).due = self.now.wall + next_step_in;
        let ring = self.keys.ring(kind).clone();
        self.keys.stored_in = self.journal.write(Record::Keys(kind, ring));
        self.set_timer(Timer::Key(kind), next_step_in);
    }

    /// The time between new keys, and how long each is handed out before its use.
    fn key_periods(&self, kind: KeyKind) -> (Duration, Duration) {
        let (interval, expiry) = match kind {
            KeyKind::Container => (self.config.keys.container, self.config.node_expiry),
            KeyKind::Node => (self.config.keys.node, self.config.node_expiry),
            KeyKind::Master => (self.config.keys.master, self.config.master_expiry),
        };
        (interval, expiry.saturating_add(expiry / 2))
    }
}
