//! The keys that the ResourceManager signs this node's tokens with.

use ironwool_model::{MasterKey, NodeTokenIdentifier, Refusal, RefusalKind};

use crate::Node;

/// The latest key and the one before it, whose tokens may still be on their way.
#[derive(Debug, Default)]
pub(crate) struct KeyRing {
    pub(crate) current: Option<MasterKey>,
    previous: Option<MasterKey>,
}

impl KeyRing {
    pub(crate) fn roll(&mut self, next: Option<MasterKey>) {
        if next.is_some() && next != self.current {
            self.previous = std::mem::replace(&mut self.current, next);
        }
    }

    fn keys(&self) -> impl Iterator<Item = &MasterKey> {
        self.current.iter().chain(&self.previous)
    }
}

impl Node {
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
