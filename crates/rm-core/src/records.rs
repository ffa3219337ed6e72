//! What must outlive the ResourceManager. Asks and fresh grants are not here: after a restart,
//! masters resend their asks and nodes report what runs.

use std::sync::Arc;

use ironwool_model::{
    ApplicationId, ApplicationState, AttemptId, AttemptState, ContainerId,
    DelegationTokenIdentifier, DrainLimit, ExitStatus, FinalStatus, LogAggregationStatus,
    MasterKey, NodeId, Preempted, Reservation, ReservationId, Resource, Submission, Timestamp,
};

/// One change to the store. A record replaces the earlier one of its kind and id.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Run(Run),
    /// What is needed to start an application's masters.
    Submission(ApplicationId, Arc<Submission>),
    SubmissionForgotten(ApplicationId),
    Application(Box<ApplicationRecord>),
    Attempt(Box<AttemptRecord>),
    AttemptForgotten(AttemptId),
    Container(Box<ContainerRecord>),
    ContainerForgotten(ContainerId),
    /// Replaces all records of an ended application with one that a restart does not load.
    Archived(Box<Archived>),
    Node(NodeRecord),
    NodeForgotten(NodeId),
    Marking(crate::Marking),
    Reservation(Box<ReservationRecord>),
    ReservationForgotten(ReservationId),
    /// What stands in for the queue file, once it has been changed through the REST API.
    QueueSettings(ironwool_model::QueueSettings),
    Keys(KeyKind, KeyRing),
    DelegationKeys(Vec<DelegationKey>),
    DelegationToken(DelegationRecord),
    /// Removes the delegation token with this sequence number.
    DelegationTokenForgotten(i32),
}

/// One life of the ResourceManager, from a start to a stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// How many came before. The ids of its containers carry it.
    pub epoch: u32,
    /// When it began. The ids of its applications and its container tokens carry it.
    pub timestamp: i64,
}

/// A node that is registered, and so is waited for after a restart.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeRecord {
    pub id: NodeId,
    pub http_address: String,
    pub drain: Option<Drain>,
    pub resize: Option<Box<Resize>>,
    /// It has left at an operator's word, and is only reported.
    pub is_decommissioned: bool,
}

impl NodeRecord {
    /// Of a node that no operator has touched.
    pub fn new(id: NodeId, http_address: String) -> Self {
        Self { id, http_address, drain: None, resize: None, is_decommissioned: false }
    }
}

/// A node's time to finish its work before it leaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drain {
    pub began: Timestamp,
    pub limit: DrainLimit,
}

/// A capacity that an operator has set.
#[derive(Clone, Debug, PartialEq)]
pub struct Resize {
    pub capacity: Resource,
    /// What the node's own settings say.
    pub own: Resource,
    /// What it had before, and registers with if it has not heard of the change.
    pub earlier: Resource,
    /// When the containers that do not fit are preempted.
    pub deadline: Option<Timestamp>,
    /// It lasts only while `dynamic-resources.xml` names the node.
    pub is_from_file: bool,
}

/// An ended application, whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Archived {
    pub record: ApplicationRecord,
    pub attempts: Vec<AttemptRecord>,
}

/// All that a report says of an application itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApplicationRecord {
    pub id: ApplicationId,
    pub user: String,
    pub name: String,
    pub application_type: String,
    pub tags: Vec<String>,
    pub unmanaged: bool,
    /// The partition that it named, if it named one. The default one's label is empty.
    pub node_label: Option<String>,
    /// The partition of its master.
    pub master_label: String,
    pub view_acl: Option<String>,
    pub modify_acl: Option<String>,
    /// The queue's path, or what the client named if that is no queue.
    pub queue: String,
    pub priority: i32,
    pub submitted: Timestamp,
    pub launched: Option<Timestamp>,
    /// When it will be killed.
    pub expiry: Option<Timestamp>,
    /// When those attempts failed that count against its limit.
    pub failures: Vec<Timestamp>,
    /// Amount times milliseconds of all that it has held.
    pub resource_ms: Resource,
    pub preempted: Preempted,
    /// The part of `resource_ms` that those containers had.
    pub preempted_ms: Resource,
    pub outcome: Option<Outcome>,
    /// How the upload of its logs has ended.
    pub log_aggregation: Option<LogAggregationStatus>,
    /// Set only on its way to and from the store.
    pub backup: Option<Box<Backup>>,
}

/// What a live application's record repeats of other records, so that the loss of one of those
/// makes no id come twice and starts no second master.
#[derive(Clone, Debug, PartialEq)]
pub struct Backup {
    /// The run that wrote it. No later one has granted the application anything.
    pub run: Run,
    /// The number of its open attempt.
    pub attempt: i32,
    pub master: Option<MasterPlace>,
}

/// A container of which its node's word would not be enough after a restart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContainerRecord {
    pub id: ContainerId,
    pub node: NodeId,
    pub version: i32,
    /// Its size at that version.
    pub resource: Resource,
    /// Set if the ResourceManager has ended it, with the diagnostics.
    pub end: Option<(ExitStatus, String)>,
}

/// How an application ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub state: ApplicationState,
    pub status: FinalStatus,
    pub diagnostics: String,
    pub finished: Timestamp,
}

/// All that a report says of an attempt.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AttemptRecord {
    pub id: AttemptId,
    pub started: Timestamp,
    pub master: Option<MasterPlace>,
    /// Its master is known to have started.
    pub launched: bool,
    /// Its gang has had its containers.
    pub gang_started: bool,
    /// The host and port that its master registered.
    pub contact: Option<(String, i32)>,
    /// Signs the tokens with which clients call its master, from its registration to its end.
    pub client_key: Option<ironwool_model::Secret>,
    pub progress: f32,
    /// As its master gave it. Empty if it gave none.
    pub tracking_url: String,
    pub diagnostics: String,
    pub end: Option<AttemptEnd>,
}

/// Where an attempt's master runs.
#[derive(Clone, Debug, PartialEq)]
pub struct MasterPlace {
    pub container: ContainerId,
    pub node: NodeId,
    pub node_http_address: String,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AttemptEnd {
    /// Finished, failed or killed.
    pub state: AttemptState,
    pub finished: Timestamp,
}

/// A reservation, with the room of its first turn.
#[derive(Clone, Debug, PartialEq)]
pub struct ReservationRecord {
    /// The path of a reservable queue.
    pub queue: String,
    pub reservation: Reservation,
}

/// The tokens that a ring of keys signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyKind {
    Container,
    Node,
    Master,
}

/// The key in use, and its successor while that is being handed out.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyRing {
    pub current: MasterKey,
    pub next: Option<MasterKey>,
    /// When the successor is to be made, or to come into use.
    pub due: Timestamp,
}

/// A key of delegation tokens.
#[derive(Clone, Debug, PartialEq)]
pub struct DelegationKey {
    pub key: MasterKey,
    pub created: Timestamp,
}

/// A delegation token that is still good.
#[derive(Clone, Debug, PartialEq)]
pub struct DelegationRecord {
    pub identifier: DelegationTokenIdentifier,
    /// When it lapses unless it is renewed.
    pub expiry: Timestamp,
}
