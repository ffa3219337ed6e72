//! What a master and a node say to each other. One call may cover many containers, and each
//! succeeds or is refused on its own.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::names::named_enum;
use crate::{ContainerId, LaunchContext, Refusal, Token};

/// One container to start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StartRequest {
    /// The container's token, which says which container it is.
    pub token: Token,
    /// What to run in it.
    pub launch: LaunchContext,
}

/// The answer to a call about many containers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcomes<T = ContainerId> {
    /// An entry for each container that the call succeeded for.
    pub succeeded: Vec<T>,
    /// The others, and why.
    pub failed: Vec<(ContainerId, Refusal)>,
}

impl<T> Default for Outcomes<T> {
    fn default() -> Self {
        Self { succeeded: Vec::new(), failed: Vec::new() }
    }
}

/// The answer to a call that starts containers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StartOutcomes {
    /// Which started.
    pub outcomes: Outcomes,
    /// What the node's auxiliary services tell their users, by service name.
    pub services: BTreeMap<String, Bytes>,
}

named_enum! {
    /// How far the fetch of one file has come.
    LocalizationState {
        /// Under way.
        Pending = "PENDING",
        /// The file is in place.
        Completed = "COMPLETED",
        /// It could not be had.
        Failed = "FAILED",
    }
}

/// The state of one of a container's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalizationStatus {
    /// Its name in the container's folder.
    pub name: String,
    /// How far its fetch has come.
    pub state: LocalizationState,
    /// Why it failed.
    pub diagnostics: Option<String>,
}
