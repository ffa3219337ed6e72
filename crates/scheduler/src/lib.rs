//! Decides which application gets which room, by the rules of Apache's CapacityScheduler.
//!
//! The scheduler is pure and deterministic. Tell it what has changed, and call
//! [`Scheduler::schedule`]:
//!
//! ```
//! use ironwool_model::*;
//! use ironwool_scheduler::{NodeStatus, Scheduler};
//!
//! let root = QueueDefinition::root(vec![QueueDefinition::leaf("default", 1.0)]);
//! let mut scheduler = Scheduler::new(SchedulingRules::default(), root);
//! let id = NodeId { host: "worker".into(), port: 8041 };
//! let node = scheduler.add_node(id, "/default-rack", &Resource::new(4096, 4));
//! scheduler.set_node_status(node, NodeStatus::Ready);
//!
//! let queue = scheduler.find_leaf("default")?;
//! let app = scheduler.add_application(ApplicationId::default(), "alice", queue, 0)?;
//! scheduler.update_asks(app, &[ResourceRequest::anywhere(Resource::new(2000, 1), 3)])?;
//!
//! let mut grants = Vec::new();
//! scheduler.schedule(Timestamp(0), &mut grants);
//! assert_eq!(grants.len(), 2);
//! assert!(scheduler.wait_reason(app).unwrap().to_string().contains("no node has that much free"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The key of a node, application or allocation that is gone is harmless: changes do nothing, and
//! reports are empty.
//!
//! # What waits costs nothing
//!
//! An ask that cannot be granted is filed under what stops it, and is not looked at again until
//! that changes.
//!
//! | What stops it | What leaves the line | What brings it back | Module |
//! |---|---|---|---|
//! | No node has room | its size | a node on which that fits | `sizes` |
//! | A queue's maximum | its size, in that queue | a release below that queue | `line` |
//! | The user limit | its user | less use, or a higher limit | `users` |
//! | The masters' share | the ask | a master's end, or a higher limit | `masters` |
//! | Locality or a blacklist | the ask | room where it may go, or time | `parking` |

#![warn(missing_docs)]

mod allocations;
mod amount;
mod applications;
mod asks;
mod cluster;
mod errors;
mod holds;
mod limits;
mod line;
mod masters;
mod nodes;
mod parking;
mod placement;
mod queues;
mod reason;
mod recovery;
mod reports;
mod requests;
mod resize;
mod schedule;
mod sizes;
#[cfg(test)]
mod tests;
mod users;
mod why;
mod work;

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{QueueDefinition, SchedulingRules, Timestamp};
use slotmap::{SlotMap, new_key_type};

pub use allocations::{Grant, GrantKind};
pub use amount::MAX_RESOURCE_TYPES;
pub use errors::{QueueError, RequestError, ResizeError, SizeBound};
pub use limits::UserBound;
pub use nodes::NodeStatus;
pub use reason::{Obstacle, WaitReason};
pub use reports::Usage;
pub use requests::{MAX_BLACKLIST_NAMES, MAX_LOCATION_BYTES, MAX_REQUEST_ROWS};
pub use resize::Increase;
pub use schedule::{MAX_OPPORTUNISTIC_PER_NODE, MAX_STEPS_PER_PASS};

new_key_type! {
    /// Names a node.
    pub struct NodeKey;
    /// Names a queue.
    pub struct QueueKey;
    /// Names an application.
    pub struct AppKey;
    /// Names the room of one container.
    pub struct AllocationKey;
    pub(crate) struct AskKey;
    pub(crate) struct SizeKey;
    pub(crate) struct UserKey;
}

/// The nodes, the queues, and what applications have and want.
#[derive(Debug)]
pub struct Scheduler {
    rules: SchedulingRules,
    measure: amount::Measure,
    /// The time of the last pass.
    now: Timestamp,
    capped_by_nodes: bool,

    cluster: cluster::Cluster,
    queues: SlotMap<QueueKey, queues::Queue>,
    root: QueueKey,
    queue_names: BTreeMap<String, Vec<QueueKey>>,
    users: SlotMap<UserKey, users::User>,
    applications: SlotMap<AppKey, applications::Application>,
    asks: SlotMap<AskKey, asks::Ask>,
    allocations: SlotMap<AllocationKey, allocations::Allocation>,
    /// All opportunistic containers.
    opportunistic: amount::Tally,

    sizes: sizes::Sizes,
    parking: parking::Parking,
    holds: BTreeMap<SizeKey, holds::Hold>,
    opportunistic_turns: BTreeMap<u64, AskKey>,

    /// The last pass stopped at its limit.
    unfinished: bool,
    /// The cluster's size has changed since the last pass, and every limit with it.
    resized: bool,
    /// Leaves whose blocked users may be under the limit again.
    users_to_review: BTreeSet<QueueKey>,
    /// Leaves that may be able to admit a master.
    masters_to_review: BTreeSet<QueueKey>,
    /// Leaves whose masters wait for a limit that rises when other queues use less.
    borrowing_masters: BTreeSet<QueueKey>,
    /// When those are next reviewed.
    borrowing_review: Option<Timestamp>,
}

impl Scheduler {
    /// A scheduler with no nodes and no applications.
    pub fn new(rules: SchedulingRules, root: QueueDefinition) -> Self {
        let (measure, tree) = (amount::Measure::new(&rules), queues::QueueTree::new(root));
        Self {
            rules,
            cluster: cluster::Cluster::new(measure.clone()),
            measure,
            now: Timestamp::default(),
            capped_by_nodes: false,
            queues: tree.queues,
            root: tree.root,
            queue_names: tree.names,
            users: SlotMap::default(),
            applications: SlotMap::default(),
            asks: SlotMap::default(),
            allocations: SlotMap::default(),
            opportunistic: amount::Tally::default(),
            sizes: sizes::Sizes::default(),
            parking: parking::Parking::default(),
            holds: BTreeMap::new(),
            opportunistic_turns: BTreeMap::new(),
            unfinished: false,
            resized: false,
            users_to_review: BTreeSet::new(),
            masters_to_review: BTreeSet::new(),
            borrowing_masters: BTreeSet::new(),
            borrowing_review: None,
        }
    }

    /// The rules that it was made with.
    pub fn rules(&self) -> &SchedulingRules {
        &self.rules
    }
}
