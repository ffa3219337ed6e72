//! The requests that are only a few values side by side, and so have no type in the model.

use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::{
    ApplicationId, ApplicationState, AttemptId, ContainerId, LaunchContext, LocalResource, NodeId,
    Signal,
};

/// Kill an application.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KillRequest {
    /// The application.
    pub application: ApplicationId,
    /// Why, for its report.
    pub diagnostics: Option<String>,
}

/// Move an application to another queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MoveRequest {
    /// The application.
    pub application: ApplicationId,
    /// A leaf queue's name or path.
    pub queue: String,
}

/// Change an application's priority.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PriorityRequest {
    /// The application.
    pub application: ApplicationId,
    /// Within a queue, a higher priority goes first.
    pub priority: i32,
}

/// Change when an application is killed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LifetimeRequest {
    /// The application.
    pub application: ApplicationId,
    /// Such as `2030-01-01T00:00:00.000+0000`. A request without one is refused.
    pub expiry: Option<String>,
}

/// Signal a container's process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignalRequest {
    /// The container.
    pub container: ContainerId,
    /// The signal.
    pub signal: Signal,
}

/// Fetch more files for a running container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalizeRequest {
    /// The container.
    pub container: ContainerId,
    /// The files, by the name that each gets in the container's folder.
    pub resources: BTreeMap<String, LocalResource>,
}

/// Run something else in a running container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReinitializeRequest {
    /// The container.
    pub container: ContainerId,
    /// What to run.
    pub launch: LaunchContext,
    /// Forget the old command once the new one has started, so that there is no rolling back.
    pub auto_commit: bool,
}

/// Wait until an application's state or attempt differs from what the caller saw last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchRequest {
    /// The application.
    pub application: ApplicationId,
    /// The state that the caller saw.
    pub state: ApplicationState,
    /// The attempt that the caller saw.
    pub attempt: Option<AttemptId>,
    /// The longest wait.
    pub timeout: Duration,
}

/// Wait until the ResourceManager has orders for a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AwaitOrdersRequest {
    /// The node.
    pub node: NodeId,
    /// The longest wait.
    pub timeout: Duration,
}
