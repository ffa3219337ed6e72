//! A master's conversation with the ResourceManager: register, allocate, finish.

mod allocate;
mod constraints;
mod replay;
mod session;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use ironwool_model::{ContainerId, ContainerStatus, NodeId, Timestamp, UpdateKind};

pub use allocate::Allocation;
pub(crate) use allocate::next_response_id;
pub use session::Registration;
pub(crate) use update::{Increase, Waiting};

use self::replay::Replay;

/// What is known of a registered master.
pub(crate) struct Session {
    pub(crate) last_heard: Timestamp,
    /// Sent again if the master shows that it has missed it.
    last_response: Option<Box<Replay>>,
    /// The key that signed its tokens for nodes, once it has any.
    node_key: Option<i32>,
    /// The ends that the last response told of. Their nodes keep them until the master has them.
    told_ends: Vec<(NodeId, ContainerId)>,
    constraints: constraints::Constraints,
}

impl Session {
    pub(crate) fn new(now: Timestamp) -> Box<Self> {
        let (told_ends, constraints) = Default::default();
        Box::new(Self {
            last_heard: now,
            last_response: None,
            node_key: None,
            told_ends,
            constraints,
        })
    }

    /// Whether the last response, which the master may or may not have, had this container's end.
    pub(crate) fn last_told_of(&self, id: ContainerId) -> bool {
        self.last_response.iter().flat_map(|last| last.ended()).any(|told| told == id)
    }
}

/// What a master has yet to hear.
#[derive(Default)]
pub(crate) struct News {
    /// Some of these may have been taken back since.
    pub(crate) granted: Vec<ContainerId>,
    pub(crate) completed: Vec<ContainerStatus>,
    /// Those of `completed` that their nodes still keep.
    pub(crate) kept_ends: Vec<(NodeId, ContainerId)>,
    /// Containers of earlier attempts, found after it registered.
    pub(crate) inherited: Vec<ContainerId>,
    updated: BTreeMap<ContainerId, UpdateKind>,
    /// More of its containers are to be preempted.
    pub(crate) has_notice: bool,
    /// Those that are to be preempted because their nodes have become smaller.
    pub(crate) surplus: BTreeSet<ContainerId>,
    /// The latest change of a node's state that it has been told.
    node_changes_seen: u64,
}

impl News {
    /// No news, and none of nodes up to this change.
    pub(crate) fn since(node_change: u64) -> Self {
        Self { node_changes_seen: node_change, ..Self::default() }
    }

    /// Whether there is nothing worth waking the master for.
    pub(crate) fn is_empty(&self) -> bool {
        self.granted.is_empty()
            && self.completed.is_empty()
            && self.inherited.is_empty()
            && self.updated.is_empty()
            && !self.has_notice
    }

    /// A master that is gone may not have acted on its last response.
    pub(crate) fn take_back(&mut self, session: Session) {
        self.completed.splice(..0, session.last_response.iter().flat_map(|last| last.ends()));
        self.kept_ends.extend(session.told_ends);
    }

    /// Drops all that does not concern the next master, and gives the ends that nodes may forget.
    pub(crate) fn clear_for_next_master(&mut self, keep: bool) -> Vec<(NodeId, ContainerId)> {
        self.granted.clear();
        self.inherited.clear();
        self.updated.clear();
        if keep {
            return Vec::new();
        }
        self.completed.clear();
        mem::take(&mut self.kept_ends)
    }
}
