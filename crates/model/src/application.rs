//! What the ResourceManager says about applications and their attempts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use crate::names::named_enum;
use crate::{ApplicationId, AttemptId, ContainerId, Preempted, Resource, Timestamp, Token};

named_enum! {
    /// Where an application is in its life. Later states compare as greater.
    #[derive(Default)]
    ApplicationState {
        /// Just submitted.
        #[default]
        New = "NEW",
        /// Being stored.
        NewSaving = "NEW_SAVING",
        /// Stored, and on its way to a queue.
        Submitted = "SUBMITTED",
        /// In a queue, with no registered master.
        Accepted = "ACCEPTED",
        /// Its master has registered.
        Running = "RUNNING",
        /// Its master has unregistered. [`FinalStatus`] says how the work went.
        Finished = "FINISHED",
        /// It was rejected, or its master failed too often.
        Failed = "FAILED",
        /// Somebody killed it, or its lifetime ran out.
        Killed = "KILLED",
    }
}

impl ApplicationState {
    /// Whether the application has ended.
    pub fn is_final(self) -> bool {
        self >= Self::Finished
    }
}

named_enum! {
    /// How an application's work went.
    #[derive(Default)]
    FinalStatus {
        /// Not known yet.
        #[default]
        Undefined = "UNDEFINED",
        /// Well.
        Succeeded = "SUCCEEDED",
        /// Badly.
        Failed = "FAILED",
        /// It was killed.
        Killed = "KILLED",
        /// It had parts that ended in different ways.
        Ended = "ENDED",
    }
}

named_enum! {
    /// Where an attempt is in its life.
    #[derive(Default)]
    AttemptState {
        /// Just made.
        #[default]
        New = "NEW",
        /// On its way to the scheduler.
        Submitted = "SUBMITTED",
        /// Waiting for its master's container.
        Scheduled = "SCHEDULED",
        /// It has that container, and is being stored.
        AllocatedSaving = "ALLOCATED_SAVING",
        /// Its master is being started.
        Allocated = "ALLOCATED",
        /// Its master has started, and has not registered.
        Launched = "LAUNCHED",
        /// Its master has registered.
        Running = "RUNNING",
        /// Its master has unregistered, and still runs.
        Finishing = "FINISHING",
        /// Its master unregistered and is gone.
        Finished = "FINISHED",
        /// Its master ended without unregistering.
        Failed = "FAILED",
        /// Its application was killed.
        Killed = "KILLED",
    }
}

named_enum! {
    /// How far the upload of an application's logs has come.
    LogAggregationStatus {
        /// The cluster uploads no logs.
        Disabled = "DISABLED",
        /// Not begun.
        NotStarted = "NOT_START",
        /// Under way.
        Running = "RUNNING",
        /// Under way, and some uploads have failed.
        RunningWithFailure = "RUNNING_WITH_FAILURE",
        /// Complete.
        Succeeded = "SUCCEEDED",
        /// Failed.
        Failed = "FAILED",
        /// Some node has not reported in time.
        TimedOut = "TIME_OUT",
    }
}

/// The state of an application. A caller who may not view it sees `N/A` and -1 in most fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApplicationReport {
    /// Its id.
    pub id: ApplicationId,
    /// Who submitted it.
    pub user: String,
    /// Its queue's path.
    pub queue: String,
    /// Its name.
    pub name: String,
    /// Such as `SPARK`.
    pub application_type: String,
    /// Its tags.
    pub tags: BTreeSet<String>,
    /// Its priority in the queue.
    pub priority: Option<i32>,
    /// Whether its client runs the master.
    pub unmanaged: bool,
    /// Where it is in its life.
    pub state: ApplicationState,
    /// How its work went.
    pub final_status: FinalStatus,
    /// Why it waits, or why it ended.
    pub diagnostics: String,
    /// From 0 to 1, as its master last said.
    pub progress: f32,
    /// Its latest attempt.
    pub current_attempt: Option<AttemptId>,
    /// The host that its master registered, or `N/A`.
    pub host: String,
    /// The port that its master registered, or -1.
    pub rpc_port: i32,
    /// The address of its page, through the proxy.
    pub tracking_url: String,
    /// The address of its page, as its master gave it.
    pub original_tracking_url: String,
    /// When it was submitted.
    pub submitted: Timestamp,
    /// When the ResourceManager took it in.
    pub started: Timestamp,
    /// When its first master was started.
    pub launched: Option<Timestamp>,
    /// When it ended.
    pub finished: Option<Timestamp>,
    /// What it holds and has held.
    pub usage: Option<ResourceUsage>,
    /// When it will be killed.
    pub lifetime: Option<Lifetime>,
    /// How far the upload of its logs has come.
    pub log_aggregation_status: Option<LogAggregationStatus>,
    /// The partition of its containers, as Apache words it.
    pub node_label: Option<String>,
    /// The partition of its master, as Apache words it.
    pub master_node_label: Option<String>,
    /// On a secure cluster, lets the caller talk to the master.
    pub client_to_master_token: Option<Token>,
    /// For the owner of an unmanaged application whose master has yet to register.
    pub master_token: Option<Token>,
    /// The name of the cluster, if it has one.
    pub cluster_id: Option<String>,
}

/// What an application holds now, and has held over time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceUsage {
    /// Containers granted.
    pub used_containers: i32,
    /// Containers for which room is being set aside.
    pub reserved_containers: i32,
    /// The size of those granted.
    pub used: Resource,
    /// The size of those being set aside.
    pub reserved: Resource,
    /// The two together.
    pub needed: Resource,
    /// Amount times seconds, by resource type.
    pub resource_seconds: BTreeMap<String, i64>,
    /// The same for containers that were preempted.
    pub preempted_resource_seconds: BTreeMap<String, i64>,
    /// The containers that were preempted. Only REST tells of them.
    pub preempted: Preempted,
    /// Its use, in percent of its queue's guaranteed capacity.
    pub queue_percent: f32,
    /// Its use, in percent of the cluster.
    pub cluster_percent: f32,
}

/// When an application will be killed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lifetime {
    /// An ISO 8601 time, or `UNLIMITED`.
    pub expiry: String,
    /// Seconds until then, or -1 if unlimited.
    pub remaining_seconds: i64,
}

/// The state of one attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AttemptReport {
    /// Its id.
    pub id: AttemptId,
    /// Where it is in its life.
    pub state: AttemptState,
    /// The host that its master registered, or `N/A`.
    pub host: String,
    /// The port that its master registered, or -1.
    pub rpc_port: i32,
    /// The address of its page, through the proxy.
    pub tracking_url: String,
    /// The address of its page, as its master gave it.
    pub original_tracking_url: String,
    /// Why it waits, or why it ended.
    pub diagnostics: String,
    /// Its master's container.
    pub master_container: Option<ContainerId>,
    /// When it was made.
    pub started: Timestamp,
    /// When it ended.
    pub finished: Option<Timestamp>,
}

named_enum! {
    /// Whose applications a listing covers.
    #[derive(Default)]
    ListScope {
        /// Everyone's.
        #[default]
        All = "ALL",
        /// Those that the caller may view.
        Viewable = "VIEWABLE",
        /// The caller's own.
        Own = "OWN",
    }
}

/// Which applications to list. Each must pass every field, and an empty field passes all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ApplicationFilter {
    /// Any of these types, in any letter case.
    pub types: BTreeSet<String>,
    /// Any of these states.
    pub states: BTreeSet<ApplicationState>,
    /// Any of these users.
    pub users: BTreeSet<String>,
    /// Any of these queues, by name or path.
    pub queues: BTreeSet<String>,
    /// At least one of these tags.
    pub tags: BTreeSet<String>,
    /// Exactly this name.
    pub name: Option<String>,
    /// Started in this span.
    pub started: Option<RangeInclusive<Timestamp>>,
    /// Ended in this span. One that has not ended counts as ended at time zero.
    pub finished: Option<RangeInclusive<Timestamp>>,
    /// Whose.
    pub scope: ListScope,
    /// At most so many.
    pub limit: Option<u64>,
}
