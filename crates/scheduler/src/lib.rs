//! Decides which application gets which room, by the rules of Apache's CapacityScheduler or
//! of its FairScheduler.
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
//! reports are empty. That of a queue is not: see [`Scheduler::has_queue`].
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
//! | A limit on running applications | the application | another's end | `running` |
//! | Locality or a blacklist | the ask | room where it may go, or time | `parking` |
//! | A placement constraint | the ask | room where it holds, or a change of a tag or node | `constraints` |
//! | The rest of its gang | the ask | a review, a few times a second | `gangs` |
//!
//! The pass itself is in `schedule`, and `waiting` tells users what stops their asks.

#![warn(missing_docs)]

mod accounts;
mod allocations;
mod amount;
mod applications;
mod asks;
mod capacities;
mod cluster;
mod constraints;
mod demand;
mod errors;
mod fair_shares;
mod gangs;
mod holds;
mod limits;
mod line;
mod loans;
mod maps;
mod masters;
mod nodes;
mod parking;
mod partitions;
mod placement;
mod preemption;
mod queues;
mod recovery;
mod refresh;
mod reports;
mod requests;
mod resize;
mod running;
mod savings;
mod schedule;
mod sizes;
mod standing;
#[cfg(test)]
mod tests;
mod usage;
mod users;
mod waiting;
mod work;

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{QueueDefinition, SchedulingRules, Timestamp};
use slotmap::{SlotMap, new_key_type};

pub use allocations::{Grant, GrantKind};
pub use constraints::{ConstrainedAsk, ConstraintError, Ticket, check_constraint};
pub use errors::{PartitionError, QueueError, RefreshError, RequestError, ResizeError, SizeBound};
pub use nodes::NodeStatus;
pub use preemption::{Preemptions, Taken};
pub use reports::Usage;
pub use requests::MAX_REQUEST_ROWS;
pub use resize::Increase;
pub use usage::{PartitionUsage, QueueApplications, QueueUsage, UserUsage};
pub use waiting::{Census, WaitReason};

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
    /// The cluster against which applications' dominant shares are measured.
    yardstick: amount::Amount,

    cluster: cluster::Cluster,
    queues: SlotMap<QueueKey, queues::Queue>,
    root: QueueKey,
    queue_names: BTreeMap<String, BTreeSet<QueueKey>>,
    /// Stopped queues that the site no longer has. They go once they are empty.
    retired: BTreeSet<QueueKey>,
    users: SlotMap<UserKey, users::User>,
    applications: SlotMap<AppKey, applications::Application>,
    asks: SlotMap<AskKey, asks::Ask>,
    allocations: SlotMap<AllocationKey, allocations::Allocation>,
    /// All opportunistic containers.
    opportunistic: amount::Tally,

    sizes: sizes::Sizes,
    parking: parking::Parking,
    constraints: constraints::Constraints,
    holds: BTreeMap<SizeKey, holds::Hold>,
    savings: savings::Savings,
    lobby: running::Lobby,
    gangs: gangs::Gangs,
    preemption: preemption::Preemption,
    /// How many allocations there have been.
    last_serial: u64,
    /// Asks that have declined the idle room of a shared partition.
    choosy_borrowers: BTreeSet<AskKey>,
    opportunistic_turns: BTreeMap<u64, AskKey>,

    /// The last pass stopped at its limit.
    unfinished: bool,
    /// The queues' shares have changed since the last pass, and every limit with them.
    resized: bool,
    /// Leaves whose blocked users may be under the limit again.
    users_to_review: BTreeSet<(QueueKey, partitions::Line)>,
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
        let measure = amount::Measure::new(&rules);
        let mut scheduler = Self {
            rules,
            cluster: cluster::Cluster::new(measure.clone()),
            measure,
            now: Timestamp::default(),
            capped_by_nodes: false,
            yardstick: amount::Amount::ZERO,
            queues: SlotMap::default(),
            root: QueueKey::default(),
            queue_names: BTreeMap::new(),
            retired: BTreeSet::new(),
            users: SlotMap::default(),
            applications: SlotMap::default(),
            asks: SlotMap::default(),
            allocations: SlotMap::default(),
            opportunistic: amount::Tally::default(),
            sizes: sizes::Sizes::default(),
            parking: parking::Parking::default(),
            constraints: constraints::Constraints::default(),
            holds: BTreeMap::new(),
            savings: savings::Savings::default(),
            lobby: running::Lobby::default(),
            gangs: gangs::Gangs::default(),
            preemption: preemption::Preemption::default(),
            last_serial: 0,
            choosy_borrowers: BTreeSet::new(),
            opportunistic_turns: BTreeMap::new(),
            unfinished: false,
            resized: false,
            users_to_review: BTreeSet::new(),
            masters_to_review: BTreeSet::new(),
            borrowing_masters: BTreeSet::new(),
            borrowing_review: None,
        };
        scheduler.graft(None, root);
        scheduler.divide_cluster();
        scheduler
    }

    /// The rules that it was made with, or last refreshed with.
    pub fn rules(&self) -> &SchedulingRules {
        &self.rules
    }
}
