//! A scheduler with a clock, audited after each pass, and short ways to say things to it.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

pub(super) use ironwool_model::*;

pub(super) use crate::waiting::Obstacle;
pub(super) use crate::*;

pub(super) const GB: i64 = 1024;
pub(super) const GPU: &str = "yarn.io/gpu";

pub(super) struct Rig {
    scheduler: Scheduler,
    pub(super) clock: Timestamp,
    pub(super) nodes: Vec<NodeKey>,
    /// What the last pass has preempted.
    pub(super) last_taken: Vec<Taken>,
    submitted: i32,
}

impl Rig {
    /// Nodes of these sizes in GB, with 8 vcores each. They are h0, h1 and so on, two to a rack.
    pub(super) fn with(
        rules: SchedulingRules,
        queues: Vec<QueueDefinition>,
        nodes: &[i64],
    ) -> Self {
        let scheduler = Scheduler::new(rules, QueueDefinition::root(queues));
        let (clock, last_taken) = (Timestamp(0), Vec::new());
        let mut rig = Self { scheduler, clock, nodes: Vec::new(), last_taken, submitted: 0 };
        for size in nodes {
            rig.node(&Resource::new(size * GB, 8));
        }
        rig
    }

    /// The same, with one queue named `default`.
    pub(super) fn new(nodes: &[i64]) -> Self {
        Self::with(rules(), vec![queue("default", 1.0)], nodes)
    }

    pub(super) fn node(&mut self, capacity: &Resource) -> NodeKey {
        let number = self.nodes.len();
        let id = NodeId { host: format!("h{number}").into(), port: 8041 };
        let node = self.add_node(id, &format!("/r{}", number / 2), capacity);
        self.set_node_status(node, NodeStatus::Ready);
        self.nodes.push(node);
        node
    }

    pub(super) fn try_app(&mut self, user: &str, queue: &str) -> Result<AppKey, QueueError> {
        self.submitted += 1;
        let id = ApplicationId { cluster_timestamp: 1, number: self.submitted };
        let queue = self.find_leaf(queue)?;
        self.add_application(id, user, queue, 0)
    }

    pub(super) fn app_in(&mut self, user: &str, queue: &str) -> AppKey {
        self.try_app(user, queue).unwrap()
    }

    pub(super) fn app(&mut self) -> AppKey {
        self.app_in("alice", "default")
    }

    /// Sends rows, and runs a pass.
    pub(super) fn ask(&mut self, app: AppKey, rows: &[ResourceRequest]) -> Vec<Grant> {
        self.update_asks(app, rows).unwrap();
        self.pass()
    }

    /// Asks for a master of this many GB, and runs a pass.
    pub(super) fn master(&mut self, app: AppKey, size: i64) -> Vec<Grant> {
        self.ask_for_master(app, &[any(size, 1)], &[]).unwrap();
        self.pass()
    }

    /// Releases grants, and runs a pass.
    pub(super) fn free(&mut self, grants: &[Grant]) -> Vec<Grant> {
        grants.iter().for_each(|grant| self.release(grant.key));
        self.pass()
    }

    /// Lets time go by, and runs a pass.
    pub(super) fn after(&mut self, milliseconds: u64) -> Vec<Grant> {
        self.clock = self.clock + Duration::from_millis(milliseconds);
        self.pass()
    }

    /// Schedules, and delivers the grants.
    pub(super) fn pass(&mut self) -> Vec<Grant> {
        let grants = self.pass_undelivered();
        grants.iter().for_each(|grant| self.grants_delivered(grant.app));
        self.audit();
        grants
    }

    /// Like the ResourceManager, it goes on for as long as the scheduler wants to.
    pub(super) fn pass_undelivered(&mut self) -> Vec<Grant> {
        let mut grants = Vec::new();
        let rests = (0..100).any(|_| {
            self.scheduler.schedule(self.clock, &mut grants);
            self.next_wake().is_none_or(|wake| wake > self.clock)
        });
        assert!(rests, "the scheduler is busy for ever");
        self.last_taken = self.take_preemptions().taken;
        self.audit();
        grants
    }

    pub(super) fn refresh_with(
        &mut self,
        queues: Vec<QueueDefinition>,
    ) -> Result<(), RefreshError> {
        let rules = self.rules().clone();
        self.refresh(rules, QueueDefinition::root(queues))
    }

    pub(super) fn used_gb(&self, app: AppKey) -> i64 {
        self.application_usage(app).used.memory_mb / GB
    }

    pub(super) fn hosts(&self, grants: &[Grant]) -> Vec<String> {
        grants.iter().map(|grant| self.node_id(grant.node).unwrap().host.to_string()).collect()
    }

    pub(super) fn why(&self, app: AppKey) -> Obstacle {
        self.wait_reason(app).expect("the application waits").obstacle
    }

    #[track_caller]
    pub(super) fn assert_why(&self, app: AppKey, expected: &str) {
        let reason = self.wait_reason(app).expect("the application waits").to_string();
        assert!(reason.contains(expected), "{reason}");
    }
}

impl Deref for Rig {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Scheduler {
        &mut self.scheduler
    }
}

/// Apache's defaults, with sizes in steps of 128 MB.
pub(super) fn rules() -> SchedulingRules {
    SchedulingRules { minimum_allocation: Resource::new(128, 1), ..SchedulingRules::default() }
}

/// The same, counting vcores and GPUs too.
pub(super) fn dominant_rules() -> SchedulingRules {
    let mut rules = SchedulingRules { accounting: Accounting::Dominant, ..rules() };
    rules.resource_types.push(ResourceType { name: GPU.to_owned(), unit: String::new() });
    rules.maximum_allocation.set(GPU, 4);
    rules
}

/// A leaf in which one user, or the masters, may take everything.
pub(super) fn queue(name: &str, capacity: f64) -> QueueDefinition {
    let leaf = QueueDefinition::leaf(name, capacity);
    QueueDefinition { user_limit_factor: None, masters_share: 1.0, ..leaf }
}

pub(super) fn parent(name: &str, capacity: f64, children: Vec<QueueDefinition>) -> QueueDefinition {
    QueueDefinition { children, ..queue(name, capacity) }
}

pub(super) fn capped(maximum_capacity: f64, queue: QueueDefinition) -> QueueDefinition {
    QueueDefinition { maximum_capacity: maximum_capacity.into(), ..queue }
}

/// So many containers of this many GB, anywhere.
pub(super) fn any(size: i64, count: i32) -> ResourceRequest {
    ResourceRequest::anywhere(Resource::new(size * GB, 1), count)
}

/// So many containers of 1 GB at a host or a rack.
pub(super) fn at(location: &str, count: i32) -> ResourceRequest {
    ResourceRequest { location: location.to_owned(), ..any(1, count) }
}

pub(super) fn priority(priority: i32, row: ResourceRequest) -> ResourceRequest {
    ResourceRequest { priority, ..row }
}

pub(super) fn strict(row: ResourceRequest) -> ResourceRequest {
    ResourceRequest { relax_locality: false, ..row }
}

pub(super) fn labelled(label: &str, row: ResourceRequest) -> ResourceRequest {
    ResourceRequest { node_label: Some(label.to_owned()), ..row }
}

pub(super) fn opportunistic(row: ResourceRequest) -> ResourceRequest {
    ResourceRequest { execution_type: ExecutionType::Opportunistic, ..row }
}

pub(super) fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

pub(super) fn apps(grants: &[Grant]) -> Vec<AppKey> {
    grants.iter().map(|grant| grant.app).collect()
}
