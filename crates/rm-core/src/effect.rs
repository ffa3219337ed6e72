//! What the core asks its driver to do.

use std::sync::Arc;

use ironwool_model::{
    ApplicationId, ApplicationState, AttemptId, Container, ContainerId, MasterKey, NodeId,
    NodeState, ReservationId, Submission, Timestamp,
};

use crate::{Errand, Milestone, Warrant};

/// One thing to do. A launch, and the notice of an application's end, wait for their records.
#[derive(Debug)]
pub enum Effect {
    /// Start this master, and report with [`crate::Cluster::master_launched`].
    LaunchMaster(Box<MasterLaunch>),
    /// Something has changed for those who wait on this topic.
    Wake(Topic),
    /// Write this to the log.
    Notice(Notice),
    /// Call an issuer of tokens, and report with [`crate::Cluster::errand_done`].
    Errand(Box<Errand>),
    /// Tell the timeline server.
    Publish(Vec<Milestone>),
}

/// What a long poll can wait on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// The state of an application or of its attempt.
    Application(ApplicationId),
    /// News for an application's master.
    Master(ApplicationId),
    /// Orders for a node.
    Node(NodeId),
}

/// A master to start.
#[derive(Debug)]
pub struct MasterLaunch {
    pub container: Container,
    pub submission: Arc<Submission>,
    pub submitted: Timestamp,
    pub warrant: Warrant,
    /// Signs the master's AMRM token.
    pub master_key: MasterKey,
}

/// Something that an operator wants to find in the log.
#[derive(Debug)]
pub enum Notice {
    NodeChanged {
        node: NodeId,
        state: NodeState,
        reason: String,
    },
    Preempted {
        container: ContainerId,
        why: String,
    },
    AttemptFailed {
        attempt: AttemptId,
        diagnostics: String,
    },
    /// A reservation that was admitted cannot be honoured.
    ReservationDropped {
        id: ReservationId,
        user: String,
        why: String,
    },
    /// An application names a reservation, and a queue that has none.
    ReservationIgnored {
        application: ApplicationId,
        reservation: ReservationId,
        queue: String,
    },
    ApplicationEnded {
        id: ApplicationId,
        user: String,
        state: ApplicationState,
        diagnostics: String,
    },
}
