//! Queues as a site defines them, in either of Apache's file formats.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::{Acl, Capacity, LabelCapacity, PlanPolicy, QueueState, Resource};

/// Among a queue's accessible labels, this stands for all.
pub const ANY_LABEL: &str = "*";

/// In which order a leaf serves its applications, or a parent its children.
///
/// Under the capacity scheduler, a parent serves the child that uses the least of its guarantee,
/// and only [`Self::Priority`] changes that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QueueOrder {
    /// The highest priority, and then the oldest.
    #[default]
    Fifo,
    /// Whoever has the least memory for its weight.
    Fair,
    /// The same, but an application weighs more the more it asks for. Only for a leaf.
    FairBySize,
    /// Whoever has the least of its dominant resource for its weight.
    Dominant,
    /// The children below their guarantees go first, and in each group the highest priority.
    /// Only for a parent.
    Priority,
}

/// A queue as its site defines it, with inherited values filled in. Shares run from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueDefinition {
    /// The last part of its path.
    pub name: String,
    /// What it is guaranteed in the default partition. Under the fair scheduler, its weight.
    pub capacity: Capacity,
    /// The most that it may take there.
    pub maximum_capacity: Capacity,
    /// Under the fair scheduler, what it gets before weights count.
    pub minimum_resources: Resource,
    /// Its capacities in the other partitions, by label.
    pub label_capacities: BTreeMap<String, LabelCapacity>,
    /// The labels that it may ask for, or [`ANY_LABEL`].
    pub accessible_labels: BTreeSet<String>,
    /// The label of a request that names none.
    pub default_label: Option<String>,
    /// The order of its applications or its children.
    pub order: QueueOrder,
    /// Its rank under a parent with [`QueueOrder::Priority`]. The higher goes first.
    pub priority: i32,
    /// Whether it takes applications.
    pub state: QueueState,
    /// Who may submit to it and to the queues below it.
    pub submit_acl: Acl,
    /// Who administers it and the queues below it.
    pub administer_acl: Acl,
    /// Who may give applications which priority. If there are none, anyone may give any.
    pub priority_acls: Vec<PriorityAcl>,
    /// One user may take this multiple of `capacity`. `None` sets no limit.
    pub user_limit_factor: Option<f64>,
    /// However many users compete, each may take this share of the queue.
    pub minimum_user_share: f64,
    /// The users whose limits are a multiple of the others'.
    pub user_weights: BTreeMap<String, f64>,
    /// How much of the queue its masters may take together. Infinity sets no limit.
    pub masters_share: f64,
    /// How many applications it holds. `None` gives it its share of the cluster's limit.
    pub maximum_applications: Option<u32>,
    /// How many applications may run at once in it and below it. Further ones wait.
    pub maximum_running: Option<u32>,
    /// Its largest container, where that is below the cluster's.
    pub maximum_allocation: Option<Resource>,
    /// The priority of an application that names none.
    pub default_priority: i32,
    /// The lifetime of an application that names none.
    pub default_lifetime: Option<Duration>,
    /// The longest lifetime.
    pub maximum_lifetime: Option<Duration>,
    /// When it takes room back, and whether it gives any up.
    pub preemption: QueuePreemption,
    /// The queues that are made below it when an application names them.
    pub on_demand: Option<Arc<OnDemand>>,
    /// Its room can be reserved. The reservations are its children.
    pub reservable: Option<PlanPolicy>,
    /// It takes no applications of its own, even while it has no children.
    pub always_parent: bool,
    /// It was made at run time, so it outlives a refresh that does not mention it.
    pub dynamic: bool,
    /// It has all of its guarantee or, if its parent has run out, none. Such queues are served in
    /// the order in which they got applications, and hold any number of those.
    pub rationed: bool,
    /// Empty for a leaf, which is where applications run.
    pub children: Vec<QueueDefinition>,
}

impl QueueDefinition {
    /// A queue without children, with Apache's defaults. It adds nobody to its parent's ACLs.
    pub fn leaf(name: impl Into<String>, capacity: impl Into<Capacity>) -> Self {
        Self {
            name: name.into(),
            capacity: capacity.into(),
            maximum_capacity: Capacity::share(1.0),
            minimum_resources: Resource::ZERO,
            label_capacities: BTreeMap::new(),
            accessible_labels: BTreeSet::from([ANY_LABEL.to_owned()]),
            default_label: None,
            order: QueueOrder::Fifo,
            priority: 0,
            state: QueueState::Running,
            submit_acl: Acl::default(),
            administer_acl: Acl::default(),
            priority_acls: Vec::new(),
            user_limit_factor: Some(1.0),
            minimum_user_share: 1.0,
            user_weights: BTreeMap::new(),
            masters_share: 0.1,
            maximum_applications: None,
            maximum_running: None,
            maximum_allocation: None,
            default_priority: 0,
            default_lifetime: None,
            maximum_lifetime: None,
            preemption: QueuePreemption::default(),
            on_demand: None,
            reservable: None,
            always_parent: false,
            dynamic: false,
            rationed: false,
            children: Vec::new(),
        }
    }

    /// The top of a tree, open to everyone.
    pub fn root(children: Vec<Self>) -> Self {
        let (submit_acl, administer_acl) = (Acl::everyone(), Acl::everyone());
        Self { submit_acl, administer_acl, children, ..Self::leaf("root", 1.0) }
    }

    /// Whether it holds queues, and not applications.
    pub fn is_parent(&self) -> bool {
        self.always_parent
            || self.on_demand.is_some()
            || self.reservable.is_some()
            || !self.children.is_empty()
    }

    /// Whether it may ask for this label. The default partition's is empty, and open to all.
    pub fn may_access(&self, label: &str) -> bool {
        label.is_empty() || [label, ANY_LABEL].iter().any(|it| self.accessible_labels.contains(*it))
    }
}

/// The priorities that some users may give their applications.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PriorityAcl {
    /// Who.
    pub acl: Acl,
    /// The highest.
    pub maximum: i32,
    /// The priority of an application of theirs that names none.
    pub default: Option<i32>,
}

/// A queue's part in preemption, where [`crate::SchedulingRules::preemption`] allows any.
#[derive(Clone, Debug, PartialEq)]
pub struct QueuePreemption {
    /// Other queues may take back room from it.
    pub by_other_queues: bool,
    /// Its applications may take room from each other.
    pub within_queue: bool,
    /// Under the fair scheduler, how long it stays below its minimum before it takes room back.
    /// `None` waits for ever.
    pub minimum_timeout: Option<Duration>,
    /// The same, for staying below `fair_share_threshold`.
    pub fair_share_timeout: Option<Duration>,
    /// The part of its fair share below which it starves.
    pub fair_share_threshold: f64,
}

/// Apache's defaults.
impl Default for QueuePreemption {
    fn default() -> Self {
        Self {
            by_other_queues: true,
            within_queue: true,
            minimum_timeout: None,
            fair_share_timeout: None,
            fair_share_threshold: 0.5,
        }
    }
}

/// How queues are made below a parent.
#[derive(Clone, Debug, PartialEq)]
pub struct OnDemand {
    /// What they are like.
    pub templates: Templates,
    /// The names that have settings of their own.
    pub named: BTreeMap<String, Templates>,
    /// The parent makes no more once it has this many children.
    pub maximum_queues: u32,
    /// A leaf is refused if the parent has no guarantee left for it.
    pub refuse_excess: bool,
    /// A queue that was made here is removed when it has been empty for this long.
    pub idle_lifetime: Option<Duration>,
}

/// What a queue that is made on demand is like. The names do not count.
#[derive(Clone, Debug, PartialEq)]
pub struct Templates {
    /// If it is a leaf.
    pub leaf: QueueDefinition,
    /// If it is a parent. `None` makes leaves only.
    pub parent: Option<QueueDefinition>,
}

impl OnDemand {
    /// The child with this name, unless it would be a parent and none are made here.
    pub fn child(&self, name: &str, is_parent: bool) -> Option<QueueDefinition> {
        let templates = self.named.get(name).unwrap_or(&self.templates);
        let template = if is_parent { templates.parent.as_ref()? } else { &templates.leaf };
        Some(QueueDefinition { name: name.to_owned(), dynamic: true, ..template.clone() })
    }
}
