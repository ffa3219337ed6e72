//! A node that starts nothing, and reports as a real one does.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use ironwool_model::{
    Container, ContainerId, ContainerState, ContainerStatus, ContainerSubState, ExitStatus,
    HADOOP_VERSION, Heartbeat, MasterKey, NodeAction, NodeHealth, NodeId, NodeOrders,
    NodeRegistration,
};
use ironwool_wire::TrackerClient;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::{Error, MAX_NODES, World};

/// Apache's ResourceManager resolves each host, so they are addresses. Nobody calls them, since
/// the masters are unmanaged, and nothing listens on this port.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 64, 0, 0);
const PORT: u16 = 1;
const FIRST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(60);

fn id_of(number: u32) -> NodeId {
    NodeId::new(Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + number).to_string(), PORT)
}

/// `None` for a node that is not simulated.
pub(crate) fn number_of(id: &NodeId) -> Option<u32> {
    let number = id.host.parse::<Ipv4Addr>().ok()?.to_bits().checked_sub(FIRST_ADDRESS.to_bits());
    number.filter(|number| id.port == PORT && *number < MAX_NODES)
}

struct Task {
    id: ContainerId,
    ends: Instant,
    exit_status: ExitStatus,
}

/// What runs on each node.
pub(crate) struct Nodes(Vec<Mutex<Vec<Task>>>);

impl Nodes {
    pub(crate) fn new(count: u32) -> Self {
        Self((0..count).map(|_| Mutex::default()).collect())
    }

    /// Stands for `startContainers`. False if the node is not one of these.
    pub(crate) fn start(&self, container: &Container, ends: Instant) -> bool {
        let number = number_of(&container.node).filter(|number| (*number as usize) < self.0.len());
        let task = Task { id: container.id, ends, exit_status: ExitStatus::SUCCESS };
        number.map(|number| self.tasks(number).push(task)).is_some()
    }

    fn tasks(&self, number: u32) -> MutexGuard<'_, Vec<Task>> {
        self.0[number as usize].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Node {
    world: Arc<World>,
    number: u32,
    id: NodeId,
    tracker: TrackerClient,
    response_id: i32,
    token_sequence: i64,
    container_key: Option<MasterKey>,
    node_key: Option<MasterKey>,
}

impl Node {
    pub(crate) async fn join(
        world: Arc<World>,
        number: u32,
        tracker: TrackerClient,
    ) -> Result<Self, Error> {
        let mut node = Self {
            world,
            number,
            id: id_of(number),
            tracker,
            response_id: 0,
            token_sequence: 0,
            container_key: None,
            node_key: None,
        };
        node.register().await?;
        Ok(node)
    }

    pub(crate) async fn run(mut self, leave: CancellationToken) -> Result<(), Error> {
        // Spread evenly and in order, so that those of one connection share its reads and writes.
        let phase = FIRST_INTERVAL * self.number / self.world.plan.nodes;
        let mut due = next_after(self.world.began + phase, FIRST_INTERVAL);
        // Waiting on the token too would put all nodes on one lock. They leave within a heartbeat.
        while !leave.is_cancelled() {
            sleep_until(due).await;
            let began = Instant::now();
            let orders = self.tracker.heartbeat(self.report(began)).await?;
            self.world.meter.tally().heartbeat.add(began.elapsed());
            let interval = Duration::from_millis(orders.next_heartbeat_ms.try_into().unwrap_or(0));
            let interval = if interval.is_zero() { FIRST_INTERVAL } else { interval };
            due = next_after(due, interval.min(LONGEST_INTERVAL));
            if orders.action == NodeAction::Normal {
                self.obey(orders);
            } else {
                self.world.meter.tally().nodes_lost += 1;
                Box::pin(self.register()).await?;
            }
        }
        Ok(self.tracker.unregister(self.id.clone()).await?)
    }

    async fn register(&mut self) -> Result<(), Error> {
        self.world.nodes.tasks(self.number).clear();
        let registration = NodeRegistration {
            id: self.id.clone(),
            http_port: PORT,
            capacity: self.world.plan.node_size.clone(),
            version: HADOOP_VERSION.to_owned(),
            health: Some(healthy()),
            ..NodeRegistration::default()
        };
        let welcome = self.tracker.register(registration).await?;
        if welcome.action != NodeAction::Normal {
            return Err(Error::TurnedAway { node: self.id.to_string(), why: welcome.diagnostics });
        }
        (self.container_key, self.node_key) = (welcome.container_key, welcome.node_key);
        self.response_id = 0;
        Ok(())
    }

    /// As with Apache's nodes, an end is in one heartbeat, which is repeated until it is answered.
    fn report(&self, now: Instant) -> Heartbeat {
        let mut tasks = self.world.nodes.tasks(self.number);
        let containers = tasks.iter().map(|task| self.status(task, task.ends <= now)).collect();
        tasks.retain(|task| task.ends > now);
        Heartbeat {
            node: self.id.clone(),
            response_id: self.response_id,
            health: healthy(),
            containers,
            container_key: self.container_key.clone(),
            node_key: self.node_key.clone(),
            token_sequence: self.token_sequence,
            ..Heartbeat::default()
        }
    }

    fn status(&self, task: &Task, has_ended: bool) -> ContainerStatus {
        let (state, sub_state, exit_status) = match has_ended {
            true => (ContainerState::Complete, ContainerSubState::Done, task.exit_status),
            false => (ContainerState::Running, ContainerSubState::Running, ExitStatus::INVALID),
        };
        // As Ironwool's nodes have them. They differ from one container to the next, as real ones do.
        let memory_mb = (100 + task.id.counter() % 400).to_string();
        let measured = [
            ("MEMORY_PEAK_MB", &*memory_mb),
            ("MEMORY_USED_MB", &*memory_mb),
            ("CORES_USED", "0.95"),
        ];
        ContainerStatus {
            id: task.id,
            state,
            sub_state: Some(sub_state),
            exit_status,
            resource: Some(self.world.plan.container_size.clone()),
            attributes: measured.into_iter().take(if has_ended { 1 } else { 3 }).collect(),
            ..ContainerStatus::default()
        }
    }

    fn obey(&mut self, orders: NodeOrders) {
        (self.response_id, self.token_sequence) = (orders.response_id, orders.token_sequence);
        self.container_key = orders.container_key.or(self.container_key.take());
        self.node_key = orders.node_key.or(self.node_key.take());
        if !orders.kill.is_empty() {
            let mut tasks = self.world.nodes.tasks(self.number);
            for task in tasks.iter_mut().filter(|task| orders.kill.contains(&task.id)) {
                (task.ends, task.exit_status) =
                    (Instant::now(), ExitStatus::KILLED_BY_RESOURCE_MANAGER);
            }
        }
    }
}

/// The first time in step with `last` that is still ahead. As with a real node, a late answer is
/// not made up for.
fn next_after(last: Instant, interval: Duration) -> Instant {
    last + interval.mul_f64(last.elapsed().div_duration_f64(interval).floor() + 1.0)
}

fn healthy() -> NodeHealth {
    NodeHealth { healthy: true, checked: SystemTime::now().into(), ..NodeHealth::default() }
}
