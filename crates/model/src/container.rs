//! Containers: as granted, as a node sees them, and as the ResourceManager reports them.

use std::fmt;

use crate::names::named_enum;
use crate::{ContainerAttributes, ContainerId, NodeId, Resource, Timestamp, Token};

named_enum! {
    /// Whether a container's room is its own.
    #[derive(Default)]
    ExecutionType {
        /// It starts at once, and counts against its queue.
        #[default]
        Guaranteed = "GUARANTEED",
        /// It runs while the node has room to spare, and is killed when that is needed.
        Opportunistic = "OPPORTUNISTIC",
    }
}

named_enum! {
    /// Where a container is in its life.
    #[derive(Default)]
    ContainerState {
        /// Granted, and not started.
        #[default]
        New = "NEW",
        /// Started, and not ended.
        Running = "RUNNING",
        /// Ended.
        Complete = "COMPLETE",
    }
}

named_enum! {
    /// A node's finer view of a container's state.
    ContainerSubState {
        /// Its files are being fetched, or it waits for room.
        Scheduled = "SCHEDULED",
        /// Its command runs.
        Running = "RUNNING",
        /// It is frozen.
        Paused = "PAUSED",
        /// It is being stopped or cleaned up.
        Completing = "COMPLETING",
        /// It has ended.
        Done = "DONE",
    }
}

named_enum! {
    /// A signal for a container's process.
    Signal {
        /// SIGQUIT, on which a JVM prints its threads.
        ThreadDump = "OUTPUT_THREAD_DUMP",
        /// SIGTERM.
        GracefulShutdown = "GRACEFUL_SHUTDOWN",
        /// SIGKILL.
        ForcefulShutdown = "FORCEFUL_SHUTDOWN",
    }
}

/// How a container ended: its command's exit code, or a negative status of YARN's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExitStatus(pub i32);

impl ExitStatus {
    /// The command succeeded.
    pub const SUCCESS: Self = Self(0);
    /// It has not ended, or it ended before its command could start.
    pub const INVALID: Self = Self(-1000);
    /// It was released, its grant expired, or its node was lost.
    pub const ABORTED: Self = Self(-100);
    /// Its node's disks failed.
    pub const DISKS_FAILED: Self = Self(-101);
    /// Its room was taken for another queue.
    pub const PREEMPTED: Self = Self(-102);
    /// It used too much virtual memory.
    pub const EXCEEDED_VIRTUAL_MEMORY: Self = Self(-103);
    /// It used too much physical memory.
    pub const EXCEEDED_PHYSICAL_MEMORY: Self = Self(-104);
    /// Its master stopped it.
    pub const KILLED_BY_MASTER: Self = Self(-105);
    /// The ResourceManager had it stopped.
    pub const KILLED_BY_RESOURCE_MANAGER: Self = Self(-106);
    /// Its application ended.
    pub const KILLED_AFTER_APPLICATION_END: Self = Self(-107);
    /// It was opportunistic, and its node needed the room.
    pub const KILLED_BY_NODE_SCHEDULER: Self = Self(-108);
    /// It wrote too many logs.
    pub const EXCEEDED_LOG_LIMIT: Self = Self(-109);

    /// Whether the command succeeded.
    pub fn is_success(self) -> bool {
        self == Self::SUCCESS
    }

    /// Whether the cluster, and not the application, is to blame.
    pub fn is_clusters_fault(self) -> bool {
        [Self::ABORTED, Self::DISKS_FAILED, Self::PREEMPTED, Self::KILLED_BY_RESOURCE_MANAGER]
            .contains(&self)
    }
}

impl Default for ExitStatus {
    fn default() -> Self {
        Self::INVALID
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Room on a node, granted to a master.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Container {
    /// Its id.
    pub id: ContainerId,
    /// Its node.
    pub node: NodeId,
    /// The node's web server, as `host:port`.
    pub node_http_address: String,
    /// Its size, which may be more than was asked for.
    pub resource: Resource,
    /// The priority of the request.
    pub priority: i32,
    /// The id of the request.
    pub request_id: i64,
    /// Whether its room is guaranteed.
    pub execution_type: ExecutionType,
    /// How often it has been updated.
    pub version: i32,
    /// Its tags for placement constraints.
    pub allocation_tags: Vec<String>,
    /// The partition that it was asked for in. It travels in its token only.
    pub node_label: String,
    /// What the node asks for before it starts the container.
    pub token: Option<Token>,
}

/// A container's state on its node, or how it ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerStatus {
    /// Its id.
    pub id: ContainerId,
    /// Where it is in its life.
    pub state: ContainerState,
    /// The same, in more detail.
    pub sub_state: Option<ContainerSubState>,
    /// How it ended.
    pub exit_status: ExitStatus,
    /// Why it ended.
    pub diagnostics: String,
    /// Its size.
    pub resource: Option<Resource>,
    /// Whether its room is guaranteed.
    pub execution_type: ExecutionType,
    /// What else the node says, such as `HOST` and `IP`.
    pub attributes: ContainerAttributes,
}

/// What the ResourceManager knows of a container.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerReport {
    /// Its id.
    pub id: ContainerId,
    /// Its node.
    pub node: NodeId,
    /// The node's web server, as a URL.
    pub node_http_url: String,
    /// Its size.
    pub resource: Resource,
    /// The priority of the request.
    pub priority: i32,
    /// Whether its room is guaranteed.
    pub execution_type: ExecutionType,
    /// Where it is in its life.
    pub state: ContainerState,
    /// When it was granted.
    pub created: Timestamp,
    /// When it ended.
    pub finished: Option<Timestamp>,
    /// How it ended. Apache reports 0 while it runs.
    pub exit_status: ExitStatus,
    /// Why it ended.
    pub diagnostics: Option<String>,
    /// The page of its logs.
    pub log_url: String,
    /// The ports that a container runtime has mapped, as JSON.
    pub exposed_ports: Option<String>,
}
