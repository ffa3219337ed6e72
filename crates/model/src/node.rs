//! What the ResourceManager says about nodes.

use std::collections::BTreeSet;

use crate::names::named_enum;
use crate::{NodeId, Resource, Timestamp};

/// The rack of a node whose site gives no topology.
pub const DEFAULT_RACK: &str = "/default-rack";

named_enum! {
    /// Where a node is in its life.
    #[derive(Default)]
    NodeState {
        /// Just registered.
        #[default]
        New = "NEW",
        /// It takes containers.
        Running = "RUNNING",
        /// It says that it is not fit to run containers.
        Unhealthy = "UNHEALTHY",
        /// An operator took it out.
        Decommissioned = "DECOMMISSIONED",
        /// It fell silent.
        Lost = "LOST",
        /// It lost step with the ResourceManager, and must register again.
        Rebooted = "REBOOTED",
        /// It is finishing its work before it is taken out.
        Decommissioning = "DECOMMISSIONING",
        /// It stopped in order.
        Shutdown = "SHUTDOWN",
    }
}

named_enum! {
    /// What has changed about a node, as a master is told.
    NodeUpdate {
        /// It takes containers again.
        Usable = "NODE_USABLE",
        /// Its containers and their files are lost.
        Unusable = "NODE_UNUSABLE",
        /// It will be taken out.
        Decommissioning = "NODE_DECOMMISSIONING",
    }
}

/// Memory and processors in actual use.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Utilization {
    /// Physical memory.
    pub physical_memory_mb: i32,
    /// Virtual memory.
    pub virtual_memory_mb: i32,
    /// Busy cores.
    pub cores: f32,
}

/// The state of a node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeReport {
    /// Its id.
    pub id: NodeId,
    /// Its web server, as `host:port`.
    pub http_address: String,
    /// Its rack.
    pub rack: String,
    /// Where it is in its life.
    pub state: NodeState,
    /// What it offers.
    pub capacity: Resource,
    /// How much of that is granted.
    pub used: Resource,
    /// In how many containers.
    pub containers: i32,
    /// What it says is wrong with it.
    pub health_report: String,
    /// When it last checked.
    pub health_reported: Timestamp,
    /// Its labels.
    pub labels: BTreeSet<String>,
    /// Its attributes.
    pub attributes: Vec<NodeAttribute>,
    /// What its containers actually use.
    pub containers_utilization: Option<Utilization>,
    /// What the whole machine uses.
    pub node_utilization: Option<Utilization>,
    /// Seconds until it is taken out.
    pub decommissioning_timeout_seconds: Option<u32>,
    /// In a master's list of updated nodes, what has changed.
    pub update: Option<NodeUpdate>,
}

/// A partition of the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeLabel {
    /// Its name.
    pub name: String,
    /// Its idle nodes are not lent to other requests.
    pub exclusive: bool,
}

/// The name of a node attribute.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeAttributeKey {
    /// Who sets it, such as `rm.yarn.io`.
    pub prefix: String,
    /// Its name.
    pub name: String,
}

/// A fact about a node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeAttribute {
    /// Its name.
    pub key: NodeAttributeKey,
    /// Its value.
    pub value: String,
}

/// How many nodes are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClusterMetrics {
    /// Registered and not gone.
    pub nodes: i32,
    /// Running.
    pub active: i32,
    /// Unhealthy.
    pub unhealthy: i32,
    /// Decommissioning.
    pub decommissioning: i32,
    /// Decommissioned.
    pub decommissioned: i32,
    /// Lost.
    pub lost: i32,
    /// Rebooted.
    pub rebooted: i32,
    /// Shut down.
    pub shutdown: i32,
}
