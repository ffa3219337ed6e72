//! The tree of queues, and finding one by name.

use std::collections::{BTreeMap, BTreeSet};
use std::{iter, mem};

use ironwool_model::{QueueDefinition, QueueState, Timestamp};

use crate::accounts::{Accounts, QueueAccount};
use crate::amount::Amount;
use crate::line::Rank;
use crate::maps::remove_member;
use crate::{QueueError, QueueKey, Scheduler, SizeKey, UserKey};

#[derive(Debug)]
pub(crate) struct Queue {
    /// Without its children. Change it through [`Scheduler::redefine`].
    pub(crate) definition: QueueDefinition,
    pub(crate) path: String,
    pub(crate) parent: Option<QueueKey>,
    pub(crate) children: Vec<QueueKey>,
    /// Its weight under the fair scheduler.
    pub(crate) weight: f64,
    /// What it gets there before weights count.
    pub(crate) minimum: Amount,
    /// How many applications are in it and below it.
    pub(crate) applications: u32,
    /// How many of those are not in the lobby.
    pub(crate) runnable: u32,
    /// When it last got its first application, or lost its last.
    pub(crate) changed: Timestamp,
    pub(crate) accounts: Accounts<QueueAccount>,
    pub(crate) tenants: Tenants,
}

impl Queue {
    /// Where it stands when its parent's guarantee is dealt out. The least goes first.
    pub(crate) fn turn_for_ration(&self) -> Option<(bool, Timestamp)> {
        self.definition.rationed.then_some((self.applications == 0, self.changed))
    }
}

/// What a leaf knows of its applications and users. A parent has none.
#[derive(Debug, Default)]
pub(crate) struct Tenants {
    pub(crate) users: BTreeMap<String, UserKey>,
    /// How many users wait for containers.
    pub(crate) active_users: u32,
    /// The sum of their weights.
    pub(crate) active_weight: u64,
    pub(crate) waiting_masters: BTreeMap<(UserKey, SizeKey), BTreeSet<Rank>>,
    /// One of those is kept out by a limit on its user's masters that rises as users stop waiting.
    pub(crate) bars_a_users_master: bool,
    /// How many guaranteed containers of each size are asked for.
    pub(crate) wanted: BTreeMap<SizeKey, u64>,
}

/// Leaves a definition without its children, but still a parent.
pub(crate) fn take_children(definition: &mut QueueDefinition) -> Vec<QueueDefinition> {
    definition.always_parent |= !definition.children.is_empty();
    mem::take(&mut definition.children)
}

impl Scheduler {
    /// Adds a queue with all below it. They have no shares until the cluster is divided anew.
    pub(crate) fn graft(
        &mut self,
        parent: Option<QueueKey>,
        mut definition: QueueDefinition,
    ) -> QueueKey {
        let children = take_children(&mut definition);
        let path = match parent {
            Some(parent) => format!("{}.{}", self.queues[parent].path, definition.name),
            None => definition.name.clone(),
        };
        let key = self.queues.insert(Queue {
            definition: QueueDefinition::leaf("", 0.0),
            path,
            parent,
            children: Vec::new(),
            weight: 0.0,
            minimum: Amount::ZERO,
            applications: 0,
            runnable: 0,
            changed: self.now,
            accounts: Accounts::default(),
            tenants: Tenants::default(),
        });
        self.redefine(key, definition);
        match parent {
            Some(parent) => self.queues[parent].children.push(key),
            None => self.root = key,
        }
        for name in self.names_of(key) {
            self.queue_names.entry(name).or_default().insert(key);
        }
        for child in children {
            self.graft(Some(key), child);
        }
        key
    }

    /// Removes a queue that has no applications, with all below it.
    pub(crate) fn prune(&mut self, top: QueueKey) {
        if let Some(parent) = self.queues[top].parent {
            self.queues[parent].children.retain(|child| *child != top);
        }
        let pruned: BTreeSet<_> = self.subtree(top).collect();
        for &key in &pruned {
            for name in self.names_of(key) {
                remove_member(&mut self.queue_names, &name, &key);
            }
            self.queues.remove(key);
        }
        self.retired.retain(|queue| !pruned.contains(queue));
        self.masters_to_review.retain(|queue| !pruned.contains(queue));
        self.borrowing_masters.retain(|queue| !pruned.contains(queue));
        self.users_to_review.retain(|(queue, _)| !pruned.contains(queue));
        self.savings.doubted.retain(|(queue, _)| !pruned.contains(queue));
        self.savings.by_end.retain(|(_, queue, _)| !pruned.contains(queue));
    }

    pub(crate) fn redefine(&mut self, key: QueueKey, definition: QueueDefinition) {
        let queue = &mut self.queues[key];
        let capacity = &definition.capacity;
        queue.weight = capacity.as_weight().or(capacity.as_share()).unwrap_or(1.0).max(0.0);
        queue.minimum = self.measure.amount(&definition.minimum_resources);
        queue.definition = definition;
    }

    fn names_of(&self, key: QueueKey) -> impl Iterator<Item = String> + use<> {
        let queue = &self.queues[key];
        // "root" always means the top, even if a queue below has that name.
        let name = Some(&queue.definition.name).filter(|it| **it != self.queues[self.root].path);
        iter::once(queue.path.clone()).chain(name.cloned())
    }

    /// Counts an application that joins or leaves a leaf.
    pub(crate) fn count_application(&mut self, leaf: QueueKey, change: i32) {
        let (mut next, mut rations_change) = (Some(leaf), false);
        while let Some(key) = next {
            let queue = &mut self.queues[key];
            let before = queue.applications;
            queue.applications = before.saturating_add_signed(change);
            if before == 0 || queue.applications == 0 {
                queue.changed = self.now;
                rations_change |= queue.definition.rationed;
            }
            next = queue.parent;
        }
        if rations_change {
            self.divide_cluster();
        }
    }

    /// The top of the tree.
    pub fn root_queue(&self) -> QueueKey {
        self.root
    }

    /// Whether a queue is still there. The other calls panic on the key of one that is not.
    pub fn has_queue(&self, queue: QueueKey) -> bool {
        self.queues.contains_key(queue)
    }

    /// The queue, leaf or parent, with this path or this name. Users can have dynamic queues made,
    /// so those cannot make the name of a declared one ambiguous.
    pub fn find_queue(&self, name: &str) -> Result<QueueKey, QueueError> {
        let found =
            self.queue_names.get(name).ok_or_else(|| QueueError::Unknown(name.to_owned()))?;
        let declared = found.iter().filter(|queue| !self.queues[**queue].definition.dynamic);
        only(found.iter()).or_else(|| only(declared)).copied().ok_or_else(|| {
            QueueError::Ambiguous {
                name: name.to_owned(),
                paths: found.iter().map(|queue| self.queues[*queue].path.clone()).collect(),
            }
        })
    }

    /// The leaf with this path or this name.
    pub fn find_leaf(&self, name: &str) -> Result<QueueKey, QueueError> {
        let queue = self.find_queue(name)?;
        self.check_leaf(queue).map(|()| queue)
    }

    /// Whether a queue holds applications, and not other queues.
    pub fn is_leaf(&self, queue: QueueKey) -> bool {
        queue != self.root && !self.queues[queue].definition.is_parent()
    }

    pub(crate) fn check_leaf(&self, queue: QueueKey) -> Result<(), QueueError> {
        match self.is_leaf(queue) {
            true => Ok(()),
            false => Err(QueueError::Parent(self.queues[queue].path.clone())),
        }
    }

    /// The nearest of this queue and those above it that takes no applications.
    pub(crate) fn stopped_above(&self, queue: QueueKey) -> Option<QueueKey> {
        self.lineage(queue).find(|key| self.queues[*key].definition.state != QueueState::Running)
    }

    /// Since when a queue has had no application in it or below it. `None` while it has one.
    pub fn idle_since(&self, queue: QueueKey) -> Option<Timestamp> {
        let queue = &self.queues[queue];
        (queue.applications == 0).then_some(queue.changed)
    }

    /// A queue's path from `root`.
    pub fn queue_path(&self, queue: QueueKey) -> &str {
        &self.queues[queue].path
    }

    /// A queue as its site defines it, but with no children: [`Self::children`] has those.
    pub fn queue_definition(&self, queue: QueueKey) -> &QueueDefinition {
        &self.queues[queue].definition
    }

    /// The queues right below this one, in the site's order.
    pub fn children(&self, queue: QueueKey) -> &[QueueKey] {
        &self.queues[queue].children
    }

    /// This queue, its parent, and so on up to the root.
    pub fn lineage(&self, queue: QueueKey) -> impl Iterator<Item = QueueKey> {
        iter::successors(Some(queue), |queue| self.queues[*queue].parent)
    }

    /// This queue and all below it, each before its children.
    pub fn subtree(&self, queue: QueueKey) -> impl Iterator<Item = QueueKey> {
        let mut unvisited = vec![queue];
        iter::from_fn(move || {
            let next = unvisited.pop()?;
            unvisited.extend(self.children(next).iter().rev());
            Some(next)
        })
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
