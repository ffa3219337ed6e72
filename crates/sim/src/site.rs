//! The cluster and the jobs of one seed.
//!
//! Every job can run to its end on any two of the nodes, whatever the other jobs hold. So a job that
//! never ends shows a fault, and not a lack of room.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use ironwool_model::{
    Accounting, Capacity, NodeId, QueueDefinition, Resource, SchedulerKind, SchedulingRules,
};
use ironwool_rm_core::{Config, DelegationRules, KeyRules};

use crate::world::Millis;

pub(crate) const NODE_EXPIRY: Millis = 12_000;
pub(crate) const MASTER_EXPIRY: Millis = 15_000;
pub(crate) const GRANT_EXPIRY: Millis = 10_000;
const DAY: Duration = Duration::from_secs(86_400);

/// Every queue that has a maximum, with its share of the cluster.
pub(crate) const MAXIMA: [(&str, f64); 2] = [("root.capped", 0.5), ("root.capped.small", 0.375)];
pub(crate) const OPEN_QUEUE: &str = "root.open";
/// The first jobs go here, one to each. All others go to the open queue.
const CAPPED_LEAVES: [&str; 2] = ["root.capped.small", "root.capped.large"];

pub(crate) struct Site {
    /// One with a store of its own, or two that share one and elect a leader.
    pub(crate) managers: usize,
    pub(crate) manager: Config,
    pub(crate) nodes: Vec<ironwool_nm_core::Config>,
    pub(crate) jobs: Vec<Job>,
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
}

impl Site {
    pub(crate) fn choose(random: &mut Rng) -> Self {
        let manager = manager_config(random);
        let recovers = random.u8(..5) > 0;
        let nodes = (0..random.usize(3..=4)).map(|n| node_config(n, random.i64(4..=6), recovers));
        let nodes = nodes.collect();
        let jobs = (0..random.usize(2..=5)).map(|j| Job::choose(j, &manager, random)).collect();
        Self { managers: random.usize(1..=2), manager, nodes, jobs }
    }

    pub(crate) fn node_index(&self, id: &NodeId) -> usize {
        usize::from(id.port)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { managers, manager, nodes, jobs } = self;
        writeln!(f, "{managers} ResourceManagers, {:?}", manager.scheduling)?;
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
        Self {
            user: if random.bool() { "alice" } else { "bob" },
            queue: CAPPED_LEAVES.get(index).filter(|_| random.u8(..4) > 0).unwrap_or(&OPEN_QUEUE),
            is_unmanaged,
            keeps_containers: !is_unmanaged && random.u8(..3) == 0,
            max_attempts: random.i32(1..=4),
            lifetime_seconds: (random.u8(..12) == 0).then(|| random.i64(1..30)),
            tasks,
            task_gigabytes: random.i64(1..=2),
            task_time,
            is_opportunistic: manager.scheduling.opportunistic && random.u8(..3) == 0,
        }
    }
}

pub(crate) fn gigabytes(count: i64) -> Resource {
    Resource::new(1024 * count, 1)
}

fn duration(millis: Millis) -> Duration {
    Duration::from_millis(millis.unsigned_abs())
}

fn manager_config(random: &mut Rng) -> Config {
    let kind = if random.u8(..3) == 0 { SchedulerKind::Fair } else { SchedulerKind::Capacity };
    let counts_all = kind == SchedulerKind::Fair || random.bool();
    let key_interval = if random.u8(..3) == 0 { duration(random.i64(5_000..60_000)) } else { DAY };
    Config {
        scheduling: SchedulingRules {
            kind,
            accounting: if counts_all { Accounting::Dominant } else { Accounting::Memory },
            opportunistic: random.u8(..4) == 0,
            ..SchedulingRules::default()
        },
        queues: queues(kind, random),
        resource_profiles: None,
        web_url: "http://manager".to_owned(),
        administrators: None,
        node_expiry: duration(NODE_EXPIRY),
        node_wait: duration(random.i64(1_000..6_000)),
        master_expiry: duration(MASTER_EXPIRY),
        grant_expiry: duration(GRANT_EXPIRY),
        log_status_timeout: None,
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
    }
}

fn queues(kind: SchedulerKind, random: &mut Rng) -> QueueDefinition {
    let masters_share = if random.bool() { 0.5 } else { 1.0 };
    let minimum_user_share = if random.bool() { 0.5 } else { 1.0 };
    let queue = |name: &str, maximum: f64, children| QueueDefinition {
        capacity: match kind {
            SchedulerKind::Capacity => Capacity::share(0.5),
            SchedulerKind::Fair => Capacity::weight(1.0),
        },
        maximum_capacity: Capacity::share(maximum),
        user_limit_factor: None,
        minimum_user_share,
        masters_share,
        children,
        ..QueueDefinition::leaf(name, 0.5)
    };
    let [(_, capped), (_, small)] = MAXIMA;
    let leaves = vec![queue("small", small / capped, Vec::new()), queue("large", 1.0, Vec::new())];
    QueueDefinition::root(vec![queue("open", 1.0, Vec::new()), queue("capped", capped, leaves)])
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
        retry_minimum_interval: Duration::from_secs(1),
        delete_delay: Some(Duration::ZERO),
        log_retention: DAY,
        aggregation: None,
        aux_services: Vec::new(),
        recovers,
    }
}
