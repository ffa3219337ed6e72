//! The parts that ResourceManagers play under high availability.

use crate::names::named_enum;

named_enum! {
    /// The part that one ResourceManager plays.
    ServiceState {
        /// It has not finished starting.
        Initializing = "initializing",
        /// It serves the cluster.
        Active = "active",
        /// It waits to take over.
        Standby = "standby",
        /// Only HDFS has these.
        Observer = "observer",
    }
}

/// What a ResourceManager says about its part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceStatus {
    /// Its part.
    pub state: ServiceState,
    /// Whether it could become active.
    pub is_ready: bool,
    /// Why it could not.
    pub not_ready_reason: Option<String>,
}

/// Who asks a ResourceManager to change its part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransitionSource {
    /// An operator, who is refused where failover is automatic.
    User,
    /// An operator who insists.
    UserForced,
    /// A failover controller outside the ResourceManager.
    Zkfc,
}
