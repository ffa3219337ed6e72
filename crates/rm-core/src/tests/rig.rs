use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::*;

use crate::*;

pub(super) const SECOND: Duration = Duration::from_secs(1);
pub(super) const EXPIRY: Duration = Duration::from_secs(600);
const DAY: Duration = Duration::from_secs(86_400);

pub(super) fn config() -> Config {
    let queue = |name| QueueDefinition {
        masters_share: 1.0,
        user_limit_factor: None,
        ..QueueDefinition::leaf(name, 0.5)
    };
    Config {
        scheduling: SchedulingRules::default(),
        queues: QueueDefinition::root(vec![queue("default"), queue("other")]),
        placement: PlacementRules::default(),
        resource_profiles: None,
        web_url: "http://rm:8088".into(),
        administrators: None,
        lists_only_viewable: false,
        membership: Default::default(),
        node_sizes: Default::default(),
        node_expiry: EXPIRY,
        node_wait: 10 * SECOND,
        master_expiry: EXPIRY,
        grant_expiry: EXPIRY / 2,
        log_status_timeout: None,
        max_wait: None,
        default_max_attempts: 2,
        global_max_attempts: 1000,
        master_blacklist_threshold: Some(0.2),
        max_completed_applications: 1000,
        has_archive: false,
        max_priority: 0,
        max_tags: 10,
        max_tag_length: 100,
        lowercase_tags: true,
        diagnostics_limit_bytes: 1024,
        auto_update_containers: false,
        keys: KeyRules { container: DAY, node: DAY, master: DAY },
        delegation: DelegationRules {
            key_roll_interval: DAY,
            renew_interval: DAY,
            max_lifetime: 7 * DAY,
        },
        renewal: None,
        client_tokens: false,
        history: None,
    }
}

pub(super) fn alice() -> User {
    User::named("alice")
}

pub(super) fn gigabytes(count: i64) -> Resource {
    Resource::new(1024 * count, 1)
}

/// A core with a store that keeps up, and nodes that obey.
pub(super) struct Rig {
    pub(super) core: Core,
    pub(super) now: Now,
    pub(super) launches: Vec<MasterLaunch>,
    pub(super) wakes: Vec<Topic>,
    pub(super) errands: Vec<Errand>,
    pub(super) milestones: Vec<Milestone>,
    pub(super) records: Vec<Record>,
    stored: Snapshot,
    pub(super) nodes: BTreeMap<NodeId, FakeNode>,
    response_ids: BTreeMap<AttemptId, i32>,
}

#[derive(Default)]
pub(super) struct FakeNode {
    pub(super) response_id: i32,
    pub(super) containers: BTreeMap<ContainerId, Option<ExitStatus>>,
    pub(super) unhealthy: bool,
    pub(super) silent: bool,
}

impl Rig {
    pub(super) fn new(hosts: &[&str]) -> Self {
        Self::with(config(), hosts)
    }

    pub(super) fn with(config: Config, hosts: &[&str]) -> Self {
        let now = Now { wall: Timestamp(1_700_000_000_000), steady: Timestamp(0) };
        let mut rig = Self {
            core: Core::new(config, Snapshot::default(), secrets(1), now),
            stored: Snapshot::default(),
            now,
            launches: Vec::new(),
            wakes: Vec::new(),
            errands: Vec::new(),
            milestones: Vec::new(),
            records: Vec::new(),
            nodes: BTreeMap::new(),
            response_ids: BTreeMap::new(),
        };
        rig.settle();
        for host in hosts {
            rig.register(host);
            rig.beat(host);
        }
        rig
    }

    pub(super) fn call<T>(&mut self, call: impl FnOnce(&mut Cluster) -> T) -> T {
        let answer = self.core.handle(self.now, call).value;
        self.settle();
        answer
    }

    /// The ResourceManager dies with all that it has not stored, and starts again.
    pub(super) fn restart(&mut self, config: Config) {
        self.core = Core::new(config, self.stored.clone(), secrets(self.records.len()), self.now);
        self.response_ids.clear();
        self.settle();
    }

    /// Restarts with a store from which such records have been set aside.
    pub(super) fn restart_without(&mut self, is_lost: impl Fn(&Record) -> bool) {
        self.records.retain(|record| !is_lost(record));
        self.stored = Snapshot::default();
        self.records.iter().for_each(|record| self.stored.apply(record.clone()));
        self.restart(config());
    }

    /// Stores all records, and collects all effects.
    pub(super) fn settle(&mut self) {
        if let Some((batch, records)) = self.core.poll_batch() {
            records.iter().for_each(|record| self.stored.apply(record.clone()));
            self.records.extend(records);
            self.core.handle_stored(batch);
        }
        while let Some(effect) = self.core.poll_effect() {
            match effect {
                Effect::LaunchMaster(launch) => self.launches.push(*launch),
                Effect::Wake(topic) => self.wakes.push(topic),
                Effect::Notice(_) => {}
                Effect::Errand(errand) => self.errands.push(*errand),
                Effect::Publish(milestones) => self.milestones.extend(milestones),
            }
        }
        let _no_answer = self.core.handle(self.now, |cluster| cluster.audit());
    }

    /// Lets time pass, in which every node that is not silent beats.
    pub(super) fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now.steady < end.steady {
            let step = end.steady.since(self.now.steady).min(if time > EXPIRY * 4 {
                EXPIRY / 2
            } else {
                SECOND
            });
            self.now = self.now + step;
            let beating = self.nodes.iter().filter(|(_, node)| !node.silent);
            for host in Vec::from_iter(beating.map(|(id, _)| id.host.clone())) {
                self.beat(&host);
            }
            self.core.handle_timers(self.now);
            self.settle();
        }
    }

    pub(super) fn node(&mut self, host: &str) -> &mut FakeNode {
        self.nodes.entry(node_id(host)).or_default()
    }

    pub(super) fn register(&mut self, host: &str) -> NodeWelcome {
        let node = self.node(host);
        node.response_id = 0;
        let known = node.statuses().map(|status| KnownContainer {
            id: status.id,
            state: status.state,
            exit_status: status.exit_status,
            resource: gigabytes(1),
            ..KnownContainer::default()
        });
        let registration = NodeRegistration {
            id: node_id(host),
            http_port: 8042,
            capacity: Resource::new(4096, 4),
            containers: known.collect(),
            ..NodeRegistration::default()
        };
        self.call(|cluster| cluster.register_node(registration, DEFAULT_RACK.into()))
    }

    pub(super) fn next_beat(&mut self, host: &str) -> Heartbeat {
        let node = self.node(host);
        Heartbeat {
            node: node_id(host),
            response_id: node.response_id,
            health: NodeHealth {
                healthy: !node.unhealthy,
                report: "a disk".into(),
                checked: Timestamp(1),
            },
            containers: node.statuses().collect(),
            ..Heartbeat::default()
        }
    }

    pub(super) fn beat(&mut self, host: &str) -> NodeOrders {
        let beat = self.next_beat(host);
        let orders = self.call(|cluster| cluster.heartbeat(beat)).orders.clone();
        let node = self.node(host);
        node.response_id = orders.response_id;
        node.containers.retain(|_, exit| exit.is_none());
        for id in &orders.kill {
            node.containers
                .entry(*id)
                .and_modify(|exit| *exit = Some(ExitStatus::KILLED_BY_RESOURCE_MANAGER));
        }
        orders
    }

    pub(super) fn start(&mut self, container: &Container) {
        self.node(&container.node.host).containers.insert(container.id, None);
        self.beat(&container.node.host);
    }

    pub(super) fn exit(&mut self, container: &Container, status: ExitStatus) -> NodeOrders {
        self.node(&container.node.host).containers.insert(container.id, Some(status));
        self.beat(&container.node.host)
    }

    pub(super) fn submission(&mut self) -> Submission {
        let id = self.call(Cluster::new_application).id;
        Submission { id: Some(id), master_resource: Some(gigabytes(1)), ..Submission::default() }
    }

    pub(super) fn submit(&mut self, change: impl FnOnce(&mut Submission)) -> ApplicationId {
        let mut submission = self.submission();
        change(&mut submission);
        let id = submission.id.unwrap();
        self.call(|cluster| cluster.submit(&alice(), submission)).unwrap();
        id
    }

    /// Starts the one master that is due, and registers it.
    pub(super) fn run_master(&mut self) -> Container {
        assert_eq!(self.launches.len(), 1);
        let container = self.launches.remove(0).container;
        self.call(|cluster| cluster.master_launched(container.id.attempt, Ok(())));
        self.start(&container);
        self.register_master(container.id.attempt).unwrap();
        container
    }

    pub(super) fn register_master(&mut self, attempt: AttemptId) -> Result<Registration, Refusal> {
        self.call(|cluster| cluster.register_master(attempt, MasterRegistration::default()))
    }

    pub(super) fn unmanaged(&mut self) -> AttemptId {
        let attempt = self.submit(|submission| submission.unmanaged = true).attempt(1);
        self.register_master(attempt).unwrap();
        attempt
    }

    pub(super) fn send(
        &mut self,
        attempt: AttemptId,
        request: AllocateRequest,
    ) -> Result<Allocation, Refusal> {
        let response_id = self.response_ids.get(&attempt).copied().unwrap_or(0);
        let token = MasterTokenIdentifier { attempt, key_id: 0 };
        let allocation = self
            .call(|cluster| cluster.allocate(token, AllocateRequest { response_id, ..request }))?;
        self.response_ids.insert(attempt, allocation.response.response_id);
        Ok(allocation)
    }

    pub(super) fn poll(&mut self, attempt: AttemptId) -> AllocateResponse {
        self.send(attempt, AllocateRequest::default()).unwrap().response.clone()
    }

    /// Asks for containers of one gigabyte, and gives those that the same call brings.
    pub(super) fn ask(&mut self, attempt: AttemptId, count: i32) -> Vec<Container> {
        self.send(attempt, asking(count)).unwrap().response.allocated.clone()
    }

    pub(super) fn report(&mut self, id: ApplicationId) -> ApplicationReport {
        self.call(|cluster| cluster.application_view(&alice(), id)).unwrap().report
    }
}

impl FakeNode {
    fn statuses(&self) -> impl Iterator<Item = ContainerStatus> {
        self.containers.iter().map(|(id, exit)| ContainerStatus {
            id: *id,
            state: if exit.is_some() { ContainerState::Complete } else { ContainerState::Running },
            exit_status: exit.unwrap_or_default(),
            ..ContainerStatus::default()
        })
    }
}

fn secrets(seed: usize) -> SecretSource {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    Box::new(move || std::array::from_fn(|_| random.u8(..)))
}

pub(super) fn node_id(host: &str) -> NodeId {
    NodeId::new(host, 8041)
}

pub(super) fn asking(count: i32) -> AllocateRequest {
    AllocateRequest {
        asks: vec![ResourceRequest::anywhere(gigabytes(1), count)],
        ..AllocateRequest::default()
    }
}

pub(super) fn exits(response: &AllocateResponse) -> Vec<(ContainerId, ExitStatus)> {
    response.completed.iter().map(|status| (status.id, status.exit_status)).collect()
}

impl Cluster {
    /// Applications, nodes and the scheduler agree on who holds what.
    fn audit(&self) {
        assert_eq!(self.census, self.fresh_census());
        let mut held: BTreeMap<NodeId, (i32, Resource)> = BTreeMap::new();
        for live in self.applications.each_live() {
            let counted = self.scheduler.application_usage(live.key).used_containers;
            assert_eq!(live.containers.len(), counted as usize);
            for holding in live.containers.values() {
                let (count, size) = held.entry(holding.node.clone()).or_default();
                *count += 1;
                *size += &holding.resource;
            }
        }
        let nodes = self.nodes(&[]);
        let running = nodes.iter().filter(|node| node.report.state == NodeState::Running).count();
        assert_eq!(running, self.cluster_metrics().active as usize);
        for NodeView { report, .. } in nodes {
            let (count, size) = held.remove(&report.id).unwrap_or_default();
            assert_eq!((report.containers, &report.used), (count, &size), "{report:?}");
            let may_overflow = self.run.epoch > 0 || self.nodes.is_resized(&report.id);
            assert!(size.memory_mb <= report.capacity.memory_mb || may_overflow);
            let may_work = [NodeState::Running, NodeState::Decommissioning];
            assert!(count == 0 || may_work.contains(&report.state));
        }
        assert!(held.is_empty());
    }
}
