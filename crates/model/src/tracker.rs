//! What a node and the ResourceManager say to each other.

use crate::names::named_enum;
use crate::{
    ApplicationId, Container, ContainerId, ContainerState, ContainerStatus, ExecutionType,
    ExitStatus, LogAggregationReport, MasterKey, NodeAttribute, NodeId, NodeLabel, Resource,
    Signal, Timestamp, Utilization,
};

/// The release of Apache Hadoop whose protocols Ironwool speaks. The daemons give it as their
/// version, since peers compare it with their own.
pub const HADOOP_VERSION: &str = "3.4.2";

named_enum! {
    /// What a node must do next.
    #[derive(Default)]
    NodeAction {
        /// Carry on.
        #[default]
        Normal = "NORMAL",
        /// Register again.
        Resync = "RESYNC",
        /// Stop.
        Shutdown = "SHUTDOWN",
    }
}

/// Whether a node is fit to run containers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeHealth {
    /// Whether it is.
    pub healthy: bool,
    /// What is wrong.
    pub report: String,
    /// When it last checked.
    pub checked: Timestamp,
}

/// How a node introduces itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeRegistration {
    /// Its id.
    pub id: NodeId,
    /// The port of its web server.
    pub http_port: u16,
    /// What it offers.
    pub capacity: Resource,
    /// What the machine has.
    pub physical: Option<Resource>,
    /// Its Hadoop version.
    pub version: String,
    /// Its health, where it says.
    pub health: Option<NodeHealth>,
    /// The containers that it already has.
    pub containers: Vec<KnownContainer>,
    /// The applications that it has folders for.
    pub applications: Vec<ApplicationId>,
    /// The labels that it gives itself, if it does.
    pub labels: Option<Vec<NodeLabel>>,
    /// The attributes that it gives itself, if it does.
    pub attributes: Option<Vec<NodeAttribute>>,
    /// What it has lately reported of its uploads.
    pub log_reports: Vec<LogAggregationReport>,
}

/// A container that a node has when it registers, with all that a scheduler needs to adopt it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KnownContainer {
    /// Its id.
    pub id: ContainerId,
    /// Where it is in its life.
    pub state: ContainerState,
    /// Its size.
    pub resource: Resource,
    /// The priority of the request.
    pub priority: i32,
    /// The id of the request.
    pub request_id: i64,
    /// Whether its room is guaranteed.
    pub execution_type: ExecutionType,
    /// How often it has been updated.
    pub version: i32,
    /// When it was granted.
    pub created: Timestamp,
    /// How it ended.
    pub exit_status: ExitStatus,
    /// Why it ended.
    pub diagnostics: String,
    /// The node's partition. Empty for the default one.
    pub node_label: String,
    /// Its tags for placement constraints.
    pub allocation_tags: Vec<String>,
}

/// What a node is told when it registers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeWelcome {
    /// `Shutdown` if it is turned away.
    pub action: NodeAction,
    /// Why it is.
    pub diagnostics: String,
    /// The key of container tokens.
    pub container_key: Option<MasterKey>,
    /// The key of NM tokens.
    pub node_key: Option<MasterKey>,
    /// The ResourceManager's cluster timestamp.
    pub rm_identifier: i64,
    /// The ResourceManager's Hadoop version.
    pub rm_version: String,
    /// The node has sent labels, and they hold.
    pub labels_accepted: bool,
    /// The node has sent attributes, and they hold.
    pub attributes_accepted: bool,
    /// A capacity that an operator has set in place of the node's own.
    pub capacity: Option<Resource>,
}

/// A node's opportunistic containers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpportunisticLoad {
    /// How many run.
    pub running: i32,
    /// Their memory.
    pub memory_mb: i64,
    /// Their vcores.
    pub vcores: i32,
    /// How many wait for room.
    pub queued: i32,
    /// How many containers of either type wait.
    pub waiting: i32,
    /// How many may wait.
    pub queue_capacity: i32,
}

/// A node's heartbeat.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heartbeat {
    /// The node.
    pub node: NodeId,
    /// The id of the last reply that it received, or 0.
    pub response_id: i32,
    /// Its health.
    pub health: NodeHealth,
    /// Its running containers, and those whose end it has not had an answer to.
    pub containers: Vec<ContainerStatus>,
    /// Containers that it has made larger since the last heartbeat.
    pub increased: Vec<Container>,
    /// The latest key of container tokens that it has.
    pub container_key: Option<MasterKey>,
    /// The latest key of NM tokens that it has.
    pub node_key: Option<MasterKey>,
    /// What its containers actually use.
    pub containers_utilization: Option<Utilization>,
    /// What the whole machine uses.
    pub node_utilization: Option<Utilization>,
    /// Its opportunistic containers.
    pub opportunistic: Option<OpportunisticLoad>,
    /// The labels that it gives itself, if it has news of them.
    pub labels: Option<Vec<NodeLabel>>,
    /// The attributes that it gives itself, likewise.
    pub attributes: Option<Vec<NodeAttribute>>,
    /// What is new of its uploads.
    pub log_reports: Vec<LogAggregationReport>,
    /// Ended applications whose tokens it still needs for their logs.
    pub uploading: Vec<ApplicationId>,
    /// That of the last reply that it received.
    pub token_sequence: i64,
}

/// The ResourceManager's reply to a heartbeat.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeOrders {
    /// To send back in the next heartbeat.
    pub response_id: i32,
    /// What to do next.
    pub action: NodeAction,
    /// Why, unless that is to carry on.
    pub diagnostics: String,
    /// When to send the next heartbeat.
    pub next_heartbeat_ms: i64,
    /// The next key of container tokens.
    pub container_key: Option<MasterKey>,
    /// The next key of NM tokens.
    pub node_key: Option<MasterKey>,
    /// Containers to kill.
    pub kill: Vec<ContainerId>,
    /// Ended containers that the node may forget.
    pub forget: Vec<ContainerId>,
    /// Applications that have ended.
    pub finished_applications: Vec<ApplicationId>,
    /// Signals to send.
    pub signals: Vec<(ContainerId, Signal)>,
    /// Containers to change, each with a token that says how.
    pub updates: Vec<Container>,
    /// Credentials files that the ResourceManager has obtained for downloads and uploads. There are
    /// none unless the heartbeat's `token_sequence` was out of date.
    pub fresh_tokens: Vec<(ApplicationId, crate::Secret)>,
    /// Changes whenever those do.
    pub token_sequence: i64,
    /// The node has sent labels, and they hold.
    pub labels_accepted: bool,
    /// The node has sent attributes, and they hold.
    pub attributes_accepted: bool,
    /// A capacity that an operator has set in place of the node's own.
    pub capacity: Option<Resource>,
}
