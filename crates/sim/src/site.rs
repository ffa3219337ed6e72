//! The cluster and the jobs of one seed.
//!
//! Every job can run to its end on any two of the nodes, whatever the other jobs hold. So a job that
//! never ends shows a fault, and not a lack of room.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use ironwool_model::{
    Accounting, Capacity, NodeChoice, NodeId, PlacementRules, PlanPolicy, Portion, PreemptionRules,
    PreemptionWithinQueues, QueueDefinition, QueueOrder, QueuePreemption, ReservationRules,
    Resource, SchedulerKind, SchedulingRules,
};
use ironwool_rm_core::{Config, DelegationRules, KeyRules};

use crate::world::Millis;

pub(crate) const NODE_EXPIRY: Millis = 12_000;
pub(crate) const MASTER_EXPIRY: Millis = 15_000;
pub(crate) const GRANT_EXPIRY: Millis = 10_000;
const DAY: Duration = Duration::from_secs(86_400);

/// The queues that have a maximum.
pub(crate) const CAPPED: [&str; 2] = ["root.capped", "root.capped.small"];
pub(crate) const PLANNED_QUEUE: &str = "root.planned";
pub(crate) const OPEN_QUEUE: &str = "root.open";
/// The first jobs go here, one to each. The others go to queues without a maximum.
const CAPPED_LEAVES: [&str; 2] = ["root.capped.small", "root.capped.large"];

pub(crate) struct Site {
    /// One with a store of its own, or two that share one and elect a leader.
    pub(crate) managers: usize,
    pub(crate) manager: Config,
    /// What `manager.queues` was made from. A refresh changes both.
    pub(crate) queues: QueueFile,
    pub(crate) nodes: Vec<ironwool_nm_core::Config>,
    pub(crate) jobs: Vec<Job>,
}

/// What a site may change in its queues.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QueueFile {
    kind: SchedulerKind,
    capped_maximum: f64,
    masters_share: f64,
    minimum_user_share: f64,
    order: QueueOrder,
    maximum_running: Option<u32>,
}

/// What a client submits, and what its master then does.
#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) user: &'static str,
    pub(crate) queue: &'static str,
    pub(crate) is_unmanaged: bool,
    pub(crate) keeps_containers: bool,
    pub(crate) max_attempts: i32,
    pub(crate) lifetime_seconds: Option<i64>,
    pub(crate) tasks: u32,
    pub(crate) task_gigabytes: i64,
    pub(crate) task_time: Range<Millis>,
    pub(crate) is_opportunistic: bool,
    pub(crate) is_gang: bool,
}

impl Site {
    pub(crate) fn choose(random: &mut Rng) -> Self {
        let kind = if random.u8(..3) == 0 { SchedulerKind::Fair } else { SchedulerKind::Capacity };
        let queues = QueueFile::choose(kind, random);
        let manager = manager_config(queues, random);
        let recovers = random.u8(..5) > 0;
        let nodes = (0..random.usize(3..=4)).map(|n| node_config(n, random.i64(4..=6), recovers));
        let nodes = nodes.collect();
        let jobs = (0..random.usize(2..=5)).map(|j| Job::choose(j, &manager, random)).collect();
        Self { managers: random.usize(1..=2), manager, queues, nodes, jobs }
    }

    pub(crate) fn node_index(&self, id: &NodeId) -> usize {
        usize::from(id.port)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { managers, manager, queues, nodes, jobs } = self;
        writeln!(f, "{managers} ResourceManagers, {queues:?}, {:?}", manager.scheduling)?;
        for node in nodes {
            writeln!(f, "{} offers {}, recovers: {}", node.id, node.capacity, node.recovers)?;
        }
        jobs.iter().try_for_each(|job| writeln!(f, "{job:?}"))
    }
}

impl Job {
    fn choose(index: usize, manager: &Config, random: &mut Rng) -> Self {
        let is_unmanaged = random.u8(..6) == 0;
        let (tasks, task_time) = match random.u8(..3) {
            0 => (random.u32(1..=4), 8_000..30_000),
            _ => (random.u32(1..=8), 20..8_000),
        };
        let task_gigabytes = random.i64(1..=2);
        Self {
            user: if random.bool() { "alice" } else { "bob" },
            queue: match CAPPED_LEAVES.get(index) {
                Some(leaf) if random.u8(..4) > 0 => leaf,
                _ if random.u8(..4) == 0 => PLANNED_QUEUE,
                _ => OPEN_QUEUE,
            },
            is_unmanaged,
            keeps_containers: !is_unmanaged && random.u8(..3) == 0,
            max_attempts: random.i32(1..=4),
            lifetime_seconds: (random.u8(..12) == 0).then(|| random.i64(1..30)),
            tasks,
            task_gigabytes,
            task_time,
            is_opportunistic: manager.scheduling.opportunistic && random.u8(..3) == 0,
            is_gang: i64::from(tasks) * task_gigabytes <= 2 && random.bool(),
        }
    }
}

pub(crate) fn gigabytes(count: i64) -> Resource {
    Resource::new(1024 * count, 1)
}

fn duration(millis: Millis) -> Duration {
    Duration::from_millis(millis.unsigned_abs())
}

fn manager_config(queues: QueueFile, random: &mut Rng) -> Config {
    let kind = queues.kind;
    let counts_all = kind == SchedulerKind::Fair || random.bool();
    let key_interval = if random.u8(..3) == 0 { duration(random.i64(5_000..60_000)) } else { DAY };
    Config {
        scheduling: SchedulingRules {
            kind,
            accounting: if counts_all { Accounting::Dominant } else { Accounting::Memory },
            opportunistic: random.u8(..4) == 0,
            node_choice: if random.u8(..4) == 0 { NodeChoice::Pack } else { NodeChoice::Spread },
            preemption: random.bool().then(|| preemption_rules(random)),
            reservations: ReservationRules { enabled: true, ..ReservationRules::default() },
            ..SchedulingRules::default()
        },
        queues: queues.root(),
        placement: PlacementRules::default(),
        resource_profiles: None,
        web_url: "http://manager".to_owned(),
        administrators: None,
        lists_only_viewable: false,
        membership: Default::default(),
        node_sizes: Default::default(),
        node_expiry: duration(NODE_EXPIRY),
        node_wait: duration(random.i64(1_000..6_000)),
        master_expiry: duration(MASTER_EXPIRY),
        grant_expiry: duration(GRANT_EXPIRY),
        log_status_timeout: None,
        max_wait: None,
        default_max_attempts: 2,
        global_max_attempts: 10,
        master_blacklist_threshold: Some(0.2),
        max_completed_applications: random.usize(..4),
        has_archive: true,
        max_priority: 10,
        max_tags: 10,
        max_tag_length: 100,
        lowercase_tags: true,
        diagnostics_limit_bytes: 1024,
        auto_update_containers: random.u8(..4) == 0,
        keys: KeyRules { container: key_interval, node: key_interval, master: key_interval },
        delegation: DelegationRules {
            key_roll_interval: DAY,
            renew_interval: DAY,
            max_lifetime: DAY,
        },
        renewal: None,
        client_tokens: true,
        history: Some(ironwool_rm_core::HistoryScope::AllContainers),
    }
}

/// Quick enough to strike within a storm.
fn preemption_rules(random: &mut Rng) -> PreemptionRules {
    PreemptionRules {
        interval: duration(500),
        notice: duration(random.i64(0..3_000)),
        share_per_round: 1.0,
        excess_per_round: 1.0,
        within_queues: random.bool().then(PreemptionWithinQueues::default),
        ..PreemptionRules::default()
    }
}

impl QueueFile {
    pub(crate) fn choose(kind: SchedulerKind, random: &mut Rng) -> Self {
        Self {
            kind,
            capped_maximum: if random.bool() { 0.5 } else { 0.75 },
            masters_share: if random.bool() { 0.5 } else { 1.0 },
            minimum_user_share: if random.bool() { 0.5 } else { 1.0 },
            order: if random.bool() { QueueOrder::Fifo } else { QueueOrder::Fair },
            maximum_running: (random.u8(..4) == 0).then(|| random.u32(1..=2)),
        }
    }

    /// The share of the cluster that each of [`CAPPED`] may take.
    pub(crate) fn maxima(&self) -> [f64; CAPPED.len()] {
        [self.capped_maximum, self.capped_maximum * 0.75]
    }

    pub(crate) fn root(&self) -> QueueDefinition {
        let leaf = |name: &str, share: f64, maximum: f64| QueueDefinition {
            capacity: match self.kind {
                SchedulerKind::Capacity => Capacity::share(share),
                SchedulerKind::Fair => Capacity::weight(share),
            },
            maximum_capacity: Capacity::uniform(Portion::OfCluster(maximum)),
            user_limit_factor: None,
            minimum_user_share: self.minimum_user_share,
            masters_share: self.masters_share,
            order: self.order,
            preemption: QueuePreemption {
                fair_share_timeout: Some(duration(1_000)),
                fair_share_threshold: 1.0,
                ..QueuePreemption::default()
            },
            ..QueueDefinition::leaf(name, share)
        };
        let [capped, small] = self.maxima();
        let children = vec![leaf("small", 0.5, small), leaf("large", 0.5, capped)];
        QueueDefinition::root(vec![
            QueueDefinition { maximum_running: self.maximum_running, ..leaf("open", 0.25, 1.0) },
            QueueDefinition {
                reservable: Some(PlanPolicy::default()),
                ..leaf("planned", 0.25, 1.0)
            },
            QueueDefinition { children, ..leaf("capped", 0.5, capped) },
        ])
    }
}

/// A node's port is its index.
fn node_config(index: usize, gigabytes: i64, recovers: bool) -> ironwool_nm_core::Config {
    ironwool_nm_core::Config {
        id: NodeId::new(format!("node{index}"), index as u16),
        http_port: 8042,
        capacity: Resource::new(1024 * gigabytes, gigabytes),
        opportunistic_queue_length: 10,
        cache_target_bytes: 1 << 30,
        downloads_per_application: 2,
        diagnostics_limit_bytes: 1024,
        gpus: None,
        sigkill_delay: Duration::ZERO,
        retry_minimum_interval: Duration::from_secs(1),
        delete_delay: Some(Duration::ZERO),
        log_retention: DAY,
        aggregation: None,
        aux_services: Vec::new(),
        recovers,
    }
}
