//! What a master and the ResourceManager say to each other.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::named_enum;
use crate::{
    Accounting, ApplicationAccess, Constraint, Container, ContainerId, ContainerStatus,
    ExecutionType, FinalStatus, NodeReport, NodeToken, RejectedRequest, Resource, ResourceType,
    SchedulingRequest, Secret, Token,
};

/// The location that stands for every node.
pub const ANY_LOCATION: &str = "*";

/// One row of a master's table of wishes.
///
/// Rows with the same priority, request id and execution type describe the same containers. The
/// row for [`ANY_LOCATION`] says how many are wanted; rows for hosts and racks say where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceRequest {
    /// A lower number goes first.
    pub priority: i32,
    /// Comes back in each container granted for this row.
    pub request_id: i64,
    /// A host, a rack, or [`ANY_LOCATION`].
    pub location: String,
    /// The size of each container.
    pub resource: Resource,
    /// How many are still wanted. It replaces the earlier count.
    pub count: i32,
    /// If false, a container is placed at this level only where a finer row asks for it.
    pub relax_locality: bool,
    /// The node partition.
    pub node_label: Option<String>,
    /// Whether the room must be guaranteed.
    pub execution_type: ExecutionType,
    /// No other execution type will do.
    pub enforce_execution_type: bool,
}

impl ResourceRequest {
    /// So many guaranteed containers of this size, on any node, at priority 0.
    pub fn anywhere(resource: Resource, count: i32) -> Self {
        Self {
            priority: 0,
            request_id: -1,
            location: ANY_LOCATION.to_owned(),
            resource,
            count,
            relax_locality: true,
            node_label: None,
            execution_type: ExecutionType::Guaranteed,
            enforce_execution_type: false,
        }
    }
}

/// How a master introduces itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MasterRegistration {
    /// The host on which clients reach it.
    pub host: String,
    /// The port on which clients reach it, or -1.
    pub rpc_port: i32,
    /// The address of its page. May be empty.
    pub tracking_url: String,
    /// Where the containers of each [`SchedulingRequest`] with exactly these tags may run.
    pub constraints: BTreeMap<BTreeSet<String>, Constraint>,
}

/// What a master is told when it registers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MasterWelcome {
    /// The largest container that its queue grants.
    pub maximum_resource: Resource,
    /// Its queue's path.
    pub queue: String,
    /// The ACLs that the application was submitted with.
    pub acls: BTreeMap<ApplicationAccess, String>,
    /// On a secure cluster, the key of its clients' tokens.
    pub client_key: Option<Secret>,
    /// Containers that outlived earlier attempts.
    pub previous_containers: Vec<Container>,
    /// Tokens for those containers' nodes.
    pub previous_node_tokens: Vec<NodeToken>,
    /// Whether the scheduler counts more than memory.
    pub accounting: Accounting,
    /// The cluster's resource types.
    pub resource_types: Vec<ResourceType>,
    /// The cluster's named sizes, where it has them.
    pub resource_profiles: Option<BTreeMap<String, Resource>>,
}

/// A master's last words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MasterFarewell {
    /// How the work went.
    pub status: FinalStatus,
    /// Why.
    pub diagnostics: String,
    /// The address of the application's history page. May be empty.
    pub tracking_url: String,
}

/// A master's heartbeat.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AllocateRequest {
    /// The id of the last response that it received, or 0.
    pub response_id: i32,
    /// From 0 to 1.
    pub progress: f32,
    /// The rows of its table that have changed.
    pub asks: Vec<ResourceRequest>,
    /// Containers that it gives back.
    pub releases: Vec<ContainerId>,
    /// Hosts and racks on which it wants no containers.
    pub blacklist_additions: Vec<String>,
    /// Hosts and racks that will do again.
    pub blacklist_removals: Vec<String>,
    /// Changes to containers that it holds.
    pub updates: Vec<UpdateRequest>,
    /// A new address for its page.
    pub tracking_url: Option<String>,
    /// Requests with tags or placement constraints.
    pub scheduling_requests: Vec<SchedulingRequest>,
}

/// All that has happened since a master's last heartbeat.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AllocateResponse {
    /// To send back in the next heartbeat.
    pub response_id: i32,
    /// An order that only old ResourceManagers give.
    pub command: Option<MasterCommand>,
    /// New grants.
    pub allocated: Vec<Container>,
    /// Requests with constraints that were given up.
    pub rejected: Vec<RejectedRequest>,
    /// Containers that have ended.
    pub completed: Vec<ContainerStatus>,
    /// Containers that have changed.
    pub updated: Vec<UpdatedContainer>,
    /// Changes that were refused.
    pub update_errors: Vec<UpdateError>,
    /// Containers of earlier attempts that were found after it registered.
    pub previous_containers: Vec<Container>,
    /// Tokens for nodes that it has none for, or only an old one.
    pub node_tokens: Vec<NodeToken>,
    /// How much more it could be granted.
    pub headroom: Resource,
    /// How many nodes the cluster has.
    pub cluster_nodes: i32,
    /// Nodes whose state has changed.
    pub updated_nodes: Vec<NodeReport>,
    /// Room that the cluster wants back.
    pub preemption: Option<PreemptionNotice>,
    /// The token for its next connection, after the key has changed.
    pub master_token: Option<Token>,
    /// The application's priority.
    pub priority: Option<i32>,
}

named_enum! {
    /// An order to a master.
    MasterCommand {
        /// Register again.
        Resync = "AM_RESYNC",
        /// Stop.
        Shutdown = "AM_SHUTDOWN",
    }
}

/// Room that the cluster will take back unless the master frees it first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PreemptionNotice {
    /// These very containers will be killed.
    pub strict: BTreeSet<ContainerId>,
    /// These will be killed unless others that match `wanted` are released.
    pub negotiable: BTreeSet<ContainerId>,
    /// What would do in their place.
    pub wanted: Vec<ResourceRequest>,
}

named_enum! {
    /// A change to a granted container.
    UpdateKind {
        /// Make it larger.
        Increase = "INCREASE_RESOURCE",
        /// Make it smaller.
        Decrease = "DECREASE_RESOURCE",
        /// Make it guaranteed.
        Promote = "PROMOTE_EXECUTION_TYPE",
        /// Make it opportunistic.
        Demote = "DEMOTE_EXECUTION_TYPE",
    }
}

/// A master's wish to change a container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UpdateRequest {
    /// The container.
    pub container: ContainerId,
    /// Its present version.
    pub version: i32,
    /// The change.
    pub kind: UpdateKind,
    /// The new size, for an increase or a decrease.
    pub resource: Option<Resource>,
    /// The new execution type, for a promotion or a demotion.
    pub execution_type: Option<ExecutionType>,
}

/// A change that was granted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UpdatedContainer {
    /// The change.
    pub kind: UpdateKind,
    /// The container as it is now, with a token that says so.
    pub container: Container,
}

/// A change that was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UpdateError {
    /// A word such as `INCORRECT_CONTAINER_VERSION_ERROR`.
    pub reason: String,
    /// What was asked.
    pub request: UpdateRequest,
    /// The container's version, or -1 if it is unknown.
    pub current_version: i32,
}
