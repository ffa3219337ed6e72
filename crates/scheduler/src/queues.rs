//! The tree of queues, and finding one by name.

use std::collections::{BTreeMap, BTreeSet};
use std::{iter, mem};

use ironwool_model::QueueDefinition;
use slotmap::SlotMap;

use crate::amount::{Amount, Tally, Weight};
use crate::line::{Demand, Rank, Standing};
use crate::{QueueError, QueueKey, Scheduler, SizeKey, UserKey};

#[derive(Debug)]
pub(crate) struct Queue {
    /// Without its children.
    pub(crate) definition: QueueDefinition,
    pub(crate) path: String,
    pub(crate) parent: Option<QueueKey>,
    pub(crate) children: Vec<QueueKey>,
    /// Its guaranteed share of the cluster.
    pub(crate) absolute_capacity: f64,
    /// The most of the cluster that it may take.
    pub(crate) absolute_maximum: f64,
    /// The guaranteed containers in it and below it.
    pub(crate) used: Tally,
    /// The sizes that stand in line in it or below it.
    pub(crate) demand: BTreeMap<SizeKey, Demand>,
    /// How many of those fit under its maximum.
    pub(crate) offers: u32,
    /// Its entry in its parent's `contenders`.
    pub(crate) standing: Option<Standing>,
    /// Its children that have offers, the most under-served first.
    pub(crate) contenders: BTreeSet<Standing>,
    pub(crate) tenants: Tenants,
}

/// What a leaf knows of its applications and users. A parent has none.
#[derive(Debug, Default)]
pub(crate) struct Tenants {
    pub(crate) applications: u32,
    pub(crate) users: BTreeMap<String, UserKey>,
    /// How many users wait for containers.
    pub(crate) active_users: u32,
    /// What those users have.
    pub(crate) active_used: Amount,
    /// The users found to be over the user limit, by what they have.
    pub(crate) blocked_users: BTreeSet<(Weight, UserKey)>,
    /// The size of the masters that have been admitted.
    pub(crate) masters: Amount,
    pub(crate) waiting_masters: BTreeMap<(UserKey, SizeKey), BTreeSet<Rank>>,
    /// How many guaranteed containers of each size are asked for.
    pub(crate) wanted: BTreeMap<SizeKey, u64>,
}

#[derive(Debug)]
pub(crate) struct QueueTree {
    pub(crate) queues: SlotMap<QueueKey, Queue>,
    pub(crate) root: QueueKey,
    /// By name and by path.
    pub(crate) names: BTreeMap<String, Vec<QueueKey>>,
}

impl QueueTree {
    pub(crate) fn new(root: QueueDefinition) -> Self {
        let mut tree =
            Self { queues: SlotMap::default(), root: QueueKey::default(), names: BTreeMap::new() };
        let mut unbuilt = vec![(None, root)];
        while let Some((parent, mut definition)) = unbuilt.pop() {
            let children = mem::take(&mut definition.children);
            let key = tree.insert(parent, definition);
            unbuilt.extend(children.into_iter().rev().map(|child| (Some(key), child)));
        }
        tree
    }

    fn insert(&mut self, parent: Option<QueueKey>, definition: QueueDefinition) -> QueueKey {
        let name = definition.name.clone();
        let (path, absolute_capacity, absolute_maximum) = match parent.map(|key| &self.queues[key])
        {
            None => (name.clone(), 1.0, 1.0),
            Some(parent) => (
                format!("{}.{name}", parent.path),
                parent.absolute_capacity * definition.capacity.as_share().unwrap_or(0.0),
                parent.absolute_maximum * definition.maximum_capacity.as_share().unwrap_or(1.0),
            ),
        };
        let key = self.queues.insert(Queue {
            definition,
            path: path.clone(),
            parent,
            children: Vec::new(),
            absolute_capacity,
            absolute_maximum,
            used: Tally::default(),
            demand: BTreeMap::new(),
            offers: 0,
            standing: None,
            contenders: BTreeSet::new(),
            tenants: Tenants::default(),
        });
        match parent {
            Some(parent) => self.queues[parent].children.push(key),
            None => self.root = key,
        }
        // "root" always means the top, even if a queue below has that name.
        if name != self.queues[self.root].path {
            self.names.entry(name).or_default().push(key);
        }
        self.names.entry(path).or_default().push(key);
        key
    }
}

impl Scheduler {
    /// The top of the tree.
    pub fn root_queue(&self) -> QueueKey {
        self.root
    }

    /// The queue, leaf or parent, with this path or this name.
    pub fn find_queue(&self, name: &str) -> Result<QueueKey, QueueError> {
        match self.queue_names.get(name).map_or(&[][..], Vec::as_slice) {
            [] => Err(QueueError::Unknown(name.to_owned())),
            [only] => Ok(*only),
            several => Err(QueueError::Ambiguous {
                name: name.to_owned(),
                paths: several.iter().map(|queue| self.queues[*queue].path.clone()).collect(),
            }),
        }
    }

    /// The leaf with this path or this name.
    pub fn find_leaf(&self, name: &str) -> Result<QueueKey, QueueError> {
        let queue = self.find_queue(name)?;
        self.check_leaf(queue).map(|()| queue)
    }

    pub(crate) fn check_leaf(&self, queue: QueueKey) -> Result<(), QueueError> {
        let queue = &self.queues[queue];
        if queue.children.is_empty() && queue.parent.is_some() {
            return Ok(());
        }
        Err(QueueError::Parent(queue.path.clone()))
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
