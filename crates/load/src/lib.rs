//! Puts a ResourceManager under load, Ironwool's or Apache's, with simulated nodes and masters.
//!
//! They speak the real protocols, with real tokens. A master hands each container that it is
//! granted to its node, which starts nothing, reports it as running in every heartbeat until its
//! time is up, and then reports its end.

mod master;
mod meter;
mod node;

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use ironwool_client::{ClusterClient, Config};
use ironwool_hadoop_rpc::{CallError, Client, ClientBuilder, RetryPolicy};
use ironwool_model::{NodeState, Resource};
use ironwool_wire::TrackerClient;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use meter::{Figures, Latency};

use crate::master::Master;
use crate::meter::Meter;
use crate::node::{Node, Nodes};

/// So many addresses there are for them on loopback.
pub const MAX_NODES: u32 = 1_000_000;
const SETUPS_AT_ONCE: usize = 128;
const RETRY: RetryPolicy =
    RetryPolicy { total: Duration::from_secs(10), interval: Duration::from_millis(200) };

/// A load.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The ResourceManagers' ports for nodes.
    pub trackers: Vec<String>,
    /// Their ports for masters.
    pub schedulers: Vec<String>,
    pub nodes: u32,
    pub nodes_per_connection: u32,
    pub node_size: Resource,
    /// One that ends is replaced.
    pub applications: u32,
    pub application_life: Duration,
    /// The applications take turns among them.
    pub queues: Vec<String>,
    /// Between two calls of one master. The ResourceManager sets the nodes' pace.
    pub master_interval: Duration,
    /// How many containers all masters together ask for in a second.
    pub containers_per_second: f64,
    pub container_size: Resource,
    pub container_life: Duration,
}

/// Why a load could not begin or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Client(#[from] ironwool_client::Error),
    #[error(transparent)]
    Call(#[from] CallError),
    #[error(
        "the ResourceManager has a real node, {0}. Simulated ones would take real jobs' containers \
         and never run them, so use a ResourceManager that has no other work"
    )]
    InUse(String),
    #[error("the ResourceManager has turned the node {node} away: {why}")]
    TurnedAway { node: String, why: String },
    #[error("a simulated node or master has failed: {0}")]
    Bug(#[from] tokio::task::JoinError),
}

/// What all nodes and masters of a load share.
struct World {
    plan: Plan,
    cluster: ClusterClient,
    nodes: Nodes,
    meter: Meter,
    began: Instant,
}

impl World {
    fn connection(&self, addresses: &[String]) -> ClientBuilder {
        Client::builder(addresses, self.cluster.user()).retry(RETRY)
    }
}

/// A load under way. It leaves its nodes and applications behind unless it is [ended](Self::end).
pub struct Load {
    world: Arc<World>,
    masters: Crowd,
    nodes: Crowd,
}

#[derive(Default)]
struct Crowd {
    tasks: JoinSet<Result<(), Error>>,
    leave: CancellationToken,
}

impl Load {
    /// Calls nobody yet.
    pub fn new(config: &Config, plan: Plan) -> Self {
        let (cluster, nodes) = (ClusterClient::new(config), Nodes::new(plan.nodes));
        let world =
            Arc::new(World { plan, cluster, nodes, meter: Meter::new(), began: Instant::now() });
        Self { world, masters: Crowd::default(), nodes: Crowd::default() }
    }

    /// Returns when all nodes and masters have registered.
    pub async fn start(&mut self) -> Result<(), Error> {
        let (world, plan) = (&self.world, &self.world.plan);
        let usable = [NodeState::Running, NodeState::Unhealthy, NodeState::Decommissioning];
        let known = world.cluster.nodes(&usable).await?;
        if let Some(real) = known.iter().find(|node| node::number_of(&node.id).is_none()) {
            return Err(Error::InUse(real.id.to_string()));
        }
        let connect = |_| TrackerClient::new(world.connection(&plan.trackers).build());
        let trackers =
            Vec::from_iter((0..plan.nodes.div_ceil(plan.nodes_per_connection)).map(connect));
        let numbers = (0..plan.nodes)
            .map(|number| (number, &trackers[(number / plan.nodes_per_connection) as usize]));
        let joins =
            numbers.map(|(number, tracker)| Node::join(world.clone(), number, tracker.clone()));
        let mut joined = stream::iter(joins).buffer_unordered(SETUPS_AT_ONCE);
        while let Some(node) = joined.try_next().await? {
            self.nodes.tasks.spawn(node.run(self.nodes.leave.clone()));
        }
        let begins = (0..plan.applications).map(|number| Master::begin(world.clone(), number));
        let mut begun = stream::iter(begins).buffer_unordered(SETUPS_AT_ONCE);
        while let Some(master) = begun.try_next().await? {
            self.masters.tasks.spawn(master.run(self.masters.leave.clone()));
        }
        world.meter.open();
        Ok(())
    }

    /// Ends when a node or a master cannot go on. Safe to cancel.
    pub async fn failure(&mut self) -> Error {
        loop {
            let ended = tokio::select! {
                Some(ended) = self.masters.tasks.join_next() => ended,
                Some(ended) = self.nodes.tasks.join_next() => ended,
                else => std::future::pending().await,
            };
            if let Err(error) = ended.unwrap_or_else(|bug| Err(bug.into())) {
                return error;
            }
        }
    }

    /// What has happened since the last look.
    pub fn look(&self) -> Figures {
        self.world.meter.look()
    }

    /// What all looks have seen since the last call of this.
    pub fn take_total(&self) -> Figures {
        self.world.meter.take_total()
    }

    /// Finishes the applications, and then takes the nodes out. Gives the first failure.
    pub async fn end(self) -> Result<(), Error> {
        let mut outcome = Ok(());
        for mut crowd in [self.masters, self.nodes] {
            crowd.leave.cancel();
            while let Some(ended) = crowd.tasks.join_next().await {
                outcome = outcome.and(ended.unwrap_or_else(|bug| Err(bug.into())));
            }
        }
        outcome
    }
}
