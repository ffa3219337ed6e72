//! The keys that the ResourceManager signs this node's tokens with.

use ironwool_model::{MasterKey, NodeTokenIdentifier, Refusal, RefusalKind};

use crate::Node;
use crate::saving::Change;

/// The latest key and the one before it, whose tokens may still be on their way.
#[derive(Debug, Default)]
pub(crate) struct KeyRing {
    pub(crate) current: Option<MasterKey>,
    previous: Option<MasterKey>,
}

impl KeyRing {
    /// `keys` has the latest first.
    pub(crate) fn of(keys: Vec<MasterKey>) -> Self {
        let mut keys = keys.into_iter();
        Self { current: keys.next(), previous: keys.next() }
    }

    /// Whether `next` is a new key.
    fn roll(&mut self, next: Option<MasterKey>) -> bool {
        let is_new = next.is_some() && next != self.current;
        if is_new {
            self.previous = std::mem::replace(&mut self.current, next);
        }
        is_new
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &MasterKey> {
        self.current.iter().chain(&self.previous)
    }
}

impl Node {
    pub(crate) fn roll_keys(
        &mut self,
        container_key: Option<MasterKey>,
        node_key: Option<MasterKey>,
    ) {
        if self.container_keys.roll(container_key) | self.node_keys.roll(node_key) {
            self.changes.note(Change::Trust);
        }
    }

    /// The keys that may have signed a container token, the latest first.
    pub fn container_keys(&self) -> Vec<MasterKey> {
        self.container_keys.keys().cloned().collect()
    }

    /// The key that must have signed this NM token.
    ///
    /// A master gets one NM token for each node and keeps it, so the key with which an attempt last
    /// started a container stays valid for that attempt.
    pub fn node_key(&self, token: &NodeTokenIdentifier) -> Result<MasterKey, Refusal> {
        let attempt = token.attempt;
        if token.node != self.config.id {
            let why = format!("the NM token of {attempt} is not for the node {}", self.config.id);
            return Err(RefusalKind::InvalidToken.because(why));
        }
        if self.node_keys.current.is_none() {
            return Err(crate::tracker::not_registered());
        }
        let application = self.applications.get(attempt.application);
        let kept = application.and_then(|application| application.node_keys.get(&attempt));
        let key = self.node_keys.keys().chain(kept).find(|key| key.id == token.key_id);
        key.cloned().ok_or_else(|| {
            let why = format!("the NM token of {attempt} names a key that this node does not have");
            RefusalKind::InvalidToken.because(why)
        })
    }
}
